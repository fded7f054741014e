"""Queries that find a repository's jobs by commit, branch, pull request or run.

A *leg* is one job of a workflow with one set of matrix values, across all runs. A *void* job was
cancelled, or stopped by infra, before it tested anything.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, select

from triage.core.context import JobContext, Repository
from triage.store.schema import failures, jobs, signatures

MAX_JOBS_ON_BRANCH = 10
_MAX_JOBS_ON_COMMIT = 100
# Most failures began a job or two ago, so the first pages are small.
_PAGE_SIZES = (1, 4, 16, 64, *[256] * 20)
# Ties are not broken by id, so that the order in which jobs were recorded does not matter.
_OLDEST_FIRST = (jobs.c.time, jobs.c.attempt, jobs.c.run)
_NEWEST_FIRST = tuple(column.desc() for column in _OLDEST_FIRST)
# Adding zero stops the query planner from choosing the index by PR over the one by branch.
IS_NOT_ON_PR = (jobs.c.pr + 0).is_(None)


class JobSummary(NamedTuple):
    """The few columns that are needed to walk through many jobs."""

    id: int
    sha: str
    time: datetime
    state: str
    test_set: str | None


_SUMMARY_COLUMNS = [jobs.c[name] for name in JobSummary._fields]


def order_of(context: JobContext) -> tuple[datetime, int, str]:
    """Return the key that sorts a leg's jobs oldest first, as the queries here do."""
    return context.time, context.attempt, context.run


