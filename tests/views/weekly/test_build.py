"""The report's totals, and the weeks and days that it covers."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.past import REPO, at, died, green, red
from tests.support import github_log, pytest_run, step
from tests.views.weekly.weeks import HOUR, NETWORK, flakes, passes, report
from triage.history.refresh import refresh_verdicts
from triage.views.weekly.build import weekly_report

CANCELLED = github_log(["##[error]The operation was canceled."])


def test_a_fortnight_with_known_answers(past):
    passes(past, 2, day=1)
    past.add(died(NETWORK), "a", 2, pr=1, duration=HOUR / 4)
    flakes(past, 2, day=8, pr=2, duration=HOUR)
    past.add(died(NETWORK), "b", 9, pr=2, duration=HOUR / 2)
    past.add(died(), "c", 9, pr=3, name="gpu")
    past.add(red({"t.py::test_a": "KeyError: 'a'"}), "d", 10, pr=4, duration=9 * HOUR)
    wrong = past.add(red({"t.py::test_b": "OSError: mount is gone"}), "e", 11, duration=2 * HOUR)
    past.correct(wrong, "infra", 12)
    past.add(CANCELLED, "f", 12, pr=5, conclusion="cancelled")
    past.add(green(), "g", 13, pr=6)
    past.add(died(), "other", 9, repo="acme/other", duration=HOUR)

    found = report(past)
    week, before = found.week, found.previous
    assert (week.jobs, week.red_jobs) == (10, 7)
    assert week.verdicts == {"real": 1, "unknown": 1, "infra": 3, "flaky": 2}
    assert (week.flaky_hours, week.infra_hours, week.untimed_jobs) == (2, 2.5, 1)
    assert (week.prs_held_up, week.prs) == (2, 5)
    assert (week.corrected, week.error_rate.count, week.error_rate.total) == (1, 2, 7)
    assert (before.jobs, before.red_jobs, before.infra_hours, before.prs_held_up) == (3, 1, 0.25, 1)
    assert [day.jobs for day in found.days] == [0, 2, 1, 0, 0, 0, 0, 0, 4, 2, 1, 1, 1, 1]
    causes = {e.cause: (e.jobs, e.previous_jobs, e.hours, e.prs_held_up) for e in found.infra}
    assert (causes["network"], causes["oom"]) == ((1, 1, 0.5, 1), (1, 0, 0, 1))
    assert sum(each.jobs for each in found.infra) == 3
    assert NETWORK in [each.example.line for each in found.infra]


def test_a_week_has_its_start_and_not_its_end(history):
    for day in (0, 7, 14):
        history.add(green(), f"sha{day}", day)
    found = weekly_report(history, REPO, at(14) + timedelta(minutes=1))
    assert (found.previous.jobs, found.week.jobs) == (1, 1)


def test_days_follow_the_zone_through_a_clock_change(history):
    zone = ZoneInfo("America/New_York")
    history.add(green(), "late", 8 + 3 / 24)
    found = weekly_report(history, REPO, datetime(2026, 3, 9, tzinfo=zone), zone)
    assert found.week.end.astimezone(UTC) - found.week.start == timedelta(days=7, hours=-1)
    assert len(found.days) == 14
    assert [day.date for day in found.days if day.jobs] == [date(2026, 3, 8)]


def test_a_correction_that_agrees_with_a_retry_is_no_error(history):
    history.correct(flakes(history, 1, day=8), "flaky", 9)
    assert report(history).week.error_rate.count == 0


def test_building_a_report_does_not_write(history):
    history.add(red(), "later", 9, pr=1)
    flakes(history, 2, day=8)
    weekly_report(history, REPO, at(14))
    refreshed = []
    refresh_verdicts(history, REPO, refreshed.append)
    assert refreshed


def test_a_gate_job_is_not_counted(history):
    history.add(died(), "a", 8, duration=HOUR)
    missing = "##[error]Unable to download artifact(s): Artifact not found for name: model"
    gate = history.add(github_log([missing]), "a", 8, name="benchmark", duration=HOUR)
    assert history.job(gate).is_downstream
    week = report(history).week
    assert (week.red_jobs, week.infra_hours) == (1, 1)


def test_a_swallowed_failure_holds_nobody_up(history):
    log = github_log(step("pytest || true", pytest_run({"t.py::test_a": NETWORK})))
    history.add(log, "a", 8, pr=1, duration=HOUR, conclusion="success")
    week = report(history).week
    assert (week.verdicts["infra"], week.infra_hours, week.prs_held_up) == (1, 0, 0)


def test_an_empty_fortnight(past):
    past.add(red(), "long ago", -100)
    found = report(past)
    assert (found.week.jobs, found.week.error_rate.share) == (0, None)
    assert found.flaky == found.broken == found.infra == found.runners == found.unstarted == []
