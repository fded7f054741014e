"""Frees space in a database whose disk may be nearly full."""

from datetime import datetime

from sqlalchemy import func, select

from triage.core.context import Repository
from triage.store import inputs, schema
from triage.store.database import Database, as_store_error


def drop_old_files(database: Database, repo: Repository, before: datetime) -> int:
    """Delete the files of jobs older than `before`, and return how many files there were.

    Each job has its own transaction. SQLite may overwrite what it deletes, and then needs as much
    free disk space as one transaction deletes.
    """
    job_id, jobs = schema.inputs.c.job_id, schema.jobs
    query = select(job_id, func.count()).join(jobs).group_by(job_id)
    with database.reading() as connection:
        old = connection.execute(query.where(jobs.c.repo_id == repo.id, jobs.c.time < before)).all()
    for job, _ in old:
        with database.writing() as connection:
            inputs.drop(connection, job)
    return sum(files for _, files in old)


def compact_if_worthwhile(database: Database) -> None:
    """Give free space back to the file system, if there is any. That needs room for a copy."""
    if not database.is_sqlite:
        return
    with database.reading() as connection:
        free_pages = connection.exec_driver_sql("PRAGMA freelist_count").scalar()
    if free_pages:
        with as_store_error(database.label):
            database.compact()
