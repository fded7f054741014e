"""The weekly report of one repository."""

from __future__ import annotations

from datetime import UTC, datetime, tzinfo
from functools import partial

from sqlalchemy import Connection, select

from triage.core.context import Repository
from triage.history.refresh import refresh_verdicts
from triage.store import schema, test_sets
from triage.store.database import Database
from triage.views.weekly.broken import broken_tests
from triage.views.weekly.details import Details
from triage.views.weekly.flaky import flaky_tests
from triage.views.weekly.frames import load
from triage.views.weekly.grid import Grid
from triage.views.weekly.infra import infra_causes, unstarted_runs
from triage.views.weekly.period import THIS_WEEK, WEEK_BEFORE, Period
from triage.views.weekly.report import Report
from triage.views.weekly.runners import runners
from triage.views.weekly.streaks import Streaks
from triage.views.weekly.subjects import Subjects
from triage.views.weekly.totals import day_totals, week_totals


def weekly_report(
    database: Database,
    repo: str,
    until: datetime,
    zone: tzinfo = UTC,
    codeowners: str | None = None,
) -> Report:
    """The seven days before `until`. `codeowners` stands in for the text that the App stored."""
    period = Period(until, zone)
    [found] = refresh_verdicts(database, repo)
    with database.reading() as connection:
        return _report(connection, found, period, Details(connection, found, codeowners))


def _report(connection: Connection, repo: Repository, period: Period, details: Details) -> Report:
    frames = load(connection, repo, period)
    jobs, failures = frames.jobs, frames.failures[~frames.failures["fall_out"]]
    subjects = Subjects(failures)
    failures = failures.assign(subject=subjects.of_failures(failures))
    grid = Grid(jobs, failures, subjects, period, partial(test_sets.load, connection, repo))
    streaks = Streaks(connection, repo, subjects, period.end)
    fixed_at = _declared_fixed(connection, repo, period.end)
    return Report(
        repo.name,
        str(period.zone),
        week=week_totals(frames, THIS_WEEK, period.start, period.end),
        previous=week_totals(frames, WEEK_BEFORE, period.previous_start, period.start),
        days=day_totals(frames, period),
        flaky=flaky_tests(jobs, failures, subjects, grid, details, fixed_at),
        broken=broken_tests(jobs, failures, subjects, grid, details, streaks, repo, period),
        infra=infra_causes(frames, details),
        runners=runners(frames),
        unstarted=unstarted_runs(frames, period),
    )


def _declared_fixed(
    connection: Connection, repo: Repository, until: datetime
) -> dict[str, datetime]:
    cluster = schema.clusters.c
    query = select(cluster.id, cluster.fixed_at).where(
        cluster.repo_id == repo.id, cluster.fixed_at < until
    )
    return {row.id: row.fixed_at for row in connection.execute(query)}
