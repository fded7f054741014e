"""A flake's issue says where its failures gather, but only if chance does not explain that."""

from tests.past import at, green, red
from triage.core.settings import IssueSettings
from triage.history.cache import HistoryCache
from triage.render.github.issue import render_issue
from triage.store import repositories
from triage.views.issues.flaky_and_infra import flaky_problems
from triage.views.issues.plan import DetailsLookup, PlannedIssue
from triage.views.issues.recent import RecentHistory

TEST = "tests/test_io.py::test_race"
LEGS = "test (linux)", "test (macos)", "test (windows)"


def issue_body(past, fails_in, legs=LEGS, runner=lambda day: None, others_run=TEST, days=8):
    """Run each leg daily, with a flake in the leg that `fails_in` returns for the day."""
    for day in range(days):
        for leg in legs:
            job = {"name": leg, "runner": runner(day)}
            if leg == fails_in(day):
                past.flake(f"c{day}", day, red({TEST: "KeyError: 'a'"}), **job)
            else:
                past.add(green([others_run]), f"c{day}", day, **job)
    with past.reading() as connection:
        history = HistoryCache(connection, repositories.find(connection, None)[0])
        [problem] = flaky_problems(RecentHistory(history, at(days)), IssueSettings())
        planned = PlannedIssue(None, [DetailsLookup(history, "").of(problem)], problem.tags)
        return render_issue(planned, "https://github.com/a/b", mention_owners=True).body


def test_failures_on_one_leg(past):
    body = issue_body(past, lambda day: "test (windows)")
    assert "leg `test (windows)`, where 8 of 15 jobs failed, against 0 of 16 on the others" in body
    assert f"`triage diagnose {TEST} --log job.log`" in body


def test_failures_on_one_runner(past):
    def runner(day):
        return "gpu-b" if day % 4 == 0 else "gpu-a"

    body = issue_body(past, lambda day: day % 4 == 0 and "test", ["test"], runner, days=29)
    assert "the runner `gpu-b`, where 8 of 15 jobs failed, against 0 of 21 on the others" in body


def test_failures_spread_over_the_legs_of_the_only_runner(past):
    assert "Mostly on" not in issue_body(past, lambda day: LEGS[day % 3], runner=lambda _: "gpu-a")


def test_too_few_failures(past):
    assert "Mostly on" not in issue_body(past, lambda day: LEGS[0], days=3)


def test_shards_that_do_not_run_the_test_are_no_comparison(past):
    assert "Mostly on" not in issue_body(past, lambda day: LEGS[0], others_run="a.py::test_other")
