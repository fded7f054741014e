"""A real failure stays in view, and what was not tested never looks safe."""

import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    NO_MEMORY,
    NO_NETWORK,
    RACE,
    SAVE,
    SHAPE,
    ci,
    comment_on,
    finish,
    first_line,
    flake,
    log_of_tests,
    rerun,
)

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def test_a_later_run_replaces_only_what_it_ran(app, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=RED, docs=NO_NETWORK)
    labelled = repo.start_run(pull)
    labelled.add_job("test", runner=None).finish("skipped")
    finish(labelled.add_job("docs"), GREEN)
    labelled.finish()
    app.settle()
    assert first_line(pull) == "### ❌ 1 new failure needs your attention"


def test_a_rerun_that_never_reaches_the_test_excuses_nothing(app, repo):
    pull = repo.open_pr()
    run = rerun(ci(repo, pull, build=GREEN, test=RED), test=NO_NETWORK)
    app.settle()
    assert "1 new failure" in first_line(pull)
    run.rerun(failed_only=False)
    finish(run.job("build"), NO_NETWORK)
    run.job("test").finish("skipped")
    run.finish()
    app.settle()
    assert "1 new failure" in first_line(pull)


def test_a_workflow_that_ran_no_job_is_not_tested(app, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    app.settle()
    pull.push(["model.py"])
    ci(repo, pull, workflow="Label", label=GREEN)
    for ending in ("action_required", "cancelled", "failure"):
        repo.start_run(pull, workflow=ending).finish(ending)
    app.settle()
    assert first_line(pull).startswith("### ⚠️")
    assert "**Not tested:** `action_required`, `cancelled`, `failure`" in comment_on(pull)


def test_jobs_that_an_excused_failure_kept_from_starting_are_not_tested(app, repo):
    def start(target, unit, gpu):
        run = repo.start_run(target)
        finish(run.add_job("unit"), unit)
        if gpu:
            finish(run.add_job("gpu (a10g)"), gpu)
        for name in ["deploy"] + ["gpu"] * (not gpu):
            run.add_job(name, runner=None).finish("skipped")
        run.finish()

    start(None, GREEN, GREEN)
    repo.commit()
    start(None, log_of_tests({SAVE: KEY}), None)
    app.settle()
    start(pull := repo.open_pr(), log_of_tests({SAVE: KEY}), None)
    app.settle()
    assert "**Not tested:** `gpu`\n" in comment_on(pull)


def test_legs_whose_names_were_cut_alike_stay_two(app, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    green, red, docs = (run.add_job(name) for name in ("x" * 100 + "a", "x" * 100 + "b", "docs"))
    red.started_at = green.started_at
    finish(green, GREEN), finish(red, RED), finish(docs, NO_NETWORK)
    run.finish().rerun(only=docs)
    finish(run.job("docs"), GREEN)
    run.finish()
    app.settle()
    assert "1 new failure" in first_line(pull)


def test_a_run_that_a_comment_started_is_no_result_of_main(app, repo):
    base = ci(repo, test=log_of_tests({SAVE: KEY}))
    ci(repo, sha=base.head_sha, event="issue_comment", test=RED)
    app.settle()
    ci(repo, pull := repo.open_pr(), test=RED)
    app.settle()
    assert "1 new failure" in first_line(pull)
    assert [each.state for each in repo.issues] == ["open"]


@pytest.mark.parametrize("old", ["a", "z"])
def test_a_doubt_about_one_leg_is_a_doubt_about_its_row(app, repo, old):
    ci(repo, **{old: NO_MEMORY, "m": GREEN})
    app.settle()
    ci(repo, pull := repo.open_pr(), **{old: NO_MEMORY, "m": NO_MEMORY})
    app.settle()
    assert "may be caused by this PR" in first_line(pull)


def test_a_push_that_ran_before_its_pull_request_joins_it(app, gh, repo):
    flake(repo), flake(repo)
    repo.commit("topic", ["tests/test_io.py"])
    run = ci(repo, "topic", test=log_of_tests({RACE: LOCK}))
    app.settle()
    pull = repo.open_pr(branch="topic", files=())
    pull.head = repo.branches["topic"] = run.head
    gh.take_deliveries()
    pull.announce("opened", "author")
    app.settle()
    assert "not excused, because this PR changes the test" in comment_on(pull)


def test_where_the_changed_files_are_unknown_no_flake_is_excused(app, gh, repo):
    flake(repo), flake(repo)
    gh.faults.fail("GET", "*/pulls/*/files", 422, times=None)
    ci(repo, pull := repo.open_pr(), test=log_of_tests({RACE: LOCK}))
    app.settle()
    assert "1 new failure" in first_line(pull)


def test_a_list_of_jobs_that_lags_or_is_refused_is_asked_for_again(app, gh, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    late = run.add_job("test")
    run.latest.conclusion = "failure"
    run.set_status("completed")
    gh.faults.fail("GET", "*/attempts/*/jobs", 403)
    app.deliver()
    app.wait_for(lambda: len(gh.calls("GET", f"*/{run.id}/attempts/1/jobs")) > 1)
    finish(late, RED)
    gh.take_deliveries()
    app.wait_for(lambda: pull.comments)
    assert "1 new failure" in first_line(pull)


def test_a_locked_pull_request_gets_its_check_run_and_later_its_comment(app, repo):
    pull = repo.open_pr()
    pull.locked = True
    ci(repo, pull, test=RED)
    app.deliver()
    app.wait_for(lambda: repo.check_runs)
    pull.locked = False
    app.wait_for(lambda: pull.comments)
    assert (len(pull.comments), len(repo.check_runs)) == (1, 1)
