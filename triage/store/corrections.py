"""Stores maintainers' corrections of verdicts. An undone one is kept, to show who did what."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from triage.core.context import Repository
from triage.store.schema import corrections, failures, jobs, signatures


def add(connection: Connection, repo: Repository, cluster: str, **columns: object) -> None:
    """Store a correction, with the tests and jobs that the cluster has now, which it covers."""
    seen = connection.execute(
        select(failures.c.test, jobs.c.leg)
        .join(signatures, signatures.c.id == failures.c.signature_id)
        .join(jobs, jobs.c.id == failures.c.job_id)
        .where(signatures.c.repo_id == repo.id, signatures.c.cluster == cluster)
        .distinct()
    ).all()
    row = {
        "repo_id": repo.id,
        "cluster": cluster,
        "last_job_id": connection.scalar(select(func.max(jobs.c.id))) or 0,
        "subjects": sorted({each.test or "" for each in seen}),
        "legs": sorted({each.leg for each in seen}),
    }
    connection.execute(insert(corrections), row | columns)


def of_cluster(connection: Connection, repo: Repository, cluster: str) -> list[Row[Any]]:
    """Return the cluster's corrections, newest first, including those that were undone."""
    query = select(corrections).filter_by(repo_id=repo.id, cluster=cluster)
    return list(connection.execute(query.order_by(corrections.c.id.desc())))


def in_force(connection: Connection, repo: Repository, cluster: str) -> list[Row[Any]]:
    """Return the cluster's corrections that were not undone, newest first."""
    return [row for row in of_cluster(connection, repo, cluster) if row.undone_at is None]


def undo(connection: Connection, correction_id: int, who: str, time: datetime) -> None:
    values = {"undone_by": who, "undone_at": time}
    connection.execute(update(corrections).where(corrections.c.id == correction_id), values)
