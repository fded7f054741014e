import pytest

from tests.past import TEST, at, died, green, red
from tests.support import document
from tests.views.weekly.weeks import HOUR, flakes, passes, report
from triage.history import cluster_edits
from triage.store import posted
from triage.store.posted import IssueLink
from triage.views.weekly.report import DayResults

A, B, C = (f"tests/test_io.py::test_{name}" for name in "abc")


def test_a_flaky_test_with_known_answers(past):
    job = {"name": "tests (cuda)", "runner_labels": ("linux",), "duration": HOUR / 2}
    flakes(past, 1, day=2, **job)
    passes(past, 2, day=3, **job)
    flakes(past, 2, day=8, pr=1, **job)
    cluster = past.cluster(flakes(past, 1, day=9, pr=2, **job))
    passes(past, 4, day=10, **job)
    passes(past, 3, day=11, tests=[A], **job)
    issue = posted.PostedIssue(7, "https://example.test/7", "open", at(9), clusters=(cluster,))
    past.edit(posted.save_issue, issue)

    [test] = report(past, codeowners="* @all\n/tests/test_io.py @acme/io\n").flaky
    assert (test.test, test.status, test.rate_of) == (TEST, "steady", "runs")
    assert (test.rate.count, test.rate.total, test.rate.share) == (3, 10, 0.3)
    assert (test.previous_rate.count, test.previous_rate.total) == (1, 4)
    assert (test.hours, test.red_jobs, test.prs_held_up) == (1.5, 3, 2)
    assert (test.platforms, test.owners) == (["cuda", "linux"], ["@acme/io"])
    assert test.example.issue == IssueLink(7, "https://example.test/7", True)
    assert test.days[8:12] == [
        DayResults(4, 2, 0),
        DayResults(2, 1, 0),
        DayResults(4, 0, 0),
        DayResults(0, 0, 0),
    ]


def test_cost_ranks_but_one_flake_in_two_runs_comes_last(history):
    flakes(history, 1, day=8, tests=[A], name="rare", duration=60 * HOUR)
    flakes(history, 4, day=8, tests=[B], name="quick", duration=60)
    flakes(history, 2, day=8, tests=[C], name="slow", duration=HOUR)
    assert [test.test for test in report(history).flaky] == [C, B, A]


def test_tests_share_the_job_that_they_turned_red(history):
    flakes(history, 1, day=8, tests=[A, B], duration=HOUR)
    assert [test.hours for test in report(history).flaky] == [0.5, 0.5]


def test_a_job_that_was_red_anyway_costs_a_flake_nothing(history):
    history.add(red({A: "TimeoutError: no answer", B: "KeyError: 'b'"}), "a", 8, duration=HOUR)
    history.add(red({B: "KeyError: 'b'"}, passed=[A]), "a", 8, attempt=2, duration=HOUR)
    [test] = report(history).flaky
    assert (test.test, test.rate.count, test.hours, test.red_jobs) == (A, 1, 0, 0)


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        ((0, 3), (1, 0), "new"),
        ((1, 20), (5, 0), "worse"),
        ((1, 2), (2, 2), "steady"),
        ((5, 0), (1, 20), "better"),
        ((4, 0), (0, 12), "fixed"),
        ((1, 8), (0, 3), "quiet"),
        ((4, 0), (0, 0), "quiet"),
    ],
)
@pytest.mark.slow
def test_the_trend(history, before, now, status):
    for day, (flaked, passed) in ((1, before), (8, now)):
        if flaked:
            flakes(history, flaked, day)
        passes(history, passed, day + 1)
    assert [test.status for test in report(history).flaky] == [status]


def test_a_flake_of_three_weeks_ago_is_not_new(history):
    flakes(history, 1, day=-10)
    flakes(history, 1, day=8)
    assert report(history).flaky[0].status == "steady"


@pytest.mark.slow
def test_a_flaky_test_that_now_always_fails_is_not_fixed(history):
    flakes(history, 4, day=1)
    for number in range(12):
        history.add(red({TEST: "KeyError: 'weights'"}), f"bad{number}", 8 + number / 10)
    found = report(history)
    assert (found.flaky[0].status, found.broken[0].test) == ("quiet", TEST)


def test_a_closed_issue_means_fixed_until_it_flakes_again(history):
    cluster = history.cluster(flakes(history, 2, day=8))
    history.edit(cluster_edits.mark_fixed, cluster, at(9))
    assert report(history).flaky[0].status == "fixed"
    flakes(history, 1, day=10)
    assert report(history).flaky[0].status == "new"


def test_a_failure_excused_by_history_is_not_in_the_rate(history):
    flakes(history, 2, day=8)
    assert history.verdict(history.add(red(), "c", 9, pr=1)) == ("flaky", "history")
    [test] = report(history).flaky
    assert (test.rate.count, test.rate.total, test.excused) == (2, 5, 1)


def test_without_named_passes_the_rate_is_of_jobs(history):
    history.flake("a", 8)
    passes(history, 2, day=9, tests=())
    passes(history, 3, day=9, tests=(), name="lint")
    [test] = report(history).flaky
    assert (test.rate_of, test.rate.count, test.rate.total) == ("jobs", 1, 4)


def test_a_job_that_flakes_outside_any_test(history):
    history.flake("a", 8, died("ValueError: bad shard"), name="export")
    [test] = report(history).flaky
    assert (test.test, test.jobs, test.rate.total, test.rate_of) == (None, ["export"], 2, "jobs")


@pytest.mark.slow
def test_a_pass_in_junit_counts_for_a_failure_in_a_log(history):
    flakes(history, 1, day=8)
    junit = '<testsuite><testcase classname="tests.test_io" name="test_load"/></testsuite>'
    history.add(green(), "b", 9, artifacts=[document(junit, "junit.xml")])
    [test] = report(history).flaky
    assert (test.rate.total, test.rate_of) == (3, "runs")
