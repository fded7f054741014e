"""Marks that say which cached verdicts new facts may have changed.

Writing a mark costs the same however many verdicts it touches. They are found when settled.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, case, delete, func, select, update

from triage.core.context import Repository
from triage.store.database import upsert
from triage.store.neighbours import MAX_RESULTS
from triage.store.schema import EPOCH, failures, jobs, signatures, stale_marks

MarkKind = Literal[
    "leg", "default-branch", "subject", "preexisting", "cluster", "merged", "everything"
]


def mark(
    connection: Connection, repo: Repository, kind: MarkKind, key: str, since: datetime = EPOCH
) -> None:
    insert = upsert(connection, stale_marks)
    old, new = stale_marks.c.since, insert.excluded.since
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=list(stale_marks.primary_key),
            set_={"since": case((new < old, new), else_=old)},
        ),
        {"repo_id": repo.id, "kind": kind, "key": key, "since": since},
    )


def is_pending(connection: Connection, repo: Repository) -> bool:
    marks = select(stale_marks.c.kind).where(stale_marks.c.repo_id == repo.id).limit(1)
    return bool(connection.scalar(marks) or stale_jobs(connection, repo, 1))


def stale_jobs(connection: Connection, repo: Repository, most: int) -> list[int]:
    query = select(jobs.c.id).where(jobs.c.repo_id == repo.id, jobs.c.stale == True)  # noqa: E712
    return list(connection.scalars(query.limit(most)))


def flag_marked_jobs(connection: Connection, repo: Repository) -> None:
    """Turn the marks into flags on the jobs that they touch."""
    taken = delete(stale_marks).where(stale_marks.c.repo_id == repo.id)
    for kind, key, since in connection.execute(taken.returning(*stale_marks.c[1:])).all():
        for touched in _touched(repo, kind, key, since):
            connection.execute(update(jobs).where(touched), {"stale": True})


def _touched(
    repo: Repository, kind: MarkKind, key: str, since: datetime
) -> Iterator[ColumnElement[bool]]:
    in_repo = jobs.c.repo_id == repo.id
    failed = select(failures.c.job_id).where(failures.c.repo_id == repo.id)

    def subjects(*conditions: ColumnElement[bool]) -> Select[Any]:
        other = failures.alias()
        joined = select(other.c.subject).join(jobs, jobs.c.id == other.c.job_id)
        return joined.where(in_repo, *conditions).correlate(None)

    if kind == "everything":
        yield in_repo & (jobs.c.verdict != "passed")
    elif kind == "leg":
        yield in_repo & (jobs.c.leg == key) & (jobs.c.time >= since) & (jobs.c.verdict != "passed")
    elif kind == "preexisting":
        is_so = select(failures.c.job_id).where(
            failures.c.job_id == jobs.c.id, failures.c.preexisting
        )
        yield in_repo & (jobs.c.leg == key) & (jobs.c.time >= since) & is_so.exists()
    elif kind == "subject":
        yield jobs.c.id.in_(failed.where(failures.c.subject == key, failures.c.time >= since))
    elif kind == "cluster":
        members = select(signatures.c.id).where(
            signatures.c.repo_id == repo.id, signatures.c.cluster == key
        )
        yield jobs.c.id.in_(select(failures.c.job_id).where(failures.c.signature_id.in_(members)))
    elif kind == "default-branch":
        # A run of failures is looked for only in the last few results before a job.
        on_branch = (jobs.c.leg == key, jobs.c.branch == repo.default_branch)
        results = select(jobs.c.time).where(in_repo, *on_branch, jobs.c.state != "void")
        earlier = results.where((jobs.c.pr + 0).is_(None), jobs.c.time < since).correlate(None)
        horizon = earlier.order_by(jobs.c.time.desc()).offset(MAX_RESULTS).limit(1)
        tests = subjects(*on_branch, jobs.c.time >= func.coalesce(horizon.scalar_subquery(), 0))
        yield jobs.c.id.in_(failed.where(failures.c.subject.in_(tests), failures.c.time >= since))
    elif kind == "merged":
        yield jobs.c.id.in_(failed.where(failures.c.subject.in_(subjects(jobs.c.pr == int(key)))))
