"""Stores and loads a job with its failures and their verdicts."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from typing import Any, Literal

from sqlalchemy import Connection, Row, Text, bindparam, cast, delete, insert, select, update

from classifiers.decide import has_an_error
from triage.analysis.results import Diagnosis, JobResult
from triage.core.context import JobContext, Repository, short_key
from triage.core.failure import ParsedJob
from triage.core.names import name_parts
from triage.core.safe_text import safe_line
from triage.fingerprint.signature import Signature
from triage.store import codec
from triage.store.database import as_record
from triage.store.new_signatures import ClusterAssignment, KeyedSignature, keyed_signatures
from triage.store.schema import failures, jobs, signatures

JobState = Literal["green", "tests-failed", "failed", "void"]
"""What a job shows about the code.

- green: it has no failures, or only ones that passed on a retry within the job.
- tests-failed: at least one test failed.
- failed: it has an error outside any test, as when the build is broken.
- void: it shows nothing, because it was cancelled, timed out, or stopped by infra or another job.
"""


@dataclass(slots=True)
class StoredJob:
    id: int
    context: JobContext
    state: JobState
    test_set: str | None
    """The digest of the names of the tests that it ran, if its files name those that passed."""
    packages: dict[str, str]
    result: JobResult
    proves_flake: list[bool]
    """For each failure, whether it passed when the same code ran again."""


@lru_cache(maxsize=1 << 14)
def subject_of(test: str | None, leg: str) -> str:
    """Return a failure's *subject*: the indexed key that says what failed.

    For a test this is a hash of the last part of its name, the only part that all formats spell
    alike. Different tests can share it, so compare whole names after a look-up. For a failure
    outside any test it is the job's `JobContext.leg`.
    """
    return short_key(name_parts(test)[-1]) if test else leg


def count_subjects(tests: Iterable[str | None], leg: str) -> Counter[str]:
    """Return the subjects of these tests, each with the number of different tests that have it."""
    return Counter(subject_of(test, leg) for test in set(tests))


@dataclass(frozen=True, slots=True)
class PackedFailures:
    """What can be worked out for storing a job's failures before the database is locked."""

    rows: list[dict[str, Any]]
    """Each failure's columns, except those that depend on its job or on other tables."""
    signatures: dict[int, KeyedSignature]


def pack_failures(result: JobResult) -> PackedFailures:
    rows = [
        codec.verdict_columns(each.verdict)
        | {
            "position": position,
            "test": each.failure.test,
            "subject": subject_of(each.failure.test, ""),
            "passed_on_retry": each.failure.passed_on_retry,
            "infra_cause": each.infra_cause,
            "proves_flake": False,
            "facts": codec.facts_of(each),
        }
        for position, each in enumerate(result.failures)
    ]
    return PackedFailures(rows, keyed_signatures(result.failures))


def add(
    connection: Connection,
    repo: Repository,
    context: JobContext,
    result: JobResult,
    packed: PackedFailures,
    digest: str,
    packages: dict[str, str],
    test_set: str | None,
    rule_set: str,
) -> int:
    """Store a new job with its failures, and return its id."""
    row = asdict(context) | _result_columns(result, packages, test_set)
    row |= {"repo_id": repo.id, "leg": context.leg, "matrix": context.matrix, "stale": False}
    row |= {"digest": digest, "rule_set": rule_set, "source": safe_line(result.job.source)}
    job_id: int = connection.execute(insert(jobs).returning(jobs.c.id), row).scalar_one()
    _add_failures(connection, repo, job_id, context, result.failures, packed, {})
    return job_id


def replace_result(
    connection: Connection,
    repo: Repository,
    job: StoredJob,
    packed: PackedFailures,
    kept_clusters: Mapping[int, str],
) -> None:
    """Replace the stored failures, package versions and test set with those of `job`.

    `kept_clusters` gives, by position, the cluster that a failure joins if its signature is new.
    """
    connection.execute(delete(failures).where(failures.c.job_id == job.id))
    values = _result_columns(job.result, job.packages, job.test_set)
    connection.execute(update(jobs).where(jobs.c.id == job.id), values)
    _add_failures(connection, repo, job.id, job.context, job.result.failures, packed, kept_clusters)


def attach_to_pull(
    connection: Connection, repo: Repository, job_id: int, context: JobContext
) -> None:
    """Give a job that ran on a push the pull request that was opened for it afterwards."""
    names = ("pr", "author", "base_branch", "changed_files")
    values = {name: getattr(context, name) for name in names} | {"stale": True}
    connection.execute(update(jobs).where(jobs.c.repo_id == repo.id, jobs.c.id == job_id), values)


