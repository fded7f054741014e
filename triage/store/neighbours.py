"""The few other jobs and failures that bear on a verdict. Every query is bounded by an index."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, func, select

from triage.core.context import JobContext, Repository
from triage.store.schema import failures, jobs, merged_pulls

MAX_RESULTS = 10
_MAX_FLAKES, _MAX_PEERS = 300, 100
# Ties are broken by facts and never by id, so that the order of arrival does not matter.
_OLDEST_FIRST = (jobs.c.time, jobs.c.attempt, jobs.c.run)
_NEWEST_FIRST = tuple(column.desc() for column in _OLDEST_FIRST)


class Neighbours:
    def __init__(self, connection: Connection, repo: Repository) -> None:
        self._connection = connection
        self._repo = repo

    def on_commit(self, leg: str, sha: str) -> list[int]:
        """The job's attempts and runs on one commit."""
        # Sorted here: with ORDER BY, SQLite may walk the whole repository by time instead.
        query = self._ids(leg, jobs.c.sha == sha).add_columns(*_OLDEST_FIRST)
        rows = sorted(self._connection.execute(query), key=lambda row: tuple(row[1:]))
        return [row.id for row in rows[-_MAX_PEERS:]]

    def on_branch(
        self,
        leg: str,
        branch: str,
        until: datetime | None = None,
        with_prs: bool = False,
        with_void: bool = False,
    ) -> list[int]:
        """The job's last results on a branch, the latest first."""
        # A fork may call its branch `main` too. The sum keeps the planner off the index of PRs.
        ours = ~jobs.c.from_fork if with_prs else (jobs.c.pr + 0).is_(None)
        query = self._ids(leg, jobs.c.branch == branch, ours)
        query = query if with_void else query.where(jobs.c.state != "void")
        query = query.where(jobs.c.time <= until) if until else query
        return list(self._connection.scalars(query.order_by(*_NEWEST_FIRST).limit(MAX_RESULTS)))

    def beside_on_pr(self, job_id: int, context: JobContext) -> list[int]:
        """The job's result on this PR just before this one, and just after."""
        query = self._ids(context.leg, jobs.c.pr == context.pr).order_by(*_OLDEST_FIRST)
        every = list(self._connection.scalars(query))
        at = every.index(job_id)
        return every[max(0, at - 1) : at] + every[at + 1 : at + 2]

    def first_built_on(self, leg: str, sha: str) -> datetime | None:
        query = self._ids(leg, jobs.c.base_sha == sha).with_only_columns(jobs.c.time)
        return min(self._connection.scalars(query), default=None)

    def latest_time(self, but: int) -> datetime | None:
        query = select(jobs.c.time).where(jobs.c.repo_id == self._repo.id, jobs.c.id != but)
        return self._connection.scalar(query.order_by(jobs.c.time.desc()).limit(1))  # type: ignore[no-any-return]

    def flakes(self, subject: str, since: datetime, until: datetime) -> list[Row[Any]]:
        """Failures of a test that are known to have passed when run again."""
        is_merged = (merged_pulls.c.repo_id == jobs.c.repo_id) & (
            merged_pulls.c.number == jobs.c.pr
        )
        query = (
            select(
                failures.c.test, failures.c.time, failures.c.signature_id, jobs.c.sha, jobs.c.branch
            )
            .add_columns(jobs.c.pr, jobs.c.author, jobs.c.from_fork, merged_pulls.c.number)
            .select_from(failures)
            .join(jobs, jobs.c.id == failures.c.job_id)
            .outerjoin(merged_pulls, is_merged)
            .where(*self._of_subject(subject, True), failures.c.time.between(since, until))
            .order_by(failures.c.time.desc())
            .limit(_MAX_FLAKES)
        )
        return list(self._connection.execute(query))

    def pulls_failing_like(self, run: str, since: datetime) -> set[int]:
        """The pull requests that have had one of the real failures of this run."""
        joined = failures.join(jobs, jobs.c.id == failures.c.job_id)
        own = select(failures.c.signature_id).select_from(joined).correlate(None)
        own = own.where(jobs.c.repo_id == self._repo.id, jobs.c.run == run)
        alike = failures.c.signature_id.in_(own.where(failures.c.verdict == "real"))
        query = select(jobs.c.pr).select_from(joined).where(alike, jobs.c.time >= since)
        return set(self._connection.scalars(query.distinct()))

    def legs_failing_on_default_branch(
        self, subject: str, until: datetime, often: int
    ) -> list[str]:
        latest = (
            select(jobs.c.leg)
            .select_from(failures)
            .join(jobs, jobs.c.id == failures.c.job_id)
            .where(*self._of_subject(subject, False), failures.c.time <= until)
            .where(jobs.c.branch == self._repo.default_branch, jobs.c.pr.is_(None))
            .order_by(failures.c.time.desc())
            .limit(_MAX_FLAKES)
            .subquery()
        )
        query = select(latest.c.leg).group_by(latest.c.leg).having(func.count() >= often)
        return list(self._connection.scalars(query))

    def _of_subject(self, subject: str, proves_flake: bool) -> list[ColumnElement[bool]]:
        ours = failures.c.repo_id == self._repo.id
        return [ours, failures.c.subject == subject, failures.c.proves_flake.in_([proves_flake])]

    def _ids(self, leg: str, *conditions: ColumnElement[bool]) -> Select[Any]:
        return select(jobs.c.id).where(
            jobs.c.repo_id == self._repo.id, jobs.c.leg == leg, *conditions
        )
