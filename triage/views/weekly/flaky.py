"""The report's flaky tests, with their cost, rate and trend."""

from typing import Any

import pandas as pd

from triage.environment.matrix import platforms
from triage.store import weekly
from triage.views.weekly.data import EARLIER, THIS_WEEK, ReportData, microseconds, rows
from triage.views.weekly.per_test import PerTestResults
from triage.views.weekly.rates import SIGNIFICANCE_LEVEL, p_value_of_excess, rate
from triage.views.weekly.report import FlakeTrend, FlakyTest, Rate


def flaky_tests(data: ReportData, results: PerTestResults) -> list[FlakyTest]:
    """Return the tests that flaked this week or the week before, the costliest first."""
    flakes = results.failures[results.failures["is_flake"]]
    # Keep one flake per test and job: a proven one, if there is one.
    flakes = flakes.sort_values("proves_flake", ascending=False, kind="stable")
    flakes = flakes.drop_duplicates(["job_id", "test_id"]).sort_values("job_order")
    flakes = flakes.join(data.jobs[["time", "labels"]], on="job_id")
    flaked_before = set(flakes.loc[flakes["week"] != THIS_WEEK, "test_id"])
    recent = flakes[flakes["week"] != EARLIER]
    costs = {each.Index: each for each in rows(_costs_this_week(recent))}
    jobs_and_labels = _distinct_by_test(recent, ["name", "labels"])
    clusters = _distinct_by_test(recent.dropna(subset="cluster"), ["cluster"])
    fix_times = weekly.cluster_fix_times(data.connection, data.repo, data.period.end)

    tests = []
    for last in rows(recent.drop_duplicates("test_id", keep="last")):
        test_id, cost = last.test_id, costs[last.test_id]
        now, before = results.flake_rates(test_id)
        its_clusters = [cluster for (cluster,) in clusters.get(test_id, ())]
        example, owners = data.example_and_owners(last.job_id, last.position, its_clusters)
        if last.cluster in fix_times and microseconds(fix_times[last.cluster]) > last.time:
            trend: FlakeTrend = "fixed"
        else:
            failures = results.failures_this_week(test_id)
            trend = _trend(now, before, cost.excused, failures, test_id in flaked_before)
        test = FlakyTest(
            results.ids.names[test_id],
            trend,
            hours=round(cost.hours, 4),
            red_jobs=cost.red_jobs,
            prs_held_up=cost.prs,
            rate=now,
            previous_rate=before,
            rate_of="jobs" if results.has_inferred_runs(test_id) else "runs",
            excused=cost.excused,
            jobs=sorted({name for name, _ in jobs_and_labels[test_id]}),
            platforms=platforms(jobs_and_labels[test_id]),
            owners=owners,
            example=example,
            days=results.days(test_id),
        )
        tests.append(test)
    return sorted(tests, key=_rank)


def _costs_this_week(flakes: pd.DataFrame) -> pd.DataFrame:
    """Return a row per test. If only flakes failed a job, its hours are split between them."""
    this_week = flakes["week"] == THIS_WEEK
    failed_job = this_week & flakes["lost"] & (flakes["job_verdict"] == "flaky")
    flakes_in_job = flakes.groupby("job_id")["test_id"].transform("size")
    costs = pd.DataFrame({"red_jobs": failed_job, "excused": this_week & ~flakes["proves_flake"]})
    costs["hours"] = (flakes["hours"] / flakes_in_job).where(failed_job)
    costs["prs"] = flakes["pr"].where(failed_job)
    totals = {"hours": "sum", "red_jobs": "sum", "prs": "nunique", "excused": "sum"}
    return costs.groupby(flakes["test_id"]).agg(totals)


def _distinct_by_test(flakes: pd.DataFrame, columns: list[str]) -> dict[int, list[Any]]:
    """Return each test's distinct tuples of these columns, the latest first."""
    by_test: dict[int, list[Any]] = {}
    distinct = flakes[["test_id", *columns]].iloc[::-1].drop_duplicates()
    for test_id, *values in distinct.itertuples(index=False, name=None):
        by_test.setdefault(test_id, []).append(tuple(values))
    return by_test


def _trend(now: Rate, before: Rate, excused: int, failures: int, flaked_before: bool) -> FlakeTrend:
    # All of this week's failures count here: a test that now always fails has not recovered.
    has_fallen = p_value_of_excess(before, rate(failures, now.total)) < SIGNIFICANCE_LEVEL
    if not now.count and not excused:
        return "fixed" if has_fallen else "quiet"
    if not flaked_before:
        return "new"
    if p_value_of_excess(now, before) < SIGNIFICANCE_LEVEL:
        return "worse"
    return "better" if has_fallen else "steady"


def _rank(test: FlakyTest) -> tuple[object, ...]:
    flakes = test.rate.count + test.excused
    # A single flake says little about next week, so it ranks below repeated ones whatever it cost.
    tier = (test.status == "fixed", -min(flakes, 2))
    cost = (-test.hours, -test.prs_held_up, -test.red_jobs, -flakes, -test.previous_rate.count)
    return *tier, *cost, test.test or "", test.jobs
