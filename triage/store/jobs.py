"""Writing and reading jobs with their failures."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, insert, select, update

from classifiers.decide import has_an_error
from triage.analysis.results import Diagnosis, JobResult
from triage.core.context import JobContext, Repository, short_key
from triage.core.failure import Failure, ParsedJob
from triage.core.names import name_parts
from triage.store import clusters, codec
from triage.store.rows import as_record
from triage.store.schema import failures, jobs, signatures

# `void`: the job was stopped before it could say anything about the code.
State = Literal["green", "tests-failed", "failed", "void"]


@dataclass(slots=True)
class StoredJob:
    id: int
    context: JobContext
    state: State
    test_set: str | None
    packages: dict[str, str]
    digest: str
    result: JobResult
    proofs: list[bool]
    """For each failure, whether it is stored as proof of a flake."""


def subject_of(test: str | None, leg: str) -> str:
    """Formats agree only on a test's last part, so compare whole names after a look-up."""
    return short_key(name_parts(test)[-1]) if test else leg


def add(
    connection: Connection,
    repo: Repository,
    context: JobContext,
    judged: JobResult,
    **observed: object,
) -> int:
    row = asdict(context) | _outcome_columns(judged) | observed
    row |= {"repo_id": repo.id, "leg": context.leg, "matrix": context.matrix, "stale": False}
    job_id: int = connection.execute(insert(jobs).returning(jobs.c.id), row).scalar_one()
    _add_failures(connection, repo, job_id, context, judged.failures, {})
    return job_id


def replace_failures(
    connection: Connection,
    repo: Repository,
    stored: StoredJob,
    judged: JobResult,
    heirs: Mapping[int, str],
    **observed: object,
) -> None:
    """`heirs` gives, by position, the cluster that a failure stays in if its signature is new."""
    connection.execute(delete(failures).where(failures.c.job_id == stored.id))
    connection.execute(
        update(jobs).where(jobs.c.id == stored.id), _outcome_columns(judged) | observed
    )
    _add_failures(connection, repo, stored.id, stored.context, judged.failures, heirs)


def join_pull(connection: Connection, repo: Repository, job_id: int, context: JobContext) -> None:
    """It ran on a push, before its pull request was opened."""
    names = ("pr", "author", "base_branch", "changed_files")
    values = {name: getattr(context, name) for name in names} | {"stale": True}
    connection.execute(update(jobs).where(jobs.c.repo_id == repo.id, jobs.c.id == job_id), values)


def save_verdicts(connection: Connection, stored: StoredJob, positions: list[int]) -> None:
    rows = [
        codec.verdict_columns(stored.result.failures[position].verdict)
        | {"proves_flake": stored.proofs[position], "at": position}
        for position in positions
    ]
    if rows:
        each = (failures.c.job_id == stored.id) & (failures.c.position == bindparam("at"))
        connection.execute(update(failures).where(each), rows)
    values = _verdict_columns(stored.result) | {"stale": False}
    connection.execute(update(jobs).where(jobs.c.id == stored.id), values)


def ids_where(
    connection: Connection, repo: Repository, *conditions: ColumnElement[bool]
) -> list[int]:
    query = select(jobs.c.id).where(jobs.c.repo_id == repo.id, *conditions)
    return sorted(connection.scalars(query))


def load(connection: Connection, job_id: int) -> StoredJob:
    row = connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
    context = context_of(row)
    query = (
        select(failures, signatures.c.parts, signatures.c.cluster)
        .join(signatures, signatures.c.id == failures.c.signature_id)
        .where(failures.c.job_id == job_id)
        .order_by(failures.c.position)
    )
    rows = [] if row.verdict == "passed" else connection.execute(query).all()
    judged = [_judged_failure(each, row) for each in rows]
    found = [each.failure for each in judged]
    job = ParsedJob(row.source, row.name, found, row.swallowed, warnings=row.warnings)
    proofs = [each.proves_flake for each in rows]
    return StoredJob(
        row.id,
        context,
        row.state,
        row.test_set,
        row.packages,
        row.digest,
        JobResult(job, judged),
        proofs,
    )


def context_of(row: Row[Any]) -> JobContext:
    return as_record(JobContext, row)


def _judged_failure(row: Row[Any], job: Row[Any]) -> Diagnosis:
    failure: Failure = codec.failure_from(row.facts)
    return Diagnosis(
        failure,
        codec.signature_from(row.parts),
        codec.evidence_from(row.facts, failure, job.swallowed, job.from_fork),
        codec.verdict_from(row),
        row.facts["follows"],
        row.cluster,
        headline=codec.headline_from(row.facts),
    )


def _add_failures(
    connection: Connection,
    repo: Repository,
    job_id: int,
    context: JobContext,
    found: list[Diagnosis],
    heirs: Mapping[int, str],
) -> None:
    placed: dict[object, int] = {}
    rows = []
    for position, judged in enumerate(found):
        if judged.signature not in placed:
            heir_of = heirs.get(position)
            placed[judged.signature] = clusters.place(connection, repo, judged.signature, heir_of)
        rows.append(
            codec.verdict_columns(judged.verdict)
            | {"job_id": job_id, "position": position, "repo_id": repo.id, "time": context.time}
            | {
                "test": judged.failure.test,
                "subject": subject_of(judged.failure.test, context.leg),
                "signature_id": placed[judged.signature],
                "passed_on_retry": judged.failure.passed_on_retry,
                "infra_cause": judged.infra_cause,
                "proves_flake": False,
                "facts": codec.facts_of(judged),
            }
        )
    if rows:
        connection.execute(insert(failures), rows)


def _outcome_columns(judged: JobResult) -> dict[str, object]:
    job = judged.job
    facts = {"state": _state(judged), "swallowed": job.swallowed, "warnings": job.warnings}
    return facts | _verdict_columns(judged)


def _verdict_columns(judged: JobResult) -> dict[str, object]:
    return {
        "verdict": judged.outcome,
        "cause": worst.verdict.cause if (worst := judged.worst) else None,
    }


def _state(judged: JobResult) -> State:
    standing = [each for each in judged.failures if not each.failure.passed_on_retry]
    if not standing:
        return "green"
    if any(each.failure.test for each in standing):
        return "tests-failed"
    telling = (e for e in standing if e.failure.kind != "downstream" and not e.infra_cause)
    return "failed" if any(has_an_error(each.evidence) for each in telling) else "void"
