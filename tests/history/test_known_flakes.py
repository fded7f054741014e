"""Known flakes and a model's suggestions (rows 5 and 7 of the verdict table), and their guards."""

from dataclasses import replace

import pytest

from classifiers.evidence import Suggestion
from tests.past import ERROR, TEST, at, classifier, died, green, red
from tests.support import github_log, step
from triage.history import cluster_edits
from triage.render import words
from triage.store import repositories

KNOWN, REAL = ("flaky", "history"), ("real", "default")
MINE = {"pr": 9, "author": "author"}


def flake_twice(past, **facts):
    return [past.flake(sha, day, **facts) for sha, day in (("a1b2c3d0", 1), ("b2c3d4e0", 2))]


class Guessing:
    """A classifier whose model is sure of everything."""

    rules = classifier().rules

    def diagnose(self, *arguments):
        job = classifier().diagnose(*arguments)
        for each in job.failures:
            each.evidence = replace(
                each.evidence, suggestion=Suggestion("flaky", None, 0.9, ("x",))
            )
        return job


def test_two_flakes_excuse_the_same_failure_and_are_cited(past):
    flake_twice(past)
    mine = past.add(red(), "p", 3, **MINE)
    assert past.verdict(mine) == KNOWN
    assert words.reasons(past.job(mine).worst.verdict) == [
        "It failed, then passed on 2 other commits this week, last on b2c3d4e."
    ]


def test_evidence_that_arrives_late_revises_the_verdict(past):
    past.flake("a", 1)
    past.add(red(), "b", 2)
    mine = past.add(red(), "p", 3, **MINE)
    assert past.verdict(mine)[0] == "real"
    past.add(green(), "b", 2, attempt=2)
    assert past.verdict(mine) == KNOWN


def test_one_commit_is_not_enough_however_often_it_flakes(past):
    past.flake("a", 1)
    past.flake("a", 2, name="other")
    assert past.verdict(past.add(red(), "p", 3, **MINE)) == REAL


@pytest.mark.parametrize("day", [0, 31.5], ids=["before them", "too long after"])
def test_flakes_count_for_thirty_days(past, day):
    flake_twice(past)
    assert past.verdict(past.add(red(), "p", day, **MINE)) == REAL


@pytest.mark.parametrize(
    "failed",
    [{TEST: "KeyError: 'weights'"}, {"tests/test_other.py::test_load": ERROR}],
    ids=["another error", "another test"],
)
def test_it_must_be_the_same_failure_of_the_same_test(past, failed):
    flake_twice(past)
    assert past.verdict(past.add(red(failed), "p", 3, **MINE)) == REAL


def test_an_excuse_does_not_spread_within_a_job(past):
    flake_twice(past)
    job = past.job(past.add(red({TEST: ERROR, "t.py::test_b": ERROR}), "p", 3, **MINE))
    assert [each.verdict.outcome for each in job.failures] == ["flaky", "real"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"branch": "release/2"}, KNOWN),
        ({"pr": 1, "author": "other"}, KNOWN),
        ({"branch": "experiment"}, REAL),
        ({"pr": 9, "author": "other"}, REAL),
        ({"pr": 1, "author": "author"}, REAL),
        ({"pr": 1}, REAL),
        ({"pr": 1, "author": "other", "from_fork": True, "branch": "main"}, REAL),
        ({"repo": "acme/other"}, REAL),
    ],
    ids=str,
)
def test_whose_flakes_count(past, source, expected):
    flake_twice(past, **source)
    assert past.verdict(past.add(red(), "p", 3, **MINE)) == expected


def test_a_forks_flakes_count_once_it_is_merged(past):
    flake_twice(past, pr=1, author="other", from_fork=True)
    mine = past.add(red(), "p", 3, **MINE)
    assert past.verdict(mine) == REAL
    past.edit(repositories.mark_merged, 1)
    assert past.verdict(mine) == KNOWN


@pytest.mark.parametrize("line", ["a.cpp:3:1: error: bad token here", "a.py:3:1: F401 unused"])
def test_build_and_lint_failures_are_never_known_flakes(past, line):
    log = github_log(step("make", line, 1))
    flake_twice(past, log=log)
    assert past.verdict(past.add(log, "p", 3, **MINE)) == REAL


def test_a_fix_ends_the_excuse(past):
    first, _ = flake_twice(past)
    before = past.add(red(), "p", 3, **MINE)
    past.edit(cluster_edits.mark_fixed, past.cluster(first), at(4))
    assert past.verdict(before) == KNOWN
    assert past.verdict(past.add(red(), "q", 5, **MINE)) == REAL


def test_an_excused_failure_is_no_evidence(past):
    flake_twice(past)
    for sha, day in (("c", 20), ("d", 21)):
        assert past.verdict(past.add(red(), sha, day, pr=day, author="other")) == KNOWN
        past.add(red(), sha + "2", day, pr=day + 50, author="other", reader=Guessing())
    assert past.verdict(past.add(red(), "p", 40, **MINE)) == REAL


@pytest.fixture(params=["history", "model", "correction"])
def excused(request, past):
    """Records a job of a PR whose failure is excused in one of the three ways that guards cover."""
    if request.param == "history":
        flake_twice(past)
    elif request.param == "correction":
        past.correct(past.add(red(), "a", 1, pr=1), "flaky", 2)
    reader = Guessing() if request.param == "model" else None

    def add(**facts):
        return past.add(red(), **{"sha": "p", "day": 9, "reader": reader} | MINE | facts)

    assert past.verdict(add(sha="control", day=3, pr=8)) == ("flaky", request.param)
    return add


def test_guard_a_changed_test_file(past, excused):
    assert past.verdict(excused(changed_files=("docs/test_io.py", "app/io.py")))[0] == "flaky"
    mine = excused(sha="q", changed_files=("tests/test_io.py",))
    assert (past.verdict(mine), past.reasons(mine)) == (REAL, ["guard-changed-test"])


def test_guard_three_attempts_in_a_row(past, excused):
    first, second = excused(), excused(attempt=2)
    assert past.verdict(second)[0] == "flaky"
    third = excused(attempt=3)
    assert [past.verdict(each) for each in (first, second, third)] == [REAL] * 3


def test_guard_three_failures_in_a_row_on_the_default_branch(past, excused):
    mine = excused()
    for day in (4, 5):
        past.add(red(), f"m{day}", day, name="nightly")
    assert past.verdict(mine)[0] == "flaky"
    past.add(red(), "m6", 6, name="nightly")
    assert (past.verdict(mine), past.reasons(mine)[-1]) == (REAL, "guard-default-branch")
    past.add(green(), "m7", 7, name="nightly")
    assert past.verdict(mine)[0] == "flaky"


def test_a_forks_branch_called_main_is_not_watched(past):
    flake_twice(past, from_fork=True)
    assert past.verdict(past.add(red(), "p", 3, **MINE))[0] == "real"


def test_a_broken_build_does_not_end_a_run_of_failures(past):
    flake_twice(past)
    for day, log in enumerate([red(), red(), died("KeyError: 'a'"), red()], 3):
        past.add(log, f"m{day}", day, name="nightly")
    assert past.reasons(past.add(red(), "p", 9, **MINE))[-1] == "guard-default-branch"
