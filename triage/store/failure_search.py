"""Queries that find stored failures by cluster, by test, by job or by workflow run.

A cluster can have many thousands of failures, so they are counted in SQL and listed by pages.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Text, bindparam, case, cast, func, select

from classifiers.verdict import Outcome
from triage.analysis.results import Diagnosis
from triage.core.context import Repository
from triage.core.names import name_parts
from triage.store import codec
from triage.store.index_use import distinct_values, unindexed
from triage.store.jobs import subject_of
from triage.store.schema import failures, jobs, signatures

_WITH_SIGNATURES = failures.join(signatures, signatures.c.id == failures.c.signature_id)
_IS_ON_BRANCH = jobs.c.pr.is_(None) & ~jobs.c.from_fork
_MAX_MATCHING_SUBJECTS = 500
# A control character, which stored text never has.
_SEPARATOR = "\x1f"


class FailureCount(NamedTuple):
    """How many failures have the same job name, test, signature, verdict and branch."""

    leg: str
    """The key that the job has in every run."""
    job: str
    runner_labels: str
    """As JSON."""
    test: str | None
    cluster: str | None
    fingerprint: str
    verdict: Outcome
    branch: str | None
    """None on a pull request or a fork."""
    failures: int
    first_seen: datetime
    last_seen: datetime


@dataclass(frozen=True, slots=True)
class FoundFailure:
    """One failure in one job. The field names are JSON keys."""

    job_id: int
    position: int
    """Its index among the failures of its job."""
    time: datetime
    test: str | None
    verdict: Outcome
    cluster: str | None
    job: str
    sha: str
    branch: str
    pr: int | None
    run: str
    attempt: int
    url: str | None


class PullCount(NamedTuple):
    number: int
    author: str | None
    jobs: int
    first_seen: datetime
    last_seen: datetime


class FailedJob(NamedTuple):
    """Each field is a column of `jobs`."""

    pr: int
    run: str
    name: str
    attempt: int
    event: str | None


class FailureInJob(NamedTuple):
    job_id: int
    position: int
    test: str | None
    verdict: Outcome
    passed_on_retry: bool
    cluster: str | None


class FailureQueries:
    """Reads the failures of one cluster or one test."""

    def __init__(self, connection: Connection, *conditions: ColumnElement[bool]) -> None:
        self._connection, self._conditions = connection, conditions

    @classmethod
    def of_cluster(cls, connection: Connection, repo: Repository, cluster: str) -> "FailureQueries":
        return cls(connection).in_cluster(repo, cluster)

    @classmethod
    def of_test(cls, connection: Connection, repo: Repository, test: str) -> "FailureQueries":
        """Select the test with exactly this name."""
        # An index starts with `subject`, and none with `test`.
        is_test = failures.c.subject == subject_of(test, ""), failures.c.test == test
        return cls(connection, failures.c.repo_id == repo.id, *is_test)

    def in_cluster(self, repo: Repository, cluster: str) -> "FailureQueries":
        members = select(signatures.c.id).filter_by(repo_id=repo.id, cluster=cluster)
        is_member = failures.c.signature_id.in_(members.correlate(None))
        return FailureQueries(self._connection, *self._conditions, is_member)

    def counts(self) -> list[FailureCount]:
        """Return the counts in the order in which they were first seen."""
        time = failures.c.time
        keys = (
            jobs.c.leg,
            failures.c.test,
            failures.c.signature_id,
            failures.c.verdict,
            cast(jobs.c.runner_labels, Text).label("labels"),
            case((_IS_ON_BRANCH, jobs.c.branch)).label("own_branch"),
        )
        totals = func.count().label("total"), func.min(time).label("first"), func.max(time)
        counted = self._select(*keys, func.max(jobs.c.name).label("job"), *totals)
        rows = counted.group_by(*keys).subquery()
        query = (
            select(*rows.c["leg", "job", "labels", "test"], *signatures.c["cluster", "fingerprint"])
            .add_columns(*rows.c["verdict", "own_branch"], *rows.c[-3:])
            .join(signatures, signatures.c.id == rows.c.signature_id)
            .order_by(rows.c.first, rows.c.job, rows.c.test)
        )
        return list(map(FailureCount._make, self._connection.execute(query)))

    def seen(self) -> tuple[int, datetime, datetime] | None:
        """Return the number of failures and the times of the first and the last, if any."""
        query = select(func.count(), func.min(failures.c.time), func.max(failures.c.time))
        total, first, last = self._connection.execute(query.where(*self._conditions)).one()
        return (total, first, last) if total else None

    def latest(
        self, limit: int, offset: int = 0, real_on_branch: str | None = None
    ) -> list[FoundFailure]:
        """Return failures, newest first. `real_on_branch` keeps the real ones of that branch."""
        conditions, time = list(self._conditions), unindexed(failures.c.time)
        if real_on_branch:
            conditions += failures.c.verdict == "real", _IS_ON_BRANCH
            conditions.append(jobs.c.branch == real_on_branch)
        else:
            # Find the page's oldest time first, so that the jobs of older failures are not read.
            times = select(time.label("time")).where(*conditions).correlate(None)
            newest = times.order_by(time.desc()).limit(limit + offset).subquery()
            if (oldest := self._connection.scalar(select(func.min(newest.c.time)))) is None:
                return []
            conditions.append(time >= oldest)
        order = time.desc(), jobs.c.attempt.desc(), jobs.c.id.desc(), failures.c.position.desc()
        query = _FOUND.where(*conditions).order_by(*order).limit(limit).offset(offset)
        return [FoundFailure(*row) for row in self._connection.execute(query)]

    def pulls(self, limit: int, offset: int = 0) -> tuple[list[PullCount], int]:
        """Return the pull requests that had the failures, latest first, and how many there are."""
        time, pr = failures.c.time, jobs.c.pr
        query = (
            self._select(pr, func.max(jobs.c.author), func.count(jobs.c.id.distinct()))
            .add_columns(func.min(time), func.max(time), func.count().over())
            .where(unindexed(pr).is_not(None))
            .group_by(pr)
            .order_by(func.max(time).desc(), pr.desc())
        )
        rows = self._connection.execute(query.limit(limit).offset(offset)).all()
        if not rows:
            return [], self.pulls(1)[1] if offset else 0
        return [PullCount._make(row[:-1]) for row in rows], rows[0][-1]

    def still_failed_on_pulls(self, since: datetime) -> list[FailedJob]:
        """Return the pull requests' jobs that have not run again, nor on a later commit."""
        later = jobs.alias()
        of_pull = (later.c[name] == jobs.c[name] for name in ("repo_id", "leg", "pr"))
        is_rerun = (unindexed(later.c.run) == jobs.c.run) & (later.c.attempt > jobs.c.attempt)
        is_newer = (later.c.sha != jobs.c.sha) & (later.c.time > jobs.c.time)
        query = self._select(*jobs.c[FailedJob._fields]).where(
            unindexed(failures.c.time) >= since,
            unindexed(jobs.c.pr).is_not(None),
            (jobs.c.state != "green") & ~jobs.c.swallowed,
            ~select(later.c.id).where(*of_pull, is_rerun | is_newer).exists(),
        )
        return sorted(map(FailedJob._make, self._connection.execute(query.distinct())))

    def clusters(self) -> list[str]:
        query = select(signatures.c.cluster).select_from(_WITH_SIGNATURES).distinct()
        return sorted(filter(None, self._connection.scalars(query.where(*self._conditions))))

    def _select(self, *columns: ColumnElement[Any]) -> Select[Any]:
        return select(*columns).select_from(failures.join(jobs)).where(*self._conditions)


