"""The queries behind the weekly report. A time range includes `since` and excludes `until`."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Select, bindparam, select, type_coerce

from triage.core.context import Repository
from triage.core.failure import Failure
from triage.store import codec
from triage.store.index_use import unindexed
from triage.store.job_results import JobRow
from triage.store.schema import clusters, failures, jobs, merged_pulls, signatures

_ROWS_PER_CHUNK = 20_000
_FAILURES_WITH_SIGNATURES = failures.join(signatures, signatures.c.id == failures.c.signature_id)
# Built once, since a report runs it for each of thousands of tests.
_ONE_FAILURE = (
    select(failures.c.facts, signatures.c.cluster, jobs.c.url)
    .select_from(_FAILURES_WITH_SIGNATURES.join(jobs, jobs.c.id == failures.c.job_id))
    .where(failures.c.job_id == bindparam("job_id"), failures.c.position == bindparam("position"))
)


class ChunkedRows(NamedTuple):
    """A large result, fetched a chunk at a time so that it need not be held in memory twice."""

    columns: list[str]
    chunks: Iterator[list[tuple[Any, ...]]]


class BranchJob(NamedTuple):
    id: int
    name: str
    runner_labels: list[str]
    sha: str
    time: datetime
    url: str | None
    state: str
    test_set: str | None
    finished_sessions: int


class FailedTestRow(NamedTuple):
    job_id: int
    position: int
    test: str
    verdict: str
    proves_flake: bool


def job_rows(
    connection: Connection, repo: Repository, since: datetime, until: datetime
) -> ChunkedRows:
    """Return the jobs, oldest first, except those that failed only because another job did.

    For speed, `time` is left as it is stored: in microseconds since 1970.
    """
    job = jobs.c
    query = (
        select(job.id, type_coerce(job.time, BigInteger).label("time"), job.leg, job.workflow)
        .add_columns(job.name, job.branch, job.pr, job.from_fork, job.event, job.url)
        .add_columns(job.runner, job.runner_labels, job.duration, job.test_set)
        .add_columns(job.state, job.swallowed, job.verdict, job.cause, job.finished_sessions)
        .where(job.repo_id == repo.id, job.time >= since, job.time < until)
        .where(job.cause.is_distinct_from("downstream"))
        .order_by(job.time, job.attempt, job.run, job.leg)
    )
    return _in_chunks(connection, query)


def failure_rows(
    connection: Connection, repo: Repository, since: datetime, until: datetime
) -> ChunkedRows:
    """Return the failures, except those caused by another job.

    `is_secondary` marks one caused by another failure in the same job, or by its own subtests.
    `has_intermittent_note` marks one whose verdict says that it comes and goes on a watched branch.
    """
    failure = failures.c
    follows_another = failure.facts["follows"].as_integer().is_not(None)
    has_subtests = failure.facts[("failure", "has_subtests")].as_boolean().is_not(None)
    has_note = failure.decision[("intermittent", 0)].as_integer().is_not(None)
    query = (
        select(failure.job_id, failure.position, failure.test, failure.verdict, failure.cause)
        .add_columns(has_note.label("has_intermittent_note"))
        .add_columns(failure.basis, failure.infra_cause, failure.proves_flake, failure.preexisting)
        .add_columns(signatures.c.cluster, (follows_another | has_subtests).label("is_secondary"))
        .select_from(_FAILURES_WITH_SIGNATURES)
        .where(failure.repo_id == repo.id, failure.cause != "downstream")
        .where(failure.time >= since, failure.time < until)
    )
    return _in_chunks(connection, query)


def branch_jobs(
    connection: Connection, repo: Repository, leg: str, branch: str, until: datetime
) -> list[BranchJob]:
    """Return one job's results on a branch in the 90 days before `until`, newest first.

    Pull requests, forks and jobs that were stopped before they tested anything are left out.
    """
    job = jobs.c
    query = (
        select(*(job[name] for name in BranchJob._fields))
        .where(job.repo_id == repo.id, job.leg == leg, job.branch == branch)
        .where(job.time >= until - timedelta(days=90), job.time < until)
        # Adding 0 stops the query planner from choosing the index on `pr` over that on `branch`.
        .where((job.pr + 0).is_(None), ~job.from_fork, job.state != "void")
        .order_by(job.time.desc(), job.attempt.desc(), job.run.desc())
    )
    return list(map(BranchJob._make, connection.execute(query)))


def default_branch_jobs(
    connection: Connection, repo: Repository, since: datetime, until: datetime
) -> list[JobRow]:
    """Return the jobs of the default branch, oldest first, without pull requests and forks."""
    job = jobs.c
    query = (
        select(*job[JobRow._fields])
        .where(job.repo_id == repo.id, job.time >= since, job.time < until)
        .where(unindexed(job.branch) == repo.default_branch)
        .where(unindexed(job.pr).is_(None), ~job.from_fork)
        .order_by(job.time, job.attempt, job.run)
    )
    return list(map(JobRow._make, connection.execute(query)))


def failed_tests(connection: Connection, job_ids: list[int]) -> list[FailedTestRow]:
    """Return the test failures in these jobs: real ones last, and otherwise by falling position."""
    query = (
        select(*(failures.c[name] for name in FailedTestRow._fields))
        .where(failures.c.job_id.in_(job_ids), failures.c.test.is_not(None))
        .order_by(failures.c.verdict == "real", failures.c.position.desc())
    )
    return list(map(FailedTestRow._make, connection.execute(query)))


def shown_failure(
    connection: Connection, job_id: int, position: int
) -> tuple[Failure, str, str | None, str | None]:
    """Return the failure, the error line to show for it, its cluster and its job's URL."""
    # The database drivers do not take NumPy's integers.
    row = connection.execute(_ONE_FAILURE, {"job_id": int(job_id), "position": int(position)}).one()
    failure = codec.failure_from(row.facts)
    return failure, (codec.headline_from(row.facts) or failure).line, row.cluster, row.url


def cluster_fix_times(
    connection: Connection, repo: Repository, until: datetime
) -> dict[str, datetime]:
    """Return when each cluster was marked as fixed, for those that were before `until`."""
    query = select(clusters.c.id, clusters.c.fixed_at)
    query = query.where(clusters.c.repo_id == repo.id, clusters.c.fixed_at < until)
    return {row.id: row.fixed_at for row in connection.execute(query)}


def merged_pull_numbers(connection: Connection, repo: Repository) -> set[int]:
    return set(connection.scalars(select(merged_pulls.c.number).filter_by(repo_id=repo.id)))


def _in_chunks(connection: Connection, query: Select[*tuple[Any, ...]]) -> ChunkedRows:
    result = connection.execute(query)
    # Plain tuples, because pandas slowly probes any other kind of row for attributes.
    chunks = (list(map(tuple, rows)) for rows in result.partitions(_ROWS_PER_CHUNK))
    return ChunkedRows(list(result.keys()), chunks)
