"""Queries for the earlier failures and flakes that a verdict or the quarantine list depends on.

A *subject* is the key under which the failures of one test are looked up: see `jobs.subject_of`.
A *leg* is one job of a workflow with one set of matrix values, across all runs.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, false, select, true

from classifiers.evidence import Flake
from classifiers.flakes import NEVER_KNOWN_FLAKY
from triage.core.context import JobContext, Repository
from triage.store.batches import LatestRowsQuery
from triage.store.related_jobs import JobSummary
from triage.store.schema import failures, jobs, merged_pulls, signatures

# Only the latest are read, so that a test that fails all the time costs no more than this.
_MAX_FAILURES_OF_TEST = 300
# With more subjects than this, all failures of the jobs are read, to keep the query short.
_MAX_SUBJECTS_IN_QUERY = 500

_HAS_JOB = jobs.c.id == failures.c.job_id
_HAS_SIGNATURE = signatures.c.id == failures.c.signature_id
_IS_MERGED = (merged_pulls.c.repo_id == jobs.c.repo_id) & (merged_pulls.c.number == jobs.c.pr)
_FLAKES = (
    select(jobs.c.sha, failures.c.time, jobs.c.branch, jobs.c.pr, jobs.c.author, jobs.c.from_fork)
    .add_columns(merged_pulls.c.number, failures.c.test)
    .select_from(failures)
    .join(jobs, _HAS_JOB)
    .outerjoin(merged_pulls, _IS_MERGED)
)
# Their second arguments, with the subject, are the columns of the index `failures_by_subject`.
_IN_REPO_UNTIL = (failures.c.repo_id == bindparam("repo_id")) & (
    failures.c.time <= bindparam("until")
)
_LATEST_FLAKES = LatestRowsQuery(
    _FLAKES.add_columns(failures.c.signature_id),
    _IN_REPO_UNTIL & (failures.c.proves_flake == true()) & (failures.c.time >= bindparam("since")),
    failures.c.subject,
    failures.c.time,
)
_LATEST_ON_BRANCH = LatestRowsQuery(
    select(jobs.c.leg)
    .select_from(failures)
    .join(jobs, _HAS_JOB)
    .where(jobs.c.branch == bindparam("branch"), jobs.c.pr.is_(None)),
    _IN_REPO_UNTIL & (failures.c.proves_flake == false()),
    failures.c.subject,
    failures.c.time,
)


class StoredFlake(NamedTuple):
    flake: Flake
    test: str
    subject: str
    cluster: str
    job_name: str


class FailureSummary(NamedTuple):
    test: str | None
    passed_on_retry: bool
    cluster: str | None


class FailedTest(NamedTuple):
    job_id: int
    position: int
    test: str
    cluster: str
    signature_id: int
    proves_flake: bool
    leg: str
    is_watched: bool
    """It ran on a watched branch, and not for a pull request."""


def failed_tests(
    connection: Connection, repo: Repository, since: datetime, until: datetime
) -> list[FailedTest]:
    """Return the failures of tests, newest first, except those in unmerged forks."""
    query = (
        select(failures.c.job_id, failures.c.position, failures.c.test, signatures.c.cluster)
        .add_columns(failures.c.signature_id, failures.c.proves_flake, jobs.c.leg)
        .add_columns(jobs.c.branch, jobs.c.pr)
        .select_from(failures)
        .join(jobs, _HAS_JOB)
        .join(signatures, _HAS_SIGNATURE)
        .outerjoin(merged_pulls, _IS_MERGED)
        .where(failures.c.repo_id == repo.id, failures.c.time.between(since, until))
        .where(failures.c.test.is_not(None), signatures.c.cluster.is_not(None))
        .where(~jobs.c.from_fork | merged_pulls.c.number.is_not(None))
        .order_by(failures.c.time.desc(), failures.c.position)
    )
    return [
        FailedTest._make([*columns, pr is None and repo.watches(branch)])
        for *columns, branch, pr in connection.execute(query)
    ]


def latest_flakes(
    connection: Connection,
    repo: Repository,
    subjects: Mapping[str, int],
    since: datetime,
    until: datetime,
) -> dict[tuple[str | None, int], list[Flake]]:
    """Return the latest flakes of `jobs.count_subjects`' subjects, by test and signature id."""
    parameters = {"repo_id": repo.id, "since": since, "until": until}
    rows_of = _LATEST_FLAKES.reader(connection, _limits(subjects), **parameters)
    found = defaultdict(list)
    for subject in subjects:
        for row in rows_of(subject):
            found[row.test, row.signature_id].append(_flake(repo, row))
    return found


