"""Enterprise Server, which the fake is by its URL, lists artifacts only after their run's end."""

from datetime import timedelta

import pytest

from tests.bot import in_process
from tests.server.runs import GREEN, ci, comment_on, finish, rerun
from tests.support import github_log, step

pytestmark = pytest.mark.slow

SILENT = github_log(step("./ci.sh", "", 1))
FAILED = {
    "out.xml": '<testsuite><testcase classname="tests.test_io" name="test_load">'
    '<failure message="KeyError: rope_theta"/></testcase></testsuite>'
}


@pytest.fixture
def run(app, repo, monkeypatch):
    monkeypatch.setattr(in_process, "MAX_SKIPPED_TIME", timedelta(minutes=20))
    run = repo.start_run(repo.open_pr())
    finish(run.add_job("gpu"), SILENT)
    finish(run.add_job("cpu"), GREEN)
    return run.finish()


def listings(run):
    return len(run.gh.calls("GET", f"*/runs/{run.id}/artifacts"))


@pytest.mark.parametrize("missed_by", [1, 2])
def test_a_late_artifact_is_read_once_for_the_job_that_it_names(app, repo, run, missed_by):
    [pull] = repo.pulls
    app.settle().wait_for(lambda: listings(run) == missed_by)
    assert "test_load" not in comment_on(pull)
    run.clock.tick(30)
    artifact = run.add_artifact("junit-gpu", FAILED)
    app.wait_for(lambda: listings(run) == 3)
    assert "test_load" in comment_on(pull)
    assert "`gpu`" in comment_on(pull) and "`cpu`" not in comment_on(pull)
    assert artifact.downloads == 1


def test_a_late_artifact_that_could_be_any_jobs_is_left_out(app, run):
    run.clock.tick(30)
    artifact = run.add_artifact("junit", FAILED)
    app.settle()
    assert artifact.downloads == 0


def test_the_artifact_of_a_rerun_is_no_late_one_of_the_first_attempt(app, gh, run):
    first_attempt = gh.take_deliveries()
    rerun(run, gpu=SILENT)
    artifact = run.add_artifact("junit-gpu", FAILED)
    app.settle(first_attempt)
    assert artifact.downloads == 0
    app.settle()
    assert artifact.downloads == 1


def test_a_late_artifact_of_the_only_job_needs_no_telling_name(app, repo):
    pull = repo.open_pr()
    run = ci(repo, pull, gpu=SILENT)
    app.settle()
    run.clock.tick(30)
    run.add_artifact("junit", FAILED)
    app.skip(minutes=1)
    assert "test_load" in comment_on(pull)


def test_artifacts_are_not_downloaded_again_and_the_looks_end(app, run):
    artifact = run.add_artifact("junit-gpu", FAILED)
    app.settle()
    for _ in range(4):
        app.skip(minutes=10)
    assert (artifact.downloads, listings(run)) == (1, 3)


def test_a_green_run_gets_no_second_look(app, repo):
    run = ci(repo, test=GREEN)
    app.settle().skip(minutes=10)
    assert listings(run) == 1


def test_an_artifact_made_just_after_the_run_is_not_taken_for_its_last_jobs(app, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    finish(run.add_job("gpu"), SILENT)
    run.clock.tick(30)
    finish(run.add_job("cpu"), GREEN)
    run.finish().clock.tick(1)
    run.add_artifact("junit-gpu", FAILED)
    app.settle()
    assert "test_load" in comment_on(pull)
    assert "`cpu`" not in comment_on(pull)
