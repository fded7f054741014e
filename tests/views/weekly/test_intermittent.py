import json

import pytest

from tests.past import ERROR, TEST, at, green, red
from tests.views.weekly.weeks import HOUR, flakes, report
from triage.history.cache import HistoryCache
from triage.history.quarantine import proven_flaky_tests
from triage.render.report import render_report
from triage.store import repositories
from triage.views.weekly.report import Intermittence

BURST = [f"tests/test_io.py::test_{name}" for name in "abcdef"]
OTHER = {"tests/test_net.py::test_get": "KeyError: 'url'"}
LOGS = {
    ".": green(),
    "F": red(),
    "K": red({TEST: "KeyError: 'axis'"}),
    "B": red(dict.fromkeys(BURST, ERROR)),
    "O": red(OTHER),
    "+": red({TEST: ERROR} | OTHER),
}


def replay(past, results):
    """Record runs of an hour on main, all in the report's week. Return their ids."""
    return [
        past.add(LOGS[each], f"c{number}", 8 + number / 10, duration=HOUR)
        for number, each in enumerate(results)
    ]


def test_an_intermittent_test_is_flaky_with_its_cost_and_not_broken(past):
    replay(past, ".F.F...F")
    past.add(red(), "topic", 8.55, pr=1, duration=HOUR)
    found = report(past)
    [test] = found.flaky
    assert (test.evidence, test.intermittent) == ("intermittent", Intermittence(3, 8, 2))
    assert (test.rate.count, test.rate.total, test.excused) == (4, 9, 0)
    assert (test.hours, test.red_jobs, test.prs_held_up) == (4, 4, 1)
    assert (found.broken, found.week.flaky_hours, found.week.intermittent_hours) == ([], 0, 4)
    text = render_report(found, "markdown")
    assert "4 of 9 jobs were red, 4 probably because of an intermittent test." in text
    assert "| **intermittent** in 3 of 8 runs over 30 days |" in text
    assert past.edit(lambda *store: proven_flaky_tests(HistoryCache(*store), at(14))) == []


def test_a_pull_request_that_changes_the_test_is_not_counted(past):
    replay(past, ".F.F..")
    past.add(red(), "other", 8.55, pr=1, duration=HOUR, changed_files=("setup.py",))
    past.add(red(), "own", 8.56, pr=2, duration=HOUR, changed_files=("tests/test_io.py",))
    found = report(past)
    [test] = found.flaky
    assert (found.week.intermittent_jobs, found.week.intermittent_hours) == (3, 3)
    assert (test.rate.count, test.red_jobs, test.prs_held_up) == (3, 3, 1)


@pytest.mark.parametrize(("results", "in_a_row"), [(".F..F.....FFFF", 4), (".F.F.K", 1)])
def test_a_long_streak_or_another_error_is_broken(history, results, in_a_row):
    replay(history, results)
    found = report(history)
    assert [test.failures_in_a_row for test in found.broken] == [in_a_row]
    assert (found.flaky[0].rate.count, found.flaky[0].hours) == (2, 2)


@pytest.mark.parametrize("results", [".F.F", ".B.B.", ".FFF.FFF."])
def test_what_is_not_listed(history, results):
    replay(history, results)
    assert report(history).flaky == []


def test_a_failure_that_a_maintainer_calls_real_is_not_listed(history):
    history.correct(replay(history, ".F.F.")[1], "real", day=9)
    assert report(history).flaky == []


def test_a_test_flips_in_a_job_that_is_always_red(history):
    replay(history, "O+O+OO")
    found = report(history)
    [test] = found.flaky
    assert (test.test, test.rate.count, test.rate.total, test.hours) == (TEST, 2, 6, 0)
    assert [test.test for test in found.broken] == list(OTHER)


def test_a_group_is_one_row_but_the_json_lists_each_test(history):
    replay(history, ".B.B.B.")
    found = report(history)
    listed = json.loads(render_report(found, "json"))["flaky"]
    assert [(each["test"], each["group"]) for each in listed] == [(t, BURST[0]) for t in BURST]
    text = render_report(found, "markdown")
    assert "Failed, with 5 other tests, in 3 of 7 jobs this week. They cost 3 h." in text
    assert text.count("| **intermittent**") == 1
    assert render_report(found, "html").count('data-id="flaky-') == 1


def test_a_test_that_failed_once_says_so(history):
    replay(history, ".FO")
    text = render_report(report(history), "markdown")
    assert "Has failed once, in its latest run" in text
    assert "every run" not in text
    assert TEST not in text.partition("## Breaks fixed this week")[0]


def test_a_labelled_flake_has_its_real_rate(history):
    history.correct(replay(history, ".F..")[1], "flaky", day=9)
    found = report(history)
    [test] = found.flaky
    assert (test.evidence, test.rate.share, test.excused) == ("labelled", 0.25, 1)
    assert "Flaked in 1 of 4 jobs." in render_report(found, "markdown")


def test_a_flake_of_a_fork_is_one_to_fix_first_only_once_it_is_merged(history):
    flakes(history, 2, day=8, pr=1, from_fork=True)
    text = render_report(report(history), "markdown")
    assert "Fix first" not in text
    assert "only in forks" in text
    history.edit(repositories.mark_merged, 1)
    assert "Fix first" in render_report(report(history), "markdown")
