import random

import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    NO_DRIVER,
    RACE,
    SAVE,
    SHAPE,
    ci,
    comment_on,
    finish,
    first_line,
    flake,
    log_of_error,
    log_of_tests,
    rerun,
)
from tests.support import github_log, step

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def test_the_first_line_says_whether_it_is_the_change(app, repo):
    flake(repo), flake(repo)
    ci(repo, test=log_of_tests({SAVE: KEY}), gpu=GREEN)
    app.settle()
    pull = repo.open_pr()
    ci(repo, pull, test=log_of_tests({LOAD: SHAPE, SAVE: KEY, RACE: LOCK}), gpu=NO_DRIVER)
    app.settle()

    body = comment_on(pull)
    assert first_line(pull) == (
        "### ❌ 1 new failure needs your attention; 3 others are not caused by this PR; "
        "1 job was not tested"
    )
    shown, _, folded = body.partition("<details>")
    assert "**Not tested:** `gpu`" in shown
    assert pull.head_sha[:7] in shown
    assert SHAPE in shown
    assert f"`pytest {LOAD}`" in shown
    assert KEY not in shown
    assert "passed on 2 other commits" in folded
    assert "It fails the same way on `main`" in folded
    linked = [f"[#{issue.number}]" in folded for issue in repo.issues if issue.state == "open"]
    assert linked == [True, True]

    [check] = repo.check_runs
    assert (check.conclusion, check.head_sha) == ("neutral", pull.head_sha)
    assert check.summary in body
    assert [(note["path"], note["start_line"]) for note in check.annotations] in (
        [("tests/test_io.py", 7)],
        [("app/engine.py", 40)],
    )


def test_a_pull_request_that_was_always_green_gets_nothing(app, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=GREEN)
    app.settle()
    assert (pull.comments, repo.check_runs) == ([], [])


def test_it_starts_with_the_first_failed_job_and_covers_every_workflow(app, repo):
    pull = repo.open_pr()
    tests, lint = repo.start_run(pull), repo.start_run(pull, workflow="Lint")
    fast, slow, style = tests.add_job("fast"), tests.add_job("slow"), lint.add_job("style")
    finish(fast, RED)
    app.settle()
    assert "Still running: `slow`, `style`" in comment_on(pull)

    finish(slow, GREEN)
    finish(style, log_of_error(KEY))
    tests.finish(), lint.finish()
    app.settle()
    assert "2 new failures" in first_line(pull)
    assert "Still running" not in comment_on(pull)
    assert len(repo.check_runs[0].annotations) == 1


def test_it_follows_reruns_and_pushes(app, repo):
    pull = repo.open_pr()
    run = ci(repo, pull, test=RED, gpu=log_of_error(KEY), docs=GREEN)
    app.settle()
    rerun(run, test=GREEN, gpu=log_of_error(KEY))
    app.settle()
    assert "1 new failure needs your attention; 1 other is not caused" in first_line(pull)
    assert "passed on attempt 2" in comment_on(pull)
    assert "1 job failed, 2 passed" in comment_on(pull)

    pull.push(["model.py"])
    app.settle()
    assert "No results yet" in first_line(pull)
    ci(repo, pull, test=GREEN)
    app.settle()
    assert first_line(pull) == "### ✅ All jobs passed"
    assert pull.head_sha[:7] in comment_on(pull)


def test_a_copied_job_is_no_second_result(app, repo):
    pull = repo.open_pr()
    run = ci(repo, pull, one=RED, other=log_of_error(KEY))
    run.rerun(only=run.job("one"))
    finish(run.job("one"), RED)
    run.finish()
    app.settle()
    assert "2 new failures" in first_line(pull)
    assert not app.gh.calls("GET", f"*/jobs/{run.job('other').id}/logs")


