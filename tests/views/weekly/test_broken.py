import pytest

from tests.past import TEST, died, green, red
from tests.views.weekly.weeks import NETWORK, flakes, report

REPO_URL = "https://example.test/acme/models"


def test_the_range_runs_from_the_last_pass_to_the_first_failure(past):
    past.add(green([TEST]), "older", 1)
    past.add(green([TEST]), "good", 2)
    past.add(died(NETWORK), "untested", 3)
    for day, sha in ((4, "bad"), (8, "worse"), (9, "worst")):
        past.add(red(), sha, day, url=f"{REPO_URL}/actions/runs/{day}/job/1")
    past.add(red(), "topic", 10, pr=1)
    found = report(past)
    [test] = found.broken
    assert (test.test, test.last_good, test.first_bad) == (TEST, "good", "bad")
    assert (test.failures_in_a_row, test.prs_hit, test.since.day) == (3, 1, 5)
    assert test.compare_url == f"{REPO_URL}/compare/good...bad"
    assert found.flaky == []


def test_a_test_that_passed_again_is_not_broken(history):
    history.add(red(), "bad", 8)
    history.add(green([TEST]), "mended", 9)
    assert report(history).broken == []


def test_a_later_pass_does_not_change_an_earlier_week(history):
    history.add(red(), "bad", 8)
    history.add(green([TEST]), "mended", 15)
    assert len(report(history).broken) == 1


def test_a_flake_is_not_broken(history):
    flakes(history, 3, day=8)
    assert report(history).broken == []


@pytest.mark.parametrize(
    "facts", [{"pr": 1}, {"branch": "experiment"}, {"branch": "main", "from_fork": True}]
)
def test_only_watched_branches_count(history, facts):
    history.add(red(), "a", 8, **facts)
    assert report(history).broken == []


def test_a_pass_in_another_job_hides_nothing(history):
    history.add(red(), "a", 8, name="tests (rocm)")
    history.add(green([TEST]), "a", 8.5, name="tests (cpu)")
    assert [test.platforms for test in report(history).broken] == [["rocm"]]


def test_a_test_that_never_passed_comes_after_a_regression(history):
    never = {"tests/test_a.py::test_new": "KeyError: 'a'"}
    history.add(red(never, passed=[TEST]), "a", 8)
    history.add(red(never | {TEST: "ValueError: bad"}), "b", 9)
    assert [test.last_good for test in report(history).broken] == ["a", None]
