"""Counts how often each job of a matrix ran, and where."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from triage.core.context import Repository
from triage.store.schema import jobs


class JobCount(NamedTuple):
    name: str
    runner: str | None
    test_set: str | None
    jobs: int


def job_counts(
    connection: Connection,
    repo: Repository,
    workflow: str,
    name_prefix: str,
    between: tuple[datetime, datetime],
) -> list[JobCount]:
    """Count the jobs whose name starts so, except those stopped before they tested anything."""
    keys = jobs.c.name, jobs.c.runner, jobs.c.test_set
    query = select(*keys, func.count()).where(
        jobs.c.repo_id == repo.id,
        jobs.c.time.between(*between),
        jobs.c.workflow == workflow,
        jobs.c.name.startswith(name_prefix, autoescape=True),
        jobs.c.state != "void",
    )
    return list(map(JobCount._make, connection.execute(query.group_by(*keys))))