def test_an_event_for_an_older_commit_never_overwrites_it(app, gh, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=log_of_error(KEY))
    late = gh.take_deliveries()
    pull.push(["model.py"])
    ci(repo, pull, test=RED)
    app.settle()
    body = comment_on(pull)
    app.settle(late)
    assert comment_on(pull) == body
    assert SHAPE in body


def test_doubled_and_shuffled_events_give_the_same_posts(app, gh, repo):
    ci(repo, test=GREEN), ci(repo, test=log_of_tests({SAVE: KEY}))
    pull = repo.open_pr()
    broken = log_of_tests({SAVE: KEY})
    rerun(ci(repo, pull, test=broken, gpu=RED), test=broken, gpu=GREEN)
    events = gh.take_deliveries() * 2
    random.Random(1).shuffle(events)
    app.settle(events)
    app.wait_for(lambda: "2 failures are not caused" in first_line(pull))
    assert (len(pull.comments), len(repo.issues), len(repo.check_runs)) == (1, 1, 1)


def test_the_result_of_the_base_revises_it(app, repo):
    repo.commit()
    base = repo.start_run()
    job = base.add_job("test")
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    app.settle()
    assert "1 new failure" in first_line(pull)
    finish(job, RED)
    base.finish()
    app.settle()
    app.wait_for(lambda: "1 failure is not caused by this PR" in first_line(pull))


def test_forks_and_merge_queues_are_found(app, repo):
    forked, queued = repo.open_pr("outsider", fork=True, branch="main"), repo.open_pr()
    ci(repo, forked, test=RED)
    ci(repo, queued, test=GREEN)
    ci(repo, queued, event="merge_group", test=RED)
    app.settle()
    assert "1 new failure" in first_line(forked)
    assert "`merge queue / test`" in comment_on(queued)
    assert repo.issues == []


def test_it_fits_with_5000_failures(app, repo):
    pull = repo.open_pr()
    kinds = [a + b for a in "ghijklmnopqrstuvwxyz" for b in "ghijklmnopqrstuvwxyz"][:250]
    failed = {
        f"tests/test_{kind}.py::test_{kind}[{number}]": f"{kind.title()}Error: {'é' * 80}"
        for kind in kinds
        for number in range(20)
    }
    ci(repo, pull, test=log_of_tests(failed))
    app.settle()
    assert "250 new failures" in first_line(pull)
    assert "more findings not shown" in comment_on(pull)
    assert len(comment_on(pull).encode()) < 65_536
    assert len(repo.check_runs[0].annotations) <= 50


def test_a_look_alike_is_not_edited_and_a_deleted_comment_comes_back(app, repo):
    pull = repo.open_pr()
    forged = pull.comment("outsider", "Mine\n\n<!-- ci-triage comment -->")
    for _ in range(120):
        pull.comment("reviewer", "Looks fine.")
    ci(repo, pull, test=RED)
    app.settle()
    assert forged.body.startswith("Mine")
    pull.comments[-1].delete()
    ci(repo, pull, workflow="Lint", style=log_of_error(KEY))
    app.settle()
    assert "2 new failures" in pull.comments[-1].body
    assert len(pull.comments) == 122


def test_a_failure_that_a_green_job_swallowed_is_found_in_its_artifact(app, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    junit = (
        '<testsuite name="t" tests="1"><testcase classname="tests.test_io" name="test_load">'
        f'<failure message="{SHAPE}">{SHAPE}</failure></testcase></testsuite>'
    )
    log = github_log(step("pytest || true"))
    run.add_job("test").finish(log=log, artifacts={"junit-results": {"out.xml": junit}})
    huge = run.add_artifact("test-results-model", {"a.bin": "x"}, size=5 << 30)
    other = run.add_artifact("weights", {"b.bin": "x"})
    run.finish()
    app.settle()
    assert "The job is green: it swallowed this failure." in comment_on(pull)
    assert not [each for each in (huge, other) if app.gh.calls("GET", f"*/artifacts/{each.id}/*")]