_FOUND = (
    select(*failures.c["job_id", "position", "time", "test", "verdict"], signatures.c.cluster)
    .add_columns(*jobs.c["name", "sha", "branch", "pr", "run", "attempt", "url"])
    .select_from(_WITH_SIGNATURES.join(jobs))
)
_DIAGNOSIS = (
    select(failures, *signatures.c["parts", "cluster"], *jobs.c["swallowed", "from_fork"])
    .select_from(_WITH_SIGNATURES.join(jobs))
    .where(failures.c.job_id == bindparam("job_id"), failures.c.position == bindparam("position"))
)


def found_failure(
    connection: Connection, repo: Repository, job_id: int, position: int
) -> FoundFailure | None:
    query = _FOUND.where(jobs.c.repo_id == repo.id, failures.c.job_id == job_id)
    row = connection.execute(query.where(failures.c.position == position)).first()
    return FoundFailure(*row) if row else None


def load_diagnosis(connection: Connection, job_id: int, position: int) -> Diagnosis:
    """Load one failure without the others of its job, which may be thousands."""
    row = connection.execute(_DIAGNOSIS, {"job_id": job_id, "position": position}).one()
    return codec.diagnosis_from(row, row.swallowed, row.from_fork)


def failures_in_jobs(
    connection: Connection,
    job_ids: Sequence[int],
    subjects: Collection[str] | None = None,
    cluster: str | None = None,
) -> list[FailureInJob]:
    """Return the jobs' failures: all, or those that have one of the subjects or the cluster."""
    query = select(*failures.c[FailureInJob._fields[:-1]], signatures.c.cluster)
    query = query.select_from(_WITH_SIGNATURES).where(failures.c.job_id.in_(job_ids))
    if subjects is not None:
        is_wanted: ColumnElement[bool] = failures.c.subject.in_(subjects)
        query = query.where(is_wanted | (signatures.c.cluster == cluster) if cluster else is_wanted)
    rows = connection.execute(query.order_by(failures.c.job_id, failures.c.position))
    return list(map(FailureInJob._make, rows))