class RelatedJobs:
    """The queries for one repository. Those that return `list[int]` return job ids."""

    def __init__(self, connection: Connection, repo: Repository) -> None:
        self._connection, self._repo = connection, repo
        self._ids = select(jobs.c.id).where(jobs.c.repo_id == repo.id)

    def on_commit(self, leg: str, sha: str) -> list[int]:
        """Return the leg's latest attempts and runs on one commit, oldest first."""
        query = self._ids.where(jobs.c.leg == leg, jobs.c.sha == sha).add_columns(*_OLDEST_FIRST)
        # Sorted here, because with ORDER BY SQLite may scan the whole repository by time.
        rows = sorted(self._connection.execute(query), key=lambda row: tuple(row[1:]))
        return [row.id for row in rows[-_MAX_JOBS_ON_COMMIT:]]

    def on_branch(
        self, leg: str, branch: str, until: datetime, with_prs: bool = False, void: bool = False
    ) -> list[int]:
        """Return the leg's last few jobs on a branch, newest first. `void` includes void ones."""
        query = self._on_branch(leg, branch, with_prs).where(jobs.c.time <= until)
        if not void:
            query = query.where(jobs.c.state != "void")
        query = query.order_by(*_NEWEST_FIRST).limit(MAX_JOBS_ON_BRANCH)
        return list(self._connection.scalars(query))

    def adjacent_on_pr(self, context: JobContext) -> list[int]:
        """Return the leg's jobs on this pull request just before and just after this one."""
        query = self._ids.where(jobs.c.leg == context.leg, jobs.c.pr == context.pr)
        rows = self._connection.execute(query.add_columns(*_OLDEST_FIRST))
        others, own = sorted((tuple(row[1:]), row.id) for row in rows), order_of(context)
        earlier = [job_id for order, job_id in others if order < own]
        later = [job_id for order, job_id in others if order > own]
        return earlier[-1:] + later[:1]

    def pages_before(
        self, context: JobContext, void_cause: str | None = None
    ) -> Iterator[list[JobSummary]]:
        """Yield the leg's earlier jobs on the same pull request or branch, newest first.

        Void jobs are left out, except those whose cause is `void_cause`.
        """
        if context.pr is not None:
            query = self._ids.where(jobs.c.leg == context.leg, jobs.c.pr == context.pr)
        else:
            with_prs = not self._repo.watches(context.branch)
            query = self._on_branch(context.leg, context.branch, with_prs)
        is_earlier_attempt = (jobs.c.run == context.run) & (jobs.c.attempt < context.attempt)
        query = query.where((jobs.c.time < context.time) | is_earlier_attempt)
        yield from self._pages(query, void_cause)

    def pages_on_branch(
        self, leg: str, branch: str, until: datetime | None
    ) -> Iterator[list[JobSummary]]:
        """Yield the leg's jobs on a branch, newest first."""
        # The base of a stacked pull request is a branch that itself runs as a pull request.
        query = self._on_branch(leg, branch, with_prs=not self._repo.watches(branch))
        yield from self._pages(query.where(jobs.c.time <= until) if until else query)

    def summaries(self, job_ids: list[int]) -> list[JobSummary]:
        query = select(*_SUMMARY_COLUMNS).where(jobs.c.id.in_(job_ids))
        return [JobSummary._make(row) for row in self._connection.execute(query)]

    def first_time_as_base(self, leg: str, sha: str) -> datetime | None:
        """Return when the leg first ran on a change that has this commit as its base."""
        query = self._ids.where(jobs.c.leg == leg, jobs.c.base_sha == sha)
        return min(self._connection.scalars(query.with_only_columns(jobs.c.time)), default=None)

    def latest_time(self, excluding: int) -> datetime | None:
        """Return the time of the repository's newest job, apart from the one with this id."""
        query = self._ids.where(jobs.c.id != excluding).with_only_columns(jobs.c.time)
        return self._connection.scalar(query.order_by(jobs.c.time.desc()).limit(1))  # type: ignore[no-any-return]

    def green_names_in_run(self, context: JobContext) -> tuple[str, ...]:
        """Return the names of the jobs that were green in any attempt of this run."""
        query = self._ids.where(jobs.c.run == context.run, jobs.c.workflow == context.workflow)
        names = query.where(jobs.c.state == "green").with_only_columns(jobs.c.name).distinct()
        return tuple(self._connection.scalars(names))

    def with_failures_in_attempt(self, context: JobContext) -> list[int]:
        """Return the jobs with failures in the same attempt of the same run."""
        query = self._ids.where(jobs.c.run == context.run, jobs.c.attempt == context.attempt)
        return sorted(self._connection.scalars(query.where(jobs.c.verdict != "passed")))

    def with_failures(self) -> list[int]:
        """Return all the repository's jobs that have failures, oldest first."""
        query = self._ids.where(jobs.c.verdict != "passed").order_by(jobs.c.time, jobs.c.attempt)
        return list(self._connection.scalars(query))

    def matching(
        self,
        since: datetime | None,
        until: datetime | None,
        verdict: str | None,
        cluster: str | None,
    ) -> list[int]:
        """Return the jobs that match every filter that is given, in the order of recording.

        A job matches a verdict or a cluster if any of its failures does.
        """
        query = self._ids
        failed = select(failures.c.job_id).where(failures.c.repo_id == self._repo.id)
        if since:
            query = query.where(jobs.c.time >= since)
        if until:
            query = query.where(jobs.c.time <= until)
        if verdict == "passed":
            query = query.where(jobs.c.verdict == "passed")
        elif verdict:
            query = query.where(jobs.c.id.in_(failed.where(failures.c.verdict == verdict)))
        if cluster:
            members = select(signatures.c.id).where(signatures.c.cluster == cluster)
            query = query.where(jobs.c.id.in_(failed.where(failures.c.signature_id.in_(members))))
        return sorted(self._connection.scalars(query))

    def pulls_failing_like(self, run: str, since: datetime) -> set[int]:
        """Return the numbers of the pull requests that have had one of this run's real failures."""
        joined = failures.join(jobs, jobs.c.id == failures.c.job_id)
        own = select(failures.c.signature_id).select_from(joined).correlate(None)
        own = own.where(jobs.c.repo_id == self._repo.id, jobs.c.run == run)
        is_alike = failures.c.signature_id.in_(own.where(failures.c.verdict == "real"))
        query = select(jobs.c.pr).select_from(joined).where(is_alike, jobs.c.time >= since)
        return set(self._connection.scalars(query.distinct()))

    def _on_branch(self, leg: str, branch: str, with_prs: bool) -> Select[Any]:
        # A fork's branch may have the name of one of ours, such as `main`.
        is_ours: ColumnElement[bool] = ~jobs.c.from_fork if with_prs else IS_NOT_ON_PR
        return self._ids.where(jobs.c.leg == leg, jobs.c.branch == branch, is_ours)

    def _pages(
        self, query: Select[Any], void_cause: str | None = None
    ) -> Iterator[list[JobSummary]]:
        """Yield the query's jobs that are not void, or are so because of `void_cause`.

        Each page is fetched only when asked for.
        """
        is_wanted = jobs.c.state != "void"
        if void_cause:
            is_wanted |= jobs.c.cause == void_cause
        query = query.with_only_columns(*_SUMMARY_COLUMNS).where(is_wanted)
        query, offset = query.order_by(*_NEWEST_FIRST), 0
        for size in _PAGE_SIZES:
            rows = self._connection.execute(query.offset(offset).limit(size)).all()
            yield [JobSummary._make(row) for row in rows]
            if len(rows) < size:
                return
            offset += size
