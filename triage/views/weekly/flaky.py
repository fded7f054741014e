"""The report's flaky tests, with their cost, rate and trend."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from classifiers.evidence import Flake
from classifiers.flakes import counts_for_repository
from triage.environment.matrix import platforms
from triage.store import weekly
from triage.views.weekly.data import EARLIER, THIS_WEEK, ReportData, microseconds, rows
from triage.views.weekly.per_test import PerTestResults
from triage.views.weekly.rates import SIGNIFICANCE_LEVEL, p_value_of_excess, rate
from triage.views.weekly.report import FlakeEvidence, FlakeTrend, FlakyTest, Rate


def flaky_tests(data: ReportData, results: PerTestResults) -> list[FlakyTest]:
    """Return the tests that flaked this week or the week before, the costliest first."""
    flakes = results.failures[results.failures["is_flake"] | results.failures["is_intermittent"]]
    # Keep one flake per test and job: a proven one, if there is one.
    flakes = flakes.sort_values("proves_flake", ascending=False, kind="stable")
    flakes = flakes.drop_duplicates(["job_id", "test_id"]).sort_values("job_order")
    flakes = flakes.join(data.jobs["labels"], on="job_id")
    evidence, inside = _strongest_evidence(flakes), _flaky_for_repository(data, flakes)
    flaked_before = set(flakes.loc[flakes["week"] != THIS_WEEK, "test_id"])
    recent = flakes[flakes["week"] != EARLIER]
    costs = {each.Index: each for each in rows(_costs_this_week(recent, results))}
    jobs_and_labels = _distinct_by_test(recent, ["name", "labels"])
    clusters = _distinct_by_test(recent.dropna(subset="cluster"), ["cluster"])
    fix_times = weekly.cluster_fix_times(data.connection, data.repo, data.period.end)

    tests = {}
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
        tests[test_id] = FlakyTest(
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
            evidence=evidence[test_id],
            labelled=cost.labelled,
            intermittent=results.intermittent.of_test(test_id),
            only_outside=test_id not in inside,
        )
    return [test for group in sorted(_groups(tests, results), key=_rank) for test in group]


def _groups(tests: dict[int, FlakyTest], results: PerTestResults) -> list[list[FlakyTest]]:
    """Put together the intermittent tests that failed in the same runs, and leave others alone."""
    by_runs: dict[object, list[FlakyTest]] = defaultdict(list)
    for test_id, test in tests.items():
        is_intermittent = test.evidence == "intermittent"
        key = results.intermittent.failed_jobs(test_id) if is_intermittent else test_id
        by_runs[key].append(test)
    groups = [sorted(group, key=lambda test: test.test or "") for group in by_runs.values()]
    return [
        [replace(test, group=group[0].test) for test in group] if len(group) > 1 else group
        for group in groups
    ]


def _strongest_evidence(flakes: pd.DataFrame) -> dict[int, FlakeEvidence]:
    # A failure is excused by history only after earlier ones were proven.
    is_proven = flakes["is_flake"] & ~flakes["is_labelled"]
    evidence: dict[int, FlakeEvidence] = dict.fromkeys(flakes["test_id"].unique(), "intermittent")
    for test_id in flakes.loc[flakes["is_labelled"], "test_id"].unique():
        evidence[test_id] = "labelled"
    for test_id in flakes.loc[is_proven, "test_id"].unique():
        evidence[test_id] = "proven"
    return evidence


def _flaky_for_repository(data: ReportData, flakes: pd.DataFrame) -> set[int]:
    """Return the ids of the tests with a flake that counts for everyone."""
    merged = weekly.merged_pull_numbers(data.connection, data.repo)
    jobs = data.jobs.loc[flakes["job_id"].unique(), ["watched", "pr", "from_fork"]]
    # Only where a flake happened decides this, so its commit, time and author are left out.
    job_ids = [
        job.Index
        for job in rows(jobs)
        if counts_for_repository(
            Flake("", data.period.end, job.watched, job.pr, None, job.pr in merged, job.from_fork)
        )
    ]
    return set(flakes.loc[flakes["job_id"].isin(job_ids), "test_id"])


def _costs_this_week(flakes: pd.DataFrame, results: PerTestResults) -> pd.DataFrame:
    """Return a row per test. If only flakes failed a job, its hours are split between them."""
    this_week = flakes["week"] == THIS_WEEK
    by_flakes = flakes["lost"] & (flakes["job_verdict"] == "flaky")
    failed_job = this_week & (by_flakes | flakes["job_id"].isin(results.intermittent_jobs.index))
    is_excused = this_week & flakes["is_flake"] & ~flakes["proves_flake"]
    flakes_in_job = flakes.groupby("job_id")["test_id"].transform("size")
    costs = pd.DataFrame({"red_jobs": failed_job, "excused": is_excused})
    costs["labelled"] = this_week & flakes["is_labelled"]
    costs["hours"] = (flakes["hours"] / flakes_in_job).where(failed_job)
    costs["prs"] = flakes["pr"].where(failed_job)
    totals = dict.fromkeys(["hours", "red_jobs", "excused", "labelled"], "sum") | {"prs": "nunique"}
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


def _rank(group: list[FlakyTest]) -> tuple[object, ...]:
    test, hours = group[0], sum(each.hours for each in group)
    flakes = test.flakes
    # An intermittent test has come back before, even if it failed only once this week.
    repeats = 2 if flakes and test.intermittent else min(flakes, 2)
    # A single flake says little about next week, so it ranks below repeated ones whatever it cost.
    tier = (test.status == "fixed", test.only_outside, -repeats)
    cost = (-hours, -test.prs_held_up, -test.red_jobs, -flakes, -test.previous_rate.count)
    return *tier, *cost, test.test or "", test.jobs
