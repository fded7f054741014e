import pytest

from tests.past import ERROR, TEST, at, green, red
from triage.history import cluster_edits
from triage.history.cache import HistoryCache
from triage.history.quarantine import longer_names, proven_flaky_tests
from triage.history.refresh import refresh_verdicts


def ask(past, question, *arguments):
    repo = refresh_verdicts(past, None)[0]
    with past.reading() as connection:
        return question(HistoryCache(connection, repo), *arguments)


def listed(past, day=10):
    return [each.test for each in ask(past, proven_flaky_tests, at(day))]


def test_two_commits_prove_it_for_thirty_days(past):
    first = past.flake("a", 1)
    assert listed(past) == []
    past.flake("b", 2, name="mac")
    (flaky,) = ask(past, proven_flaky_tests, at(10))
    assert (flaky.test, flaky.commits, flaky.jobs) == (TEST, 2, ("mac", "tests"))
    assert flaky.clusters == (past.cluster(first),)
    assert listed(past, 1.5) == listed(past, 31.5) == []


def test_an_excused_failure_and_another_error_prove_nothing(past):
    past.flake("a", 1)
    past.flake("b", 2, red({TEST: "KeyError: 'axis'"}))
    assert listed(past) == []
    past.flake("c", 3)
    assert past.verdict(past.add(red(), "d", 20)) == ("flaky", "history")
    assert listed(past, 32) == []


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ({"pr": 1, "author": "ann"}, {"pr": 2, "author": "bob"}, [TEST]),
        ({"pr": 1, "author": "ann"}, {"pr": 2, "author": "ann"}, []),
        ({"pr": 1}, {"pr": 1}, []),
        ({}, {"pr": 2, "author": "bob", "from_fork": True}, []),
        ({}, {"branch": "experiment"}, []),
    ],
)
def test_whose_evidence_counts(past, one, other, expected):
    past.flake("a", 1, **one)
    past.flake("b", 2, **other)
    assert listed(past) == expected


@pytest.mark.parametrize("end", ["broken", "fixed", "corrected"])
def test_how_a_quarantine_ends(past, end):
    first = past.flake("a", 1)
    past.flake("b", 2)
    assert listed(past) == [TEST]
    if end == "broken":
        for day in (3, 4, 5):
            past.add(red(), f"c{day}", day)
    elif end == "fixed":
        past.edit(cluster_edits.mark_fixed, past.cluster(first), at(3))
    else:
        past.correct(first, "real", 3)
    assert listed(past) == []


def test_finds_tests_whose_name_starts_with_a_quarantined_name(past):
    past.add(green([f"{TEST}_all", "t.py::b[1]", "t.py::b[10]"]), "a", 1)
    past.add(red({"t.py::cd": ERROR, "t.py::ef": ERROR}), "b", 2)
    tests = [TEST, "t.py::b[1]", "t.py::c", "t.py::e", "t.py::ef"]
    assert ask(past, longer_names, tests, at(3)) == {TEST: f"{TEST}_all", "t.py::c": "t.py::cd"}
