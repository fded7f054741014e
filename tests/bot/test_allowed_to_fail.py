"""Jobs with `continue-on-error`, which fail in a run that succeeds."""

import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    NO_NETWORK,
    SAVE,
    SHAPE,
    ci,
    comment_on,
    finish,
    first_line,
    log_of_tests,
)
from tests.support import github_log, run_json, step

pytestmark = pytest.mark.slow

RED, OTHER_RED = log_of_tests({LOAD: SHAPE}), log_of_tests({SAVE: KEY})


def start(repo, pull=None, nightly=RED, may_fail=True, **others):
    if pull is None:
        repo.commit()
    run = repo.start_run(pull)
    finish(run.add_job("nightly", continue_on_error=may_fail), nightly)
    for name, log in others.items():
        finish(run.add_job(name), log)
    return run


@pytest.mark.parametrize("log", [RED, NO_NETWORK], ids=["real", "infra"])
def test_the_comment_is_corrected_when_the_run_succeeds(app, repo, log):
    pull = repo.open_pr()
    run = start(repo, pull, log, test=GREEN)
    run.add_job("deploy").finish("skipped")
    app.settle()
    assert "allowed" not in comment_on(pull)
    run.finish()
    app.settle()
    assert first_line(pull) == "### ✅ 1 failure is in a job that is allowed to fail"
    assert "1 job passed, 1 allowed to fail." in comment_on(pull)
    assert "<summary>1 allowed to fail</summary>" in comment_on(pull)


def test_it_starts_no_comment(app, repo):
    pull = repo.open_pr()
    start(repo, pull, test=GREEN).finish()
    app.settle()
    assert (pull.comments, repo.check_runs) == ([], [])


def test_the_same_error_in_a_required_job_still_needs_attention(app, repo):
    pull = repo.open_pr()
    start(repo, pull).finish()
    ci(repo, pull, workflow="GPU", gpu=RED)
    app.settle()
    assert first_line(pull).startswith("### ❌ 1 new failure needs your attention; 1 other is in")


@pytest.mark.parametrize("may_fail", [True, False])
def test_a_job_that_usually_may_fail_is_shown_only_if_the_run_fails(app, repo, may_fail):
    start(repo, test=GREEN).finish()
    pull = repo.open_pr()
    run = start(repo, pull, OTHER_RED, may_fail, test=GREEN)
    app.settle()
    assert pull.comments == []
    run.finish()
    app.settle()
    assert ["needs your attention" in each.body for each in pull.comments] == [True] * (
        not may_fail
    )


@pytest.mark.parametrize("log", [RED, NO_NETWORK], ids=["real", "infra"])
def test_it_gets_no_issue_even_when_another_job_fails_the_run(app, repo, log):
    for _ in range(3):
        start(repo, nightly=log, test=GREEN).finish()
    app.settle()
    assert repo.issues == []
    start(repo, nightly=log, test=OTHER_RED).finish()
    app.settle()
    assert ["test_save" in issue.title for issue in repo.issues] == [True]


def test_it_gets_an_issue_once_it_is_required(app, repo):
    start(repo).finish()
    start(repo, may_fail=False, gate=github_log(step("exit 1", "", 1))).finish()
    app.settle()
    assert ["test_load" in issue.title for issue in repo.issues] == [True]


def test_an_issue_closes_when_its_run_turns_out_to_succeed(app, repo):
    run = start(repo, test=OTHER_RED).finish()
    app.settle()
    [issue] = [each for each in repo.issues if "test_load" in each.title]
    run.rerun()
    finish(run.job("nightly"), RED), finish(run.job("test"), GREEN)
    run.finish()
    app.settle()
    assert issue.state == "closed"
    assert "in a job that is allowed to fail" in issue.body


def test_it_does_not_make_the_branch_red(app, repo):
    start(repo, test=GREEN).finish()
    status = run_json("status", "--db", app.settle().db)
    results = [job["result"] for job in status["latest"]]
    assert (status["state"], results) == ("green", ["may-fail", "passed"])
    start(repo, may_fail=False, test=GREEN).finish()
    assert run_json("status", "--db", app.settle().db)["state"] == "red"


def test_a_required_job_with_the_same_name_is_not_allowed_to_fail(app, repo):
    pull = repo.open_pr()
    run = start(repo, pull)
    finish(run.add_job("nightly"), GREEN)
    run.finish()
    app.settle()
    allowed, required = run.rerun(failed_only=False).latest.jobs
    finish(allowed, GREEN), finish(required, OTHER_RED)
    run.finish()
    app.settle()
    assert ["test_save" in each.body for each in pull.comments] == [True]
    assert "allowed" not in comment_on(pull)
