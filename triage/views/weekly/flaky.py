"""Flaky tests, the costliest first."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import pandas as pd

from triage.environment.platforms import platforms
from triage.views.weekly.details import Details
from triage.views.weekly.frames import rows
from triage.views.weekly.grid import Grid
from triage.views.weekly.period import EARLIER, THIS_WEEK, microseconds
from triage.views.weekly.rates import SIGNIFICANT, chance_of_excess, rate
from triage.views.weekly.report import FlakyTest, Rate, Status
from triage.views.weekly.subjects import Subjects


def flaky_tests(
    jobs: pd.DataFrame,
    failures: pd.DataFrame,
    subjects: Subjects,
    grid: Grid,
    details: Details,
    fixed_at: dict[str, datetime],
) -> list[FlakyTest]:
    """Those that flaked in either week. A model's guess puts no test on the list."""
    flakes = failures[(failures["verdict"] == "flaky") & (failures["basis"] != "model")]
    flakes = flakes.sort_values("proves_flake", ascending=False, kind="stable")
    flakes = flakes.drop_duplicates(["job_id", "subject"]).sort_values("order")
    flakes = flakes.join(jobs[["time", "labels"]], on="job_id")
    known_before = set(flakes.loc[flakes["week"] != THIS_WEEK, "subject"])
    recent = flakes[flakes["week"] != EARLIER]
    costs = {each.Index: each for each in rows(_costs(recent))}
    places = _grouped(recent, ["name", "labels"])
    clusters = _grouped(recent.dropna(subset="cluster"), ["cluster"])

    found = []
    for last in rows(recent.drop_duplicates("subject", keep="last")):
        subject, cost = last.subject, costs[last.subject]
        now, before = grid.rates(subject)
        others = [cluster for (cluster,) in clusters.get(subject, ())]
        example, owners = details.of(last.job_id, last.position, others)
        is_closed = last.cluster in fixed_at and microseconds(fixed_at[last.cluster]) > last.time
        failed = grid.failures_this_week(subject)
        status = _status(now, before, cost.excused, failed, subject in known_before)
        found.append(
            FlakyTest(
                subjects.names[subject],
                "fixed" if is_closed else status,
                hours=round(cost.hours, 4),
                red_jobs=cost.red_jobs,
                prs_held_up=cost.prs,
                rate=now,
                previous_rate=before,
                rate_of="jobs" if grid.counts_jobs(subject) else "runs",
                excused=cost.excused,
                jobs=sorted({name for name, _ in places[subject]}),
                platforms=platforms(places[subject]),
                owners=owners,
                example=example,
                days=grid.cells(subject),
            )
        )
    return sorted(found, key=_rank)


def _costs(flakes: pd.DataFrame) -> pd.DataFrame:
    """This week's. A job that flakes alone turned red is shared out between them."""
    this_week = flakes["week"] == THIS_WEEK
    red = this_week & flakes["lost"] & (flakes["job_verdict"] == "flaky")
    sharers = flakes.groupby("job_id")["subject"].transform("size")
    each = flakes.assign(
        hours=(flakes["hours"] / sharers).where(red),
        pr=flakes["pr"].where(red),
        red=red,
        excused=this_week & ~flakes["proves_flake"],
    )
    return each.groupby("subject").agg(
        hours=("hours", "sum"),
        red_jobs=("red", "sum"),
        prs=("pr", "nunique"),
        excused=("excused", "sum"),
    )


def _grouped(flakes: pd.DataFrame, columns: list[str]) -> dict[int, list[Any]]:
    """The distinct values of each subject, the latest first."""
    grouped: dict[int, list[Any]] = {}
    distinct = flakes[["subject", *columns]].iloc[::-1].drop_duplicates()
    for subject, *values in distinct.itertuples(index=False, name=None):
        grouped.setdefault(subject, []).append(tuple(values))
    return grouped


def _status(now: Rate, before: Rate, excused: int, failed: int, was_known: bool) -> Status:
    # A failure that no retry cleared proves no flake, but neither is it a sign of recovery.
    has_fallen = chance_of_excess(before, rate(failed, now.total)) < SIGNIFICANT
    if not now.count and not excused:
        return "fixed" if has_fallen else "quiet"
    if not was_known:
        return "new"
    if chance_of_excess(now, before) < SIGNIFICANT:
        return "worse"
    return "better" if has_fallen else "steady"


def _rank(test: FlakyTest) -> tuple[object, ...]:
    times = test.rate.count + test.excused
    # One flake says little about next week, however long its job was.
    tier = (test.status == "fixed", -min(times, 2))
    cost = (-test.hours, -test.prs_held_up, -test.red_jobs, -times, -test.previous_rate.count)
    return *tier, *cost, test.test or "", test.jobs
