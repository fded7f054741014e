"""Attempts and job lists that are not what they seem."""

import pytest

from tests.server.runs import (
    GREEN,
    LOAD,
    NO_NETWORK,
    SHAPE,
    ci,
    comment_on,
    finish,
    first_line,
    log_of_tests,
    rerun,
)

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def settle_jobs_first(app, gh):
    """Have each attempt fetched before its run's event arrives."""
    deliveries = gh.take_deliveries()
    app.settle([each for each in deliveries if each.event != "workflow_run"])
    app.settle([each for each in deliveries if each.event == "workflow_run"])


def test_a_rerun_of_an_old_red_commit_does_not_excuse_bringing_its_bug_back(app, gh, repo):
    old = ci(repo, test=RED)
    ci(repo, test=GREEN)
    app.settle()
    rerun(old, test=RED)
    settle_jobs_first(app, gh)
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    app.settle()
    assert "1 new failure needs your attention" in first_line(pull)


def test_a_rerun_of_an_old_green_commit_closes_no_issue(app, gh, repo):
    old = ci(repo, test=GREEN)
    ci(repo, test=RED)
    app.settle()
    finish(old.rerun(failed_only=False).job("test"), GREEN)
    old.finish()
    settle_jobs_first(app, gh)
    assert [issue.state for issue in repo.issues] == ["open"]


@pytest.fixture
def rerunning(app, repo):
    repo.add_file(".github/triage.yml", "rerun: true\n")
    app.settle()
    return repo


@pytest.mark.parametrize("conclusion", ["failure", "success", None])
def test_a_test_reporters_check_run_is_no_job(app, rerunning, conclusion):
    pull = rerunning.open_pr()
    run = rerunning.start_run(pull)
    finish(run.add_job("test"), NO_NETWORK)
    run.add_check_run("Test report", conclusion)
    run.finish()
    app.settle()
    assert "Test report" not in comment_on(pull)
    assert ": 1 job failed." in comment_on(pull)
    assert len(run.attempts) == 2


@pytest.mark.parametrize(
    ("conclusion", "steps"), [("failure", {"Run tests": "failure"}), ("cancelled", {})]
)
def test_a_job_without_labels_or_a_runners_name_is_still_a_job(app, gh, repo, conclusion, steps):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    finish(run.add_job("test"), RED)
    run.add_job("gpu", runner=None, labels=()).finish(conclusion, steps=steps)
    run.finish()
    app.settle([each for each in gh.take_deliveries() if each.event != "workflow_job"])
    app.wait_for(lambda: pull.comments and "`gpu`" in comment_on(pull))


@pytest.mark.parametrize("has_events_of_attempt_1", [True, False])
def test_an_approved_run_is_no_rerun(app, gh, rerunning, has_events_of_attempt_1):
    pull = rerunning.open_pr("outsider", fork=True)
    app.settle()
    run = rerunning.start_run(pull).approve()
    if not has_events_of_attempt_1:
        gh.take_deliveries()
    docs = finish(run.add_job("docs"), GREEN)
    finish(run.add_job("test"), NO_NETWORK)
    run.finish()
    app.settle()
    assert gh.calls("GET", f"*/jobs/{docs.id}/logs") == []
    assert len(run.attempts) == 3

    finish(run.job("test"), NO_NETWORK)
    run.finish()
    app.settle()
    assert len(run.attempts) == 3
