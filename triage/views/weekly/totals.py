"""The figures of a whole week, and of each day."""

from __future__ import annotations

from datetime import datetime

import pandas as pd

from classifiers.verdict import WORST_FIRST
from triage.views.weekly.frames import Frames
from triage.views.weekly.period import Period
from triage.views.weekly.rates import rate
from triage.views.weekly.report import Day, Week


def week_totals(frames: Frames, week: int, start: datetime, end: datetime) -> Week:
    jobs = frames.jobs[frames.jobs["week"] == week]
    red, lost = jobs[~jobs["green"]], jobs[jobs["lost"]]
    corrected = red.index.isin(_overruled(frames.failures))
    return Week(
        start,
        end,
        jobs=len(jobs),
        red_jobs=len(red),
        verdicts=_verdicts(jobs),
        flaky_hours=hours(lost[lost["verdict"] == "flaky"]),
        infra_hours=hours(lost[lost["verdict"] == "infra"]),
        untimed_jobs=int(lost["hours"].isna().sum()),
        prs=jobs["pr"].nunique(),
        prs_held_up=lost["pr"].nunique(),
        corrected=int(corrected.sum()),
        error_rate=rate(((red["verdict"] == "unknown") | corrected).sum(), len(red)),
    )


def day_totals(frames: Frames, period: Period) -> list[Day]:
    days = []
    for day, start in enumerate(period.day_starts):
        jobs = frames.jobs[frames.jobs["day"] == day]
        this_week = day >= period.first_day_of_week
        days.append(Day(period.local(start).date(), this_week, len(jobs), _verdicts(jobs)))
    return days


def hours(jobs: pd.DataFrame) -> float:
    return round(float(jobs["hours"].sum()), 4)


def _verdicts(jobs: pd.DataFrame) -> dict[str, int]:
    counts = jobs.loc[~jobs["green"], "verdict"].value_counts()
    return {verdict: int(counts.get(verdict, 0)) for verdict in WORST_FIRST}


def _overruled(failures: pd.DataFrame) -> pd.Series[int]:
    """The jobs with a correction, unless it only repeats what a retry or a rule had shown."""
    corrected = failures[failures["basis"] == "correction"]
    repeats = ((corrected["verdict"] == "flaky") & corrected["proves_flake"]) | (
        (corrected["verdict"] == "infra") & corrected["infra_cause"].notna()
    )
    return corrected.loc[~repeats, "job_id"]
