"""What becomes of an issue when its failure comes back."""

import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    RACE,
    SAVE,
    ci,
    flake,
    log_of_error,
    log_of_tests,
)

pytestmark = pytest.mark.slow

RED = log_of_tests({RACE: LOCK})
BOTH = log_of_tests({RACE: LOCK, SAVE: KEY})


@pytest.fixture
def push(app, repo):
    """Return a function that runs CI on a new commit for each log, and lets the App act on each."""

    def run_each(*logs):
        runs = []
        for log in logs:
            runs.append(ci(repo, test=log))
            app.settle()
        return runs

    return run_each


def states(repo):
    return [each.state for each in repo.issues]


def test_it_turns_flaky_and_stays_open_until_luck_is_ruled_out(repo, push):
    green, red, _ = push(GREEN, RED, GREEN)
    first_range = f"last green {green.head_sha[:7]}, first red {red.head_sha[:7]}"
    [issue] = repo.issues
    assert (issue.state, first_range in issue.body) == ("closed", True)

    [again] = push(RED)
    assert (issue.state, issue.labels) == ("open", ["ci-triage", "flaky"])
    assert issue.title == f"Flaky: test_race: {LOCK}"
    assert "failed in 2 of 3 runs" in issue.body
    assert "**Cost:** 2 failed jobs" in issue.body
    assert f"at {again.head_sha[:7]}, " in issue.body
    assert first_range in issue.body
    assert "closes after 10 passes in a row" in issue.body

    body = issue.body
    push(*[GREEN] * 9)
    assert (issue.state, issue.body) == ("open", body)
    push(GREEN)
    assert (issue.state, first_range in issue.body) == ("closed", True)

    push(RED)
    assert (states(repo), first_range in issue.body) == (["open"], True)
    assert "failed in 3 of 14 runs" in issue.body


def test_a_lasting_break_of_a_flaky_test_is_shown_as_broken(repo, push):
    _, first, *_, green, red = push(GREEN, RED, *[GREEN] * 5, RED)
    [issue] = repo.issues
    assert issue.title.startswith("Flaky: ")
    push(RED, RED)
    assert (issue.title, issue.labels) == (f"Broken on main: test_race: {LOCK}", ["ci-triage"])
    assert (
        f"**Commits:** last green {green.head_sha[:7]}, first red {red.head_sha[:7]}" in issue.body
    )
    assert f"first red {first.head_sha[:7]}" in issue.body
    push(GREEN)
    assert states(repo) == ["closed"]


@pytest.mark.parametrize(("failures", "state"), [(1, "open"), (3, "closed")])
def test_in_a_flaky_job_one_pass_closes_only_a_lasting_break(
    repo, push, monkeypatch, failures, state
):
    monkeypatch.setattr("triage.views.issues.came_back.RUNS_TO_WAIT_IN_FLAKY_JOB", 3)
    errors = {"test_a": LOCK, "test_b": "OSError: port taken", "test_c": "ValueError: no leader"}
    flakes = [log_of_tests({f"tests/test_x.py::{test}": error}) for test, error in errors.items()]
    push(GREEN, *flakes, GREEN, *flakes, GREEN)
    push(*[log_of_tests({SAVE: KEY})] * failures, GREEN)
    issue = repo.issues[-1]
    assert (issue.state, "has since passed" in issue.body) == (state, True)
    assert ("as its job has flaky tests" in issue.body) == (state == "open")
    push(GREEN, GREEN)
    assert issue.state == "closed"


def test_another_error_of_a_flaky_test_is_filed_as_a_break(repo, push):
    push(RED, GREEN, RED, GREEN, log_of_tests({RACE: KEY}))
    assert [each.title.partition(":")[0] for each in repo.issues] == ["Flaky", "Broken on main"]


def test_a_failure_outside_any_test_turns_flaky_too(repo, push):
    push(log_of_error(LOCK), GREEN, log_of_error(LOCK), GREEN)
    assert [(each.state, each.title[:6]) for each in repo.issues] == [("open", "Flaky:")]


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("The lock leaks", "The lock leaks"),
        ("Broken on main: the lock leaks", "Flaky: the lock leaks"),
    ],
)
def test_what_people_wrote_in_the_title_and_labels_stays(repo, push, edited, expected):
    repo.add_file(".github/triage.yml", "issues: {flaky_labels: unstable}")
    push(RED, GREEN)
    [issue] = repo.issues
    issue.title, issue.labels = edited, ["p1"]
    push(RED)
    assert (issue.title, issue.labels) == (expected, ["p1", "unstable"])
    issue.labels = []
    push(GREEN, RED)
    assert issue.labels == []


def test_a_flaky_issue_closed_as_fixed_reopens_only_for_a_new_failure(repo, push):
    push(RED, GREEN, RED)
    repo.issues[0].close("completed")
    push(GREEN)
    assert states(repo) == ["closed"]
    push(RED)
    assert states(repo) == ["open"]


def test_tests_that_come_and_go_together_share_one_issue(repo, push):
    push(GREEN, BOTH, GREEN, BOTH)
    assert states(repo) == ["open", "closed"]
    issue = repo.issues[0]
    assert issue.title.startswith("Flaky: 2 tests")
    assert "2 failures come and go together" in issue.body
    assert (RACE in issue.body, SAVE in issue.body, LOAD in issue.body) == (True, True, False)
    push(GREEN, RED, log_of_tests({SAVE: KEY}))
    assert states(repo) == ["open", "closed"]


@pytest.mark.parametrize("reason", ["not_planned", "duplicate"])
def test_a_dismissed_issue_neither_returns_with_its_group_nor_silences_it(repo, push, reason):
    push(BOTH)
    dismissed, other = repo.issues
    dismissed.close(reason)
    before = dismissed.title, dismissed.body
    push(GREEN, BOTH)
    assert states(repo) == ["closed", "open"]
    assert (dismissed.title, dismissed.body) == before
    assert (RACE in other.body) != (SAVE in other.body)


def test_a_proven_flake_goes_to_the_issue_that_is_already_open(app, repo, push):
    push(RED, GREEN, RED, GREEN)
    flake(repo), flake(repo)
    app.settle()
    assert states(repo) == ["open"]
