"""Build a repository's weekly report: its totals, and the sections that other modules compute."""

from __future__ import annotations

from datetime import UTC, datetime, tzinfo

import pandas as pd

from classifiers.verdict import WORST_FIRST
from triage.store import installed, repositories
from triage.store.database import Database
from triage.views.weekly.broken import broken_tests
from triage.views.weekly.data import THIS_WEEK, WEEK_BEFORE, ReportData, ReportPeriod, total_hours
from triage.views.weekly.fixed import fixed_breaks
from triage.views.weekly.flaky import flaky_tests
from triage.views.weekly.green_time import GreenTime
from triage.views.weekly.infra import infra_causes, runner_health, unstarted_jobs
from triage.views.weekly.per_test import PerTestResults
from triage.views.weekly.quarantine import review_quarantine
from triage.views.weekly.rates import rate
from triage.views.weekly.report import DayTotals, TrendWeek, WeeklyReport, WeekTotals


def weekly_report(
    database: Database,
    repo_name: str,
    until: datetime,
    zone: tzinfo = UTC,
    codeowners: str | None = None,
    quarantine: str | None = None,
) -> WeeklyReport:
    """Return the report on the seven days before `until`. Call `refresh_verdicts` first.

    `codeowners` and `quarantine` are the texts of those files. The defaults are the App's copies.
    """
    period = ReportPeriod(until, zone)
    with database.reading() as connection:
        [repo] = repositories.find(connection, repo_name)
        if codeowners is None:
            codeowners = installed.codeowners(connection, repo)
        if quarantine is None:
            quarantine = installed.quarantine(connection, repo)
        data = ReportData(connection, repo, period, codeowners)
        results = PerTestResults(data)
        trend = _trend(data)
        return WeeklyReport(
            repo.name,
            str(zone),
            week=_week_totals(data, results, THIS_WEEK, trend[-1]),
            previous=_week_totals(data, results, WEEK_BEFORE, trend[-2]),
            days=_day_totals(data),
            flaky=flaky_tests(data, results),
            broken=broken_tests(data, results),
            infra=infra_causes(data),
            runners=runner_health(data),
            unstarted=unstarted_jobs(data),
            default_branch=repo.default_branch,
            fixed=fixed_breaks(data, results),
            trend=trend,
            quarantine=review_quarantine(data, quarantine),
        )


def _trend(data: ReportData) -> list[TrendWeek]:
    period, trend = data.period, []
    green_time = GreenTime(data.connection, data.repo, period.weeks[-1][0], period.end)
    for (start, end), jobs in zip(period.weeks, data.jobs_of_trend(), strict=True):
        red, lost = int((~jobs["green"]).sum()), total_hours(jobs[jobs["lost"]])
        trend.append(TrendWeek(start, end, len(jobs), red, lost, green_time.between(start, end)))
    return trend[::-1]


def _week_totals(
    data: ReportData, results: PerTestResults, week: int, of_trend: TrendWeek
) -> WeekTotals:
    jobs = data.jobs[data.jobs["week"] == week]
    red, lost = jobs[~jobs["green"]], jobs[jobs["lost"]]
    corrected = red.index.isin(_corrected_job_ids(data.failures))
    intermittent = results.intermittent_jobs[results.intermittent_jobs["week"] == week]
    return WeekTotals(
        of_trend.start,
        of_trend.end,
        jobs=len(jobs),
        red_jobs=len(red),
        verdicts=_red_jobs_by_verdict(jobs),
        flaky_hours=total_hours(lost[lost["verdict"] == "flaky"]),
        infra_hours=total_hours(lost[lost["verdict"] == "infra"]),
        untimed_jobs=int(lost["hours"].isna().sum()),
        prs=jobs["pr"].nunique(),
        prs_held_up=lost["pr"].nunique(),
        corrected=int(corrected.sum()),
        error_rate=rate(((red["verdict"] == "unknown") | corrected).sum(), len(red)),
        intermittent_jobs=len(intermittent),
        intermittent_hours=total_hours(intermittent),
        branch=of_trend.branch,
    )


def _day_totals(data: ReportData) -> list[DayTotals]:
    days = []
    for index, start in enumerate(data.period.day_starts):
        jobs = data.jobs[data.jobs["day"] == index]
        date = data.period.local_time(start).date()
        this_week = index >= data.period.first_day_of_week
        days.append(DayTotals(date, this_week, len(jobs), _red_jobs_by_verdict(jobs)))
    return days


def _red_jobs_by_verdict(jobs: pd.DataFrame) -> dict[str, int]:
    counts = jobs.loc[~jobs["green"], "verdict"].value_counts()
    return {verdict: int(counts.get(verdict, 0)) for verdict in WORST_FIRST}


def _corrected_job_ids(failures: pd.DataFrame) -> pd.Series[int]:
    """Return the jobs with a correction, unless it only confirms what a retry or a rule showed."""
    corrected = failures[failures["basis"] == "correction"]
    confirms_retry = (corrected["verdict"] == "flaky") & corrected["proves_flake"]
    confirms_rule = (corrected["verdict"] == "infra") & corrected["infra_cause"].notna()
    return corrected.loc[~(confirms_retry | confirms_rule), "job_id"]
