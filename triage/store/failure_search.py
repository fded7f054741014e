"""Queries that find stored failures by cluster, by test or by workflow run."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from classifiers.verdict import Outcome
from triage.core.context import Repository
from triage.store.jobs import subject_of
from triage.store.schema import failures, jobs, signatures

_WITH_SIGNATURES = failures.join(signatures, signatures.c.id == failures.c.signature_id)
_MAX_MATCHING_TESTS = 20


class FoundFailure(NamedTuple):
    """A stored failure, with some columns of its signature and of its job."""

    job_id: int
    position: int
    """Its index among the failures of its job."""
    time: datetime
    test: str | None
    verdict: Outcome
    cluster: str | None
    fingerprint: str
    job_name: str
    leg: str
    """The key that the job has in every run."""
    runner_labels: list[str]
    url: str | None
    branch: str
    is_on_branch: bool
    """Whether it is on one of the repository's own branches, outside any pull request."""


def latest_clusters(
    connection: Connection,
    repo: Repository,
    since: datetime | None,
    verdict: str | None,
    limit: int,
) -> list[str]:
    """Return the ids of clusters with failures since then with that verdict, latest first."""
    cluster = signatures.c.cluster
    query = select(cluster).select_from(_WITH_SIGNATURES)
    query = query.where(failures.c.repo_id == repo.id, cluster.is_not(None))
    if since:
        query = query.where(failures.c.time >= since)
    if verdict:
        query = query.where(failures.c.verdict == verdict)
    query = query.group_by(cluster).order_by(func.max(failures.c.time).desc(), cluster)
    return list(connection.scalars(query.limit(limit)))


def failures_of_cluster(
    connection: Connection, repo: Repository, cluster: str
) -> list[FoundFailure]:
    """Return the cluster's failures, oldest first."""
    return _failures(connection, signatures.c.repo_id == repo.id, signatures.c.cluster == cluster)


def failures_of_test(connection: Connection, repo: Repository, test: str) -> list[FoundFailure]:
    """Return the failures of the test with exactly this name, oldest first."""
    return _failures(connection, failures.c.repo_id == repo.id, _has_test(test))


def failed_tests_matching(connection: Connection, repo: Repository, text: str) -> list[str]:
    """Return the test named `text`, or else tests that end with it, or else that contain it."""
    test = failures.c.test
    query = select(test).where(failures.c.repo_id == repo.id).distinct().limit(_MAX_MATCHING_TESTS)
    partial_matches = test.endswith(text, autoescape=True), test.contains(text, autoescape=True)
    for condition in (_has_test(text), *partial_matches):
        if found := sorted(connection.scalars(query.where(condition))):
            return found
    return []


def latest_job_ids(connection: Connection, repo: Repository, leg: str, limit: int) -> list[int]:
    """Return the stored ids of the last runs of one job, newest first."""
    query = select(jobs.c.id).where(jobs.c.repo_id == repo.id, jobs.c.leg == leg)
    query = query.order_by(jobs.c.time.desc(), jobs.c.attempt.desc())
    return list(connection.scalars(query.limit(limit)))


def verdicts_of_failed_jobs(
    connection: Connection, repo: Repository, run_ids: Iterable[int]
) -> dict[int, str]:
    """Return the verdict of each job of these runs that has failures, by the job's stored id."""
    query = select(jobs.c.id, jobs.c.verdict).where(
        jobs.c.repo_id == repo.id, jobs.c.run.in_(map(str, run_ids)), jobs.c.verdict != "passed"
    )
    return {row.id: row.verdict for row in connection.execute(query)}


def _has_test(test: str) -> ColumnElement[bool]:
    # `subject` has an index, and `test` has none.
    return (failures.c.subject == subject_of(test, "")) & (failures.c.test == test)


def _failures(connection: Connection, *conditions: ColumnElement[bool]) -> list[FoundFailure]:
    query = (
        select(failures.c.job_id, failures.c.position, failures.c.time)
        .add_columns(failures.c.test, failures.c.verdict)
        .add_columns(signatures.c.cluster, signatures.c.fingerprint)
        .add_columns(jobs.c.name, jobs.c.leg, jobs.c.runner_labels, jobs.c.url)
        .add_columns(jobs.c.branch, jobs.c.pr.is_(None) & ~jobs.c.from_fork)
        .select_from(_WITH_SIGNATURES.join(jobs))
        .where(*conditions)
        .order_by(failures.c.time, jobs.c.attempt)
    )
    return [FoundFailure(*row) for row in connection.execute(query)]
