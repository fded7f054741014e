"""Queries for one job's runs on the watched branches, and for the tests that failed in them.

A *leg* is one job of a workflow with one set of matrix values, across all runs. A *subject* is the
key under which the failures of one test are looked up: see `jobs.subject_of`.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from classifiers.flakes import NEVER_KNOWN_FLAKY
from triage.core.context import Repository
from triage.store.schema import failures, jobs, signatures

# Only the latest are read, so that a job that runs all the time costs no more than this.
_MAX_RUNS = 500
# With more subjects than this, all failures of the runs are read, to keep the query short.
_MAX_SUBJECTS_IN_QUERY = 500

_IS_OF_TEST = (failures.c.verdict != "infra") & failures.c.cause.not_in(NEVER_KNOWN_FLAKY)
_FAILED_TESTS = (
    select(failures.c.job_id, failures.c.test, signatures.c.cluster)
    .add_columns(failures.c.signature_id, failures.c.passed_on_retry, _IS_OF_TEST)
    .join(signatures, signatures.c.id == failures.c.signature_id)
    .where(failures.c.test.is_not(None))
)


class WatchedRun(NamedTuple):
    id: int
    """The id of the stored job."""
    branch: str
    sha: str
    time: datetime
    url: str | None
    state: str
    test_set: str | None
    finished_sessions: int


class WatchedFailure(NamedTuple):
    job_id: int
    test: str
    cluster: str | None
    signature_id: int
    passed_on_retry: bool
    is_of_test: bool
    """False for infra, build and lint errors, which say nothing about how the test behaves."""


def runs_of_leg(
    connection: Connection, repo: Repository, leg: str, since: datetime, until: datetime
) -> list[WatchedRun]:
    """Return the leg's latest runs that got as far as testing, oldest first."""
    query = (
        select(*(jobs.c[name] for name in WatchedRun._fields))
        .where(jobs.c.repo_id == repo.id, jobs.c.leg == leg, jobs.c.pr.is_(None))
        .where(jobs.c.time.between(since, until), ~jobs.c.from_fork, jobs.c.state != "void")
        .order_by(jobs.c.time.desc(), jobs.c.attempt.desc(), jobs.c.run.desc())
    )
    branches = query.with_only_columns(jobs.c.branch).order_by(None).distinct()
    watched = list(filter(repo.watches, connection.scalars(branches)))
    rows = connection.execute(query.where(jobs.c.branch.in_(watched)).limit(_MAX_RUNS)).all()
    return [WatchedRun._make(row) for row in reversed(rows)]


def failures_in(connection: Connection, run: WatchedRun) -> list[WatchedFailure]:
    query = _FAILED_TESTS.where(failures.c.job_id == run.id)
    return list(map(WatchedFailure._make, connection.execute(query)))


def failures_of_leg(
    connection: Connection,
    repo: Repository,
    leg: str,
    subjects: Collection[str],
    since: datetime,
    until: datetime,
) -> list[WatchedFailure]:
    """Return the leg's failed tests outside pull requests: at least those with these subjects."""
    query = _FAILED_TESTS.join(jobs, jobs.c.id == failures.c.job_id)
    query = query.where(jobs.c.repo_id == repo.id, jobs.c.leg == leg, jobs.c.pr.is_(None))
    query = query.where(jobs.c.time.between(since, until))
    if len(subjects) <= _MAX_SUBJECTS_IN_QUERY:
        # These are the columns of the index `failures_by_subject`.
        query = query.where(failures.c.repo_id == repo.id, failures.c.subject.in_(subjects))
        query = query.where(failures.c.proves_flake.in_([False, True]))
        query = query.where(failures.c.time.between(since, until))
    return list(map(WatchedFailure._make, connection.execute(query)))
