"""Tracks which stored verdicts may be out of date.

When facts change, a *mark* is written that describes the affected verdicts. That costs the same
however many there are. Later, `flag_marked_jobs` finds the jobs and sets their `stale` column.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    case,
    delete,
    func,
    select,
    update,
)

from triage.core.context import Repository
from triage.store.batches import KEYS, batches
from triage.store.database import upsert
from triage.store.related_jobs import IS_NOT_ON_PR, MAX_JOBS_ON_BRANCH
from triage.store.schema import EPOCH, failures, jobs, signatures, stale_marks

# These values are stored. Each comment says what the mark's key is, and which jobs it affects.
MarkKind = Literal[
    "everything",  # No key: all failed jobs.
    "leg",  # A `JobContext.leg`: its failed jobs.
    "preexisting",  # A leg: its jobs with a failure that their base has too.
    "default-branch",  # A leg: jobs that fail a test that this leg failed on the default branch.
    "subject",  # A key from `jobs.subject_of`: jobs that fail that test.
    "cluster",  # A cluster id: jobs with a failure in it.
    "merged",  # The number of a merged pull request: jobs that fail a test that it failed.
]
_FAILING_SUBJECTS = select(failures.c.job_id).where(
    failures.c.repo_id == bindparam("repo"),
    failures.c.subject.in_(KEYS),
    # With this, all columns of the index `failures_by_subject` are used.
    failures.c.proves_flake.in_([False, True]),
    failures.c.time >= bindparam("since"),
)
_FLAG_BY_SUBJECT = update(jobs).where(jobs.c.id.in_(_FAILING_SUBJECTS)).values(stale=True)


def mark(
    connection: Connection, repo: Repository, kind: MarkKind, key: str, since: datetime = EPOCH
) -> None:
    """Mark verdicts as stale from `since` on. If the mark exists, it keeps the earlier time."""
    mark_all(connection, repo, kind, [key], since)


def mark_all(
    connection: Connection, repo: Repository, kind: MarkKind, keys: Collection[str], since: datetime
) -> None:
    """Do what `mark` does, for several keys in one statement."""
    if not keys:
        return
    insert = upsert(connection, stale_marks)
    old, new = stale_marks.c.since, insert.excluded.since
    columns, earlier = list(stale_marks.primary_key), case((new < old, new), else_=old)
    rows = [{"repo_id": repo.id, "kind": kind, "key": key, "since": since} for key in keys]
    query = insert.on_conflict_do_update(index_elements=columns, set_={old: earlier})
    connection.execute(query, rows)


def is_pending(connection: Connection, repo: Repository) -> bool:
    """Return whether the repository has any mark or any stale job."""
    marks = select(stale_marks.c.kind).where(stale_marks.c.repo_id == repo.id).limit(1)
    return bool(connection.scalar(marks) or stale_jobs(connection, repo, 1))


def stale_jobs(connection: Connection, repo: Repository, limit: int) -> list[int]:
    query = select(jobs.c.id).filter_by(repo_id=repo.id, stale=True)
    return list(connection.scalars(query.limit(limit)))


def flag_marked_jobs(connection: Connection, repo: Repository) -> None:
    """Delete the repository's marks, and set `stale` on the jobs that they affect."""
    marks = delete(stale_marks).where(stale_marks.c.repo_id == repo.id)
    # One job can mark thousands of subjects, all with its own time.
    subjects = defaultdict(list)
    for kind, key, since in connection.execute(marks.returning(*stale_marks.c[1:])).all():
        if kind == "subject":
            subjects[since].append(key)
        else:
            affected = update(jobs).where(_affects(repo, kind, key, since))
            connection.execute(affected, {"stale": True})
    for since, keys in subjects.items():
        for batch in batches(keys):
            connection.execute(_FLAG_BY_SUBJECT, {"repo": repo.id, "keys": batch, "since": since})


def _affects(repo: Repository, kind: MarkKind, key: str, since: datetime) -> ColumnElement[bool]:
    in_repo, has_failed = jobs.c.repo_id == repo.id, jobs.c.verdict != "passed"
    on_leg_since = in_repo & (jobs.c.leg == key) & (jobs.c.time >= since)
    failed = select(failures.c.job_id).where(failures.c.repo_id == repo.id)

    def subjects_in(*job_conditions: ColumnElement[bool]) -> Select[Any]:
        other = failures.alias()
        joined = select(other.c.subject).join(jobs, jobs.c.id == other.c.job_id)
        return joined.where(in_repo, *job_conditions).correlate(None)

    match kind:
        case "everything":
            return in_repo & has_failed
        case "leg":
            return on_leg_since & has_failed
        case "preexisting":
            its_failures = select(failures.c.job_id).where(failures.c.job_id == jobs.c.id)
            return on_leg_since & its_failures.where(failures.c.preexisting).exists()
        case "default-branch":
            # A streak is looked for only in the last few jobs, so older failures cannot matter.
            on_branch = (jobs.c.leg == key, jobs.c.branch == repo.default_branch)
            times = select(jobs.c.time).where(in_repo, *on_branch, jobs.c.state != "void")
            earlier = times.where(IS_NOT_ON_PR, jobs.c.time < since).correlate(None)
            oldest = earlier.order_by(jobs.c.time.desc()).offset(MAX_JOBS_ON_BRANCH).limit(1)
            is_recent = jobs.c.time >= func.coalesce(oldest.scalar_subquery(), 0)
            has_subject = failures.c.subject.in_(subjects_in(*on_branch, is_recent))
            return jobs.c.id.in_(failed.where(has_subject, failures.c.time >= since))
        case "cluster":
            members = select(signatures.c.id).filter_by(repo_id=repo.id, cluster=key)
            in_cluster = select(failures.c.job_id).where(failures.c.signature_id.in_(members))
            return jobs.c.id.in_(in_cluster)
        case "merged":
            has_subject = failures.c.subject.in_(subjects_in(jobs.c.pr == int(key)))
            return jobs.c.id.in_(failed.where(has_subject))
    raise ValueError(kind)