def latest_clusters(
    connection: Connection,
    repo: Repository,
    since: datetime | None,
    verdict: str | None,
    limit: int,
) -> list[str]:
    """Return the ids of clusters with failures since then with that verdict, latest first."""
    query = select(signatures.c.cluster, failures.c.time).select_from(_WITH_SIGNATURES)
    query = query.where(failures.c.repo_id == repo.id).order_by(failures.c.time.desc())
    if since:
        query = query.where(failures.c.time >= since)
    if verdict:
        query = query.where(failures.c.verdict == verdict)
    last_seen: dict[str, datetime] = {}
    enough_at = None
    with connection.execute(query.execution_options(yield_per=500)) as rows:
        for cluster, time in rows:
            if enough_at and time < enough_at:
                break
            if cluster:
                last_seen.setdefault(cluster, time)
            if len(last_seen) >= limit:
                enough_at = time
    return sorted(sorted(last_seen), key=last_seen.__getitem__, reverse=True)[:limit]


def failed_tests_matching(connection: Connection, repo: Repository, text: str) -> list[str]:
    """Return the test named `text`, or else tests that end with it, or else that contain it."""
    of_repo = failures.c.repo_id == repo.id

    def tests_of(subjects: Iterable[str]) -> list[str]:
        query = select(failures.c.test).where(of_repo, failures.c.subject.in_(list(subjects)))
        return sorted(filter(None, connection.scalars(query.distinct())))

    subject = subject_of(text, "")
    exact = select(failures.c.test).where(of_repo, failures.c.subject == subject)
    if connection.scalar(exact.where(failures.c.test == text).limit(1)):
        return [text]
    if found := [test for test in tests_of([subject]) if test.endswith(text)]:
        return found
    # No index is sorted by test name, so look at one name for each subject. The others differ
    # from it only before their last part.
    every = distinct_values(failures.c.subject, of_repo)
    one = select(failures.c.test).where(of_repo, failures.c.subject == every.c.value).limit(1)
    samples = [row for row in connection.execute(select(every, one.scalar_subquery())) if row[1]]
    wanted, last_part = text.lower(), name_parts(text)[-1].lower()
    subjects = [subject for subject, test in samples if wanted in test.lower()]
    if last_part != wanted:
        subjects += (subject for subject, test in samples if last_part in test.lower())
    tests = tests_of(subjects[:_MAX_MATCHING_SUBJECTS])
    tests = [test for test in tests if wanted in test.lower()]
    return [test for test in tests if test.lower().endswith(wanted)] or tests


def error_texts(connection: Connection, repo: Repository) -> tuple[list[str], list[str]]:
    """Return the cluster of each signature, and its text: its type, masked message and test."""
    names = ("error_type", "message", "test")
    error_type, message, test = (signatures.c.parts[name].as_string() for name in names)
    columns = signatures.c.cluster, func.coalesce(error_type + " " + message + " " + test, "")
    # Two long strings are fetched much faster than as many rows as there are signatures.
    query = select(*(func.aggregate_strings(column, _SEPARATOR) for column in columns))
    # Nearly all rows are wanted, and reading them in the order of an index is slower.
    query = query.where(unindexed(signatures.c.repo_id) == repo.id)
    row = connection.execute(query.where(signatures.c.cluster.is_not(None))).one()
    return (row[0].split(_SEPARATOR), row[1].split(_SEPARATOR)) if row[0] else ([], [])


def newest_error_lines(
    connection: Connection, repo: Repository, limit: int
) -> list[tuple[str, str]]:
    """Return the cluster of each of the newest signatures, and its last failure's line and test."""
    headline, own = (failures.c.facts[part, "line"].as_string() for part in ("headline", "failure"))
    text = func.coalesce(headline, own) + " " + func.coalesce(failures.c.test, "")
    of_signature = select(text).where(failures.c.signature_id == signatures.c.id)
    last = of_signature.order_by(failures.c.time.desc()).limit(1).scalar_subquery()
    query = select(signatures.c.cluster, last).where(unindexed(signatures.c.repo_id) == repo.id)
    rows = connection.execute(query.order_by(signatures.c.id.desc()).limit(limit))
    return [(cluster, text) for cluster, text in rows if cluster and text]


def verdicts_of_failed_jobs(
    connection: Connection, repo: Repository, run_ids: Iterable[int]
) -> dict[int, str]:
    """Return the verdict of each job of these runs that has failures, by the job's stored id."""
    query = select(jobs.c.id, jobs.c.verdict).where(
        jobs.c.repo_id == repo.id, jobs.c.run.in_(map(str, run_ids)), jobs.c.verdict != "passed"
    )
    return {row.id: row.verdict for row in connection.execute(query)}