def flakes_of_tests(
    connection: Connection, repo: Repository, since: datetime, until: datetime
) -> list[StoredFlake]:
    """Return the flakes of all tests, except those that a maintainer gave another verdict."""
    query = (
        _FLAKES.add_columns(failures.c.subject, signatures.c.cluster, jobs.c.name)
        .join(signatures, _HAS_SIGNATURE)
        .where(failures.c.repo_id == repo.id, failures.c.time.between(since, until))
        .where(failures.c.proves_flake, failures.c.verdict == "flaky")
        .where(failures.c.cause.not_in(NEVER_KNOWN_FLAKY))
        .where(failures.c.test.is_not(None), signatures.c.cluster.is_not(None))
    )
    rows = connection.execute(query)
    return [StoredFlake(_flake(repo, r), r.test, r.subject, r.cluster, r.name) for r in rows]


def legs_failing_on_default_branch(
    connection: Connection, repo: Repository, subjects: Mapping[str, int], until: datetime
) -> Callable[[str], list[str]]:
    """Return a function from a subject to the leg of each of its latest failures there.

    Flakes are left out. `subjects` is as for `latest_flakes`.
    """
    parameters = {"repo_id": repo.id, "branch": repo.default_branch, "until": until}
    rows_of = _LATEST_ON_BRANCH.reader(connection, _limits(subjects), **parameters)
    return lambda subject: [row[0] for row in rows_of(subject)]


def by_job(
    connection: Connection, in_jobs: list[JobSummary], subjects: set[str]
) -> dict[int, list[FailureSummary]]:
    """Return the failures of these subjects, and maybe of others, in the jobs that are red."""
    query = (
        select(failures.c.job_id, failures.c.test, failures.c.passed_on_retry, signatures.c.cluster)
        .join(signatures, _HAS_SIGNATURE)
        .where(failures.c.job_id.in_([job.id for job in in_jobs if job.state != "green"]))
    )
    if len(subjects) <= _MAX_SUBJECTS_IN_QUERY:
        query = query.where(failures.c.subject.in_(subjects))
    found = defaultdict(list)
    for job_id, test, passed_on_retry, cluster in connection.execute(query):
        found[job_id].append(FailureSummary(test, passed_on_retry, cluster))
    return found


def job_names_by_cluster(
    connection: Connection, repo: Repository, context: JobContext
) -> dict[str | None, tuple[str, ...]]:
    """Return, for each cluster, the jobs that have it in any attempt of this run."""
    query = (
        select(jobs.c.name, signatures.c.cluster)
        .join(failures, _HAS_JOB)
        .join(signatures, _HAS_SIGNATURE)
        .where(jobs.c.repo_id == repo.id, jobs.c.run == context.run)
        .where(jobs.c.workflow == context.workflow, signatures.c.cluster.is_not(None))
        .distinct()
    )
    names = defaultdict(list)
    for name, cluster in connection.execute(query):
        names[cluster].append(name)
    return {cluster: tuple(found) for cluster, found in names.items()}


def jobs_of_other_pulls(
    connection: Connection, repo: Repository, own_pr: int | None, since: datetime
) -> dict[tuple[str, str | None], set[int]]:
    """Return the ids of other pull requests' jobs, by the cluster and subject of a real failure.

    For a failure outside any test the subject is None, so that it is the same on every leg.
    """
    query = (
        select(signatures.c.cluster, failures.c.subject, failures.c.test.is_not(None))
        .add_columns(failures.c.job_id)
        .select_from(jobs)
        .join(failures, _HAS_JOB)
        .join(signatures, _HAS_SIGNATURE)
        .where(jobs.c.repo_id == repo.id, jobs.c.time > since, failures.c.verdict == "real")
        .where(jobs.c.pr > 0, jobs.c.pr != (own_pr or 0))
    )
    found = defaultdict(set)
    for cluster, subject, is_test, job_id in connection.execute(query):
        found[cluster, subject if is_test else None].add(job_id)
    return found


def _limits(subjects: Mapping[str, int]) -> dict[str, int]:
    return {subject: tests * _MAX_FAILURES_OF_TEST for subject, tests in subjects.items()}


def _flake(repo: Repository, row: Row[Any]) -> Flake:
    """Return the flake in a row that starts with the columns of `_FLAKES`."""
    sha, time, branch, pr, author, from_fork, merged_pr = tuple(row)[:7]
    is_watched = repo.watches(branch) and not from_fork
    return Flake(sha, time, is_watched, pr, author, merged_pr is not None, from_fork)
