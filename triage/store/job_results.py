"""Queries for the results of whole jobs over time: those of one branch, or those of one leg.

A *leg* is one job of a workflow with one set of matrix values, across all runs.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

from triage.core.context import Repository
from triage.store.index_use import distinct_values, unindexed
from triage.store.jobs import JobState
from triage.store.related_jobs import IS_NOT_ON_PR
from triage.store.schema import commits, jobs

_NEWEST_FIRST = jobs.c.time.desc(), jobs.c.attempt.desc(), jobs.c.run.desc()
# A fork's branch may have the name of one of ours, such as `main`.
_IS_OURS = IS_NOT_ON_PR & ~jobs.c.from_fork
# The same, spelled so that the index `jobs_outside_pulls` is used, where a query names no leg.
_IS_OURS_IN_ANY_LEG = jobs.c.pr.is_(None) & ~jobs.c.from_fork
# A leg that runs only on the default branch is not read to its start in search of other runs.
_MAX_JOBS_SEARCHED = 1000


class JobRow(NamedTuple):
    """Each field is a column of `jobs`."""

    id: int
    leg: str
    workflow: str
    name: str
    sha: str
    branch: str
    pr: int | None
    from_fork: bool
    event: str | None
    run: str
    attempt: int
    time: datetime
    state: JobState
    verdict: str
    cause: str | None
    swallowed: bool
    test_set: str | None
    url: str | None

    @property
    def run_id(self) -> int | None:
        return github_run_id(self.run)

    @property
    def order(self) -> tuple[datetime, int, str]:
        return self.time, self.attempt, self.run


_ROWS = select(*jobs.c[JobRow._fields])


class BranchJobs:
    """Reads the jobs that ran for one branch, outside pull requests."""

    def __init__(self, connection: Connection, repo: Repository, branch: str) -> None:
        self._connection, self._repo, self._branch = connection, repo, branch
        self._on_branch = jobs.c.repo_id == repo.id, jobs.c.branch == branch, _IS_OURS
        self._in_any_leg = jobs.c.repo_id == repo.id, jobs.c.branch == branch, _IS_OURS_IN_ANY_LEG
        legs = distinct_values(jobs.c.leg, jobs.c.repo_id == repo.id)
        of_leg = select(jobs.c.time).where(*self._on_branch, jobs.c.leg == legs.c.value)
        last = of_leg.order_by(jobs.c.time.desc()).limit(1).scalar_subquery()
        rows = connection.execute(select(legs, last))
        self.last_run_of_leg: dict[str, datetime] = {leg: time for leg, time in rows if time}

    def newest_commits(self, limit: int) -> dict[str, datetime]:
        """Return when each of the latest commits was first tested, newest first.

        Running an old commit again does not make it a new one.
        """
        shas = distinct_values(jobs.c.sha, *self._in_any_leg)
        first = select(func.min(jobs.c.time)).where(*self._in_any_leg, jobs.c.sha == shas.c.value)
        time = first.scalar_subquery().label("time")
        query = select(shas, time).where(shas.c.value.is_not(None))
        rows = self._connection.execute(query.order_by(time.desc(), shas.c.value).limit(limit))
        return {row.value: row.time for row in rows}

    def on_commits(self, shas: Collection[str]) -> list[JobRow]:
        """Return every attempt of the jobs of these commits, oldest first."""
        rows = _rows(self._connection, _ROWS.where(*self._in_any_leg, jobs.c.sha.in_(shas)))
        return sorted(rows, key=lambda job: job.order)

    def of_leg(self, leg: str, limit: int) -> list[JobRow]:
        """Return the leg's latest jobs, newest first."""
        return on_branch(self._connection, self._repo, leg, self._branch, limit)

    def later_runs(self, job: JobRow, limit: int) -> int:
        """Count, up to `limit`, the runs of the job's workflow and event that came after it."""
        legs = [leg for leg, last in self.last_run_of_leg.items() if last > job.time]
        query = select(jobs.c.run).where(*self._on_branch, jobs.c.leg.in_(legs))
        query = query.where(jobs.c.time > job.time, unindexed(jobs.c.run) != job.run)
        query = query.where(jobs.c.workflow == job.workflow, jobs.c.event == job.event)
        query = query.where(jobs.c.state == "green").with_only_columns(unindexed(jobs.c.run))
        return len(self._connection.execute(query.distinct().limit(limit)).all())


def github_run_id(run: str) -> int | None:
    """Return the run as a number, if it can be one of GitHub's. `triage ingest` takes any text."""
    return int(run) if run.isascii() and run.isdigit() and len(run) < 19 else None


def on_branch(
    connection: Connection, repo: Repository, leg: str, branch: str, limit: int
) -> list[JobRow]:
    """Return the leg's latest jobs on a branch, newest first."""
    query = _ROWS.where(jobs.c.repo_id == repo.id, jobs.c.leg == leg, jobs.c.branch == branch)
    return _rows(connection, query.where(_IS_OURS).order_by(*_NEWEST_FIRST).limit(limit))


def off_default_branch(
    connection: Connection, repo: Repository, leg: str, limit: int
) -> list[JobRow]:
    """Return the leg's latest jobs on pull requests and other branches, newest first."""
    of_leg = jobs.c.repo_id == repo.id, jobs.c.leg == leg
    times = select(jobs.c.time).where(*of_leg).order_by(jobs.c.time.desc())
    query = _ROWS.where(*of_leg, ~(_IS_OURS & (jobs.c.branch == repo.default_branch)))
    if oldest := connection.scalar(times.offset(limit + _MAX_JOBS_SEARCHED).limit(1)):
        query = query.where(jobs.c.time >= oldest)
    return _rows(connection, query.order_by(*_NEWEST_FIRST).limit(limit))


def newest_job_time(connection: Connection, repo: Repository) -> datetime | None:
    query: Select[datetime] = select(func.max(jobs.c.time)).where(jobs.c.repo_id == repo.id)
    return connection.scalar(query)


def recent_branches(connection: Connection, repo: Repository, window: timedelta) -> list[str]:
    """Return the branches with jobs in that time before the repository's newest job."""
    of_repo = jobs.c.repo_id == repo.id
    if (newest := newest_job_time(connection, repo)) is None:
        return []
    query = select(unindexed(jobs.c.branch)).where(of_repo, jobs.c.time >= newest - window)
    return sorted(connection.scalars(query.where(_IS_OURS).distinct()))


def commit_titles(connection: Connection, repo: Repository, shas: list[str]) -> dict[str, str]:
    """Return the titles that are stored, which are those of the ranges in which a branch broke."""
    query = select(commits.c.sha, commits.c.title).where(commits.c.repo_id == repo.id)
    return {row.sha: row.title for row in connection.execute(query.where(commits.c.sha.in_(shas)))}


def _rows(connection: Connection, query: Select[Any]) -> list[JobRow]:
    return list(map(JobRow._make, connection.execute(query)))