def save_verdicts(connection: Connection, stored: StoredJob, positions: list[int]) -> None:
    """Store the verdicts of the job and of its failures at these positions, as no longer stale."""
    rows = [
        codec.verdict_columns(stored.result.failures[position].verdict)
        | {"proves_flake": stored.proves_flake[position], "at": position}
        for position in positions
    ]
    if rows:
        is_failure = (failures.c.job_id == stored.id) & (failures.c.position == bindparam("at"))
        connection.execute(update(failures).where(is_failure), rows)
    values = _job_verdict_columns(stored.result) | {"stale": False}
    connection.execute(update(jobs).where(jobs.c.id == stored.id), values)


def load(
    connection: Connection, job_id: int, known_signatures: dict[int, Signature] | None = None
) -> StoredJob:
    """Load a job. Signatures in `known_signatures` are not decoded again, and others are added."""
    known = {} if known_signatures is None else known_signatures
    row = connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
    query = (
        select(failures, cast(signatures.c.parts, Text).label("parts"), signatures.c.cluster)
        .join(signatures, signatures.c.id == failures.c.signature_id)
        .where(failures.c.job_id == job_id)
        .order_by(failures.c.position)
    )
    failure_rows = [] if row.verdict == "passed" else connection.execute(query).all()
    diagnoses, swallowed, from_fork = [], row.swallowed, row.from_fork
    for each in failure_rows:
        if not (signature := known.get(each.signature_id)):
            signature = known[each.signature_id] = codec.signature_from(json.loads(each.parts))
        diagnoses.append(codec.diagnosis_from(each, swallowed, from_fork, signature))
    found = [each.failure for each in diagnoses]
    job = ParsedJob(row.source, row.name, found, row.swallowed, warnings=row.warnings)
    job.finished_sessions = row.finished_sessions
    context, result = as_record(JobContext, row), JobResult(job, diagnoses)
    proves_flake = [each.proves_flake for each in failure_rows]
    return StoredJob(row.id, context, row.state, row.test_set, row.packages, result, proves_flake)


def as_if_stored(
    job_id: int,
    context: JobContext,
    result: JobResult,
    packages: dict[str, str],
    test_set: str | None,
) -> StoredJob:
    """Return what `load` would after `add`, except for the clusters. It shares `result`'s parts."""
    loaded = JobResult(replace(result.job, name=context.name), result.failures)
    proves_flake = [False] * len(result.failures)
    return StoredJob(job_id, context, _state(result), test_set, packages, loaded, proves_flake)


def load_context(connection: Connection, job_id: int) -> JobContext:
    query = select(*(jobs.c[each.name] for each in fields(JobContext))).where(jobs.c.id == job_id)
    return as_record(JobContext, connection.execute(query).one())


def load_packages(connection: Connection, job_id: int) -> dict[str, str]:
    return dict(connection.scalar(select(jobs.c.packages).where(jobs.c.id == job_id)))


def attempts(connection: Connection, repo: Repository, context: JobContext) -> list[Row[Any]]:
    """Return the `id`, `attempt`, `digest` and `time` of this job's stored attempts in this run."""
    query = select(jobs.c.id, jobs.c.attempt, jobs.c.digest, jobs.c.time)
    query = query.filter_by(repo_id=repo.id, run=context.run, leg=context.leg)
    return list(connection.execute(query))


def _add_failures(
    connection: Connection,
    repo: Repository,
    job_id: int,
    context: JobContext,
    diagnoses: list[Diagnosis],
    packed: PackedFailures,
    kept_clusters: Mapping[int, str],
) -> None:
    if not diagnoses:
        return
    signature_ids = ClusterAssignment(connection, repo, packed.signatures, kept_clusters).save()
    of_job, leg = {"job_id": job_id, "repo_id": repo.id, "time": context.time}, context.leg
    rows = [
        {
            **row,
            **of_job,
            "subject": row["subject"] or leg,
            "signature_id": signature_ids[each.signature],
        }
        for row, each in zip(packed.rows, diagnoses, strict=True)
    ]
    connection.execute(insert(failures), rows)


def _result_columns(
    result: JobResult, packages: dict[str, str], test_set: str | None
) -> dict[str, object]:
    return _job_verdict_columns(result) | {
        "state": _state(result),
        "swallowed": result.job.swallowed,
        "finished_sessions": result.job.finished_sessions,
        "warnings": result.job.warnings,
        "packages": packages,
        "test_set": test_set,
    }


def _job_verdict_columns(result: JobResult) -> dict[str, object]:
    if worst := result.worst:
        return {"verdict": worst.verdict.outcome, "cause": worst.verdict.cause}
    return {"verdict": "passed", "cause": None}


def _state(result: JobResult) -> JobState:
    failed = [each for each in result.failures if not each.failure.passed_on_retry]
    if not failed:
        return "green"
    if any(each.failure.test for each in failed):
        return "tests-failed"
    own = (each for each in failed if each.failure.kind != "downstream" and not each.infra_cause)
    return "failed" if any(has_an_error(each.evidence) for each in own) else "void"
