"""An issue ends with its job, but not while the job is only left out of some runs."""

import pytest

from tests.server.runs import GREEN, LOAD, SHAPE, ci, days_ago, finish, flake, log_of_tests

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def later_runs(app, repo, number, skipped=(), conclusion=None, **options):
    for _ in range(number):
        repo.commit()
        run = repo.start_run(**options)
        finish(run.add_job("unit"), GREEN)
        for name in skipped:
            run.add_job(name).finish("skipped")
        run.finish(conclusion)
    app.settle()


def break_job(app, repo, name="test"):
    ci(repo, **{name: RED})
    app.settle()
    [issue] = repo.issues
    return issue


def test_the_issue_of_a_renamed_job_closes_after_five_green_runs(app, repo):
    issue = break_job(app, repo)
    later_runs(app, repo, 4, skipped=["deploy"])
    assert issue.state == "open"
    later_runs(app, repo, 1, skipped=["deploy"])
    assert issue.state == "closed"
    assert "has since been removed or renamed" in issue.body


def test_so_does_the_issue_of_its_flake(app, repo):
    flake(repo), flake(repo)
    app.settle()
    [issue] = [each for each in repo.issues if each.state == "open"]
    later_runs(app, repo, 5)
    assert issue.state == "closed"


@pytest.mark.parametrize(
    ("name", "when_skipped"),
    [
        ("test", "test"),
        ("test (3.12)", "test"),
        ("gpu / test", "gpu"),
        ("Test on linux", "Test on ${{ matrix.os }}"),
    ],
)
def test_a_skipped_job_keeps_its_issue(app, repo, name, when_skipped):
    issue = break_job(app, repo, name)
    later_runs(app, repo, 5, skipped=[when_skipped])
    assert issue.state == "open"


@pytest.mark.parametrize(
    "options", [{"workflow": "Docs"}, {"event": "schedule"}, {"conclusion": "cancelled"}], ids=str
)
def test_runs_that_need_not_have_the_job_do_not_count(app, repo, options):
    issue = break_job(app, repo)
    later_runs(app, repo, 5, **options)
    assert issue.state == "open"


@pytest.mark.parametrize(("days", "state"), [(20, "open"), (31, "closed")])
def test_a_job_that_only_some_runs_have_gets_a_month(app, new_repo, days, state):
    repo = new_repo(installed_at=days_ago(40))
    app.settle()
    ci(repo, at=days_ago(days + 1), **{"test (text)": GREEN})
    ci(repo, at=days_ago(days), **{"test (audio)": RED})
    app.settle()
    [issue] = repo.issues
    for _ in range(5):
        ci(repo, **{"test (text)": GREEN})
    app.settle()
    assert issue.state == state


@pytest.mark.parametrize(
    ("file", "days", "state"),
    [
        ("tests.yml", 4, "closed"),
        ("tests.yml", 1, "open"),
        ("ci.yml", 4, "open"),
        (None, 4, "open"),
    ],
)
def test_an_issue_closes_when_its_workflow_file_is_gone(app, new_repo, file, days, state):
    repo = new_repo(installed_at=days_ago(10))
    repo.add_file(".github/workflows/ci.yml" if file == "ci.yml" else "README.md", "on: push")
    app.settle()
    ci(repo, at=days_ago(days), workflow="CI", test=RED)
    app.settle()
    [issue] = repo.issues
    if file:
        repo.add_file(f".github/workflows/{file}", "on: [push]")
    for _ in range(2):
        ci(repo, workflow="Tests", test=GREEN)
        app.settle()
        assert issue.state == state
    assert ("removed or renamed" in issue.body) == (state == "closed")
