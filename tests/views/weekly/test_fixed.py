import pytest

from tests.past import ERROR, TEST, died, green, red
from tests.views.weekly.weeks import NETWORK, flakes, report

OTHER = "tests/test_io.py::test_save"
ONLY_OTHER = {OTHER: "KeyError: 'a'"}


def test_tests_that_broke_and_were_fixed_together_are_one_break(past):
    both = red({TEST: ERROR} | ONLY_OTHER)
    past.add(green(), "good", 5)
    past.add(both, "bad", 6)
    past.add(both, "topic", 7.5, pr=1)
    past.add(died(NETWORK), "untested", 7.7)
    past.add(green(), "mended", 8)
    [fixed] = report(past).fixed
    assert (fixed.tests, fixed.first_bad, fixed.fixed_by) == ([TEST, OTHER], "bad", "mended")
    assert (fixed.hours, fixed.prs_hit, fixed.example.line) == (48, 1, ERROR)


@pytest.mark.parametrize(("day", "listed"), [(6, 0), (8, 1), (15, 0)])
def test_only_a_fix_in_this_week_is_listed(history, day, listed):
    history.add(red(), "bad", 5)
    history.add(green(), "mended", day)
    assert len(report(history).fixed) == listed


def test_a_fix_shows_while_another_test_keeps_the_job_red(history):
    history.add(red({TEST: ERROR} | ONLY_OTHER), "bad", 8)
    history.add(red(ONLY_OTHER, passed=[TEST]), "half", 9)
    found = report(history)
    assert [each.tests for each in found.fixed] == [[TEST]]
    assert [each.test for each in found.broken] == [OTHER]


@pytest.mark.parametrize(
    "later", [died("ImportError: no torch"), red(ONLY_OTHER, passed=["t.py::test_c"])]
)
def test_a_test_that_did_not_run_is_not_fixed(history, later):
    history.add(red(), "bad", 8)
    history.add(later, "worse", 9)
    assert report(history).fixed == []


def test_it_is_fixed_once_it_passes_in_every_job(history):
    for name in ("cpu", "gpu"):
        history.add(red(), "bad", 8, name=name)
    history.add(green(), "half", 9, name="cpu")
    assert report(history).fixed == []
    history.add(green(), "mended", 10, name="gpu")
    [fixed] = report(history).fixed
    assert (fixed.fixed_by, fixed.jobs) == ("mended", ["cpu", "gpu"])


def test_a_broken_build_is_fixed_when_tests_run_again(history):
    history.add(died("ImportError: no torch"), "bad", 8)
    history.add(red(), "builds", 9)
    [fixed] = report(history).fixed
    assert (fixed.tests, fixed.jobs, fixed.fixed_by) == ([], ["tests"], "builds")


def test_flakes_and_pull_requests_are_no_breaks(history):
    flakes(history, 1, day=8)
    history.add(red(ONLY_OTHER), "a", 9, pr=1)
    history.add(green(), "b", 10, pr=1)
    assert report(history).fixed == []


def test_an_intermittent_failure_is_no_break(history):
    for day in range(7, 14):
        history.add(green([TEST]) if day % 2 else red(), f"day-{day}", day)
    found = report(history)
    assert ([test.evidence for test in found.flaky], found.fixed) == (["intermittent"], [])
