from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest

from tests.past import REPO, at, died, green, red
from tests.views.weekly.weeks import HOUR, NETWORK, flakes, report
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.store import repositories, runs
from triage.views.weekly.build import weekly_report


def commits(history, results, **facts):
    """Record a commit for each day, with that log."""
    return [history.add(log, f"day-{day}", day, **facts) for day, log in results.items()]


def test_green_time_and_repairs(past):
    commits(past, {1: green(), 8: red(), 8.25: red(), 8.5: green(), 10: red(), 11: green()})
    commits(past, {12: red(), 12.25: green()})
    found = report(past)
    branch = found.week.branch
    assert (branch.green_share, branch.red_hours, branch.red_since) == (0.75, 42, None)
    assert (branch.turned_red, branch.repairs) == (3, 3)
    assert (branch.median_repair_hours, branch.longest_repair_hours) == (12, 24)
    assert found.previous.branch.green_share == 1


def test_a_repair_counts_whole_in_the_week_in_which_it_ends(history):
    commits(history, {-1: green(), 5: red(), 8: green()})
    found = report(history)
    before, now = found.previous.branch, found.week.branch
    assert (before.turned_red, before.repairs, before.red_since.day) == (1, 0, 6)
    assert (now.turned_red, now.median_repair_hours, round(now.red_hours)) == (0, 72, 24)


def test_time_before_the_first_result_is_not_green(history):
    commits(history, {12: green(), 13: red()})
    found = report(history)
    assert found.week.branch.green_share == pytest.approx(0.5, abs=0.001)
    assert (found.week.branch.repairs, found.previous.branch.green_share) == (0, None)


def test_flakes_infra_and_other_branches_do_not_turn_it_red(history):
    flakes(history, 1, day=8)
    commits(history, {9: died(NETWORK)})
    for day, facts in enumerate([{"pr": 1}, {"branch": "rel-1"}, {"from_fork": True}], 10):
        commits(history, {day: red({"t.py::test_b": "KeyError: 'b'"})}, **facts)
    assert report(history).week.branch.green_share == 1


def test_an_outage_repairs_nothing(history):
    commits(history, {7: red(), 8: died(NETWORK)})
    assert report(history).week.branch.green_share == 0


def test_it_is_red_until_every_job_passes(history):
    commits(history, {8: red(), 9: green(), 10: green()}, name="cpu")
    commits(history, {8: green(), 9: red(), 10: green()}, name="gpu")
    branch = report(history).week.branch
    assert (branch.turned_red, branch.median_repair_hours) == (1, 48)


def test_running_an_old_commit_again_does_not_turn_it_red(history):
    commits(history, {8: red(), 9: green()})
    history.add(red(), "day-8", 10, attempt=2)
    assert report(history).week.branch.red_hours == 24


@pytest.mark.parametrize(("later_runs", "is_red"), [(4, True), (5, False)])
def test_a_removed_job_ends_the_red_time_but_is_no_repair(history, later_runs, is_red):
    commits(history, {8: red()}, name="old")
    commits(history, dict.fromkeys(range(9, 9 + later_runs), green()))
    branch = report(history).week.branch
    assert (bool(branch.red_since), branch.red_hours > 24, branch.repairs) == (is_red, is_red, 0)


def test_a_job_that_is_allowed_to_fail_is_not_red_until_it_fails_its_run(past):
    for day, conclusion in {7: "success", 8: "success", 13: "failure"}.items():
        [job_id], time = commits(past, {day: red()}), at(day)
        run = WorkflowRun(day, 1, "", "", "push", "", "main", None, time, time, conclusion, "")
        job = WorkflowJob(day, day, 1, "tests", "failure", time, time, None, (), None)
        with past.writing() as connection:
            repo = repositories.lock(connection, REPO)
            runs.upsert_run(connection, repo, run)
            runs.upsert_job(connection, repo, replace(job, job_id=job_id))
    assert round(report(past).week.branch.red_hours) == 24


def test_a_clock_change_is_not_red_time(history):
    commits(history, {1: red(), 26: red()})
    branch = weekly_report(history, REPO, at(30), ZoneInfo("Europe/Paris")).week.branch
    assert (branch.green_share, branch.red_hours) == (0, 167)


def test_the_trend_has_eight_weeks_and_ends_with_this_one(past):
    commits(past, {-50: red(), -38.5: green()})
    flakes(past, 1, day=-30, duration=2 * HOUR)
    flakes(past, 2, day=8, duration=HOUR)
    found = report(past)
    assert [week.end for week in found.trend] == [at(day) for day in range(-35, 15, 7)]
    assert [week.jobs for week in found.trend] == [1, 2, 0, 0, 0, 0, 0, 4]
    assert [week.lost_hours for week in found.trend] == [0, 2, 0, 0, 0, 0, 0, 2]
    assert found.trend[0].branch.green_share == pytest.approx(0.5, abs=0.001)
    assert found.trend[2].branch.green_share is None
    assert found.trend[-1].red_jobs == found.week.red_jobs == 2
