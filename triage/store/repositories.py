"""Stores repositories and which of their pull requests are merged. They share no history."""

from dataclasses import replace

from sqlalchemy import Connection, delete, select, update

from triage.core.context import WATCHED_BY_DEFAULT, Repository
from triage.store import app_schema, stale
from triage.store.database import StoreError, as_record, upsert
from triage.store.schema import inputs, jobs, merged_pulls, repositories


def lock(connection: Connection, name: str) -> Repository:
    """Return the repository, created if need be, and lock out other writers until the commit."""
    query = select(repositories).where(repositories.c.name == name.lower()).with_for_update()
    if (row := connection.execute(query).first()) is None:
        new = {"name": name.lower(), "default_branch": "main", "watched": WATCHED_BY_DEFAULT}
        connection.execute(upsert(connection, repositories).on_conflict_do_nothing(), new)
        row = connection.execute(query).one()
    return as_record(Repository, row)


def get(connection: Connection, repo_id: int) -> Repository:
    query = select(repositories).where(repositories.c.id == repo_id)
    return as_record(Repository, connection.execute(query).one())


def lock_existing(connection: Connection, repo: Repository) -> Repository:
    """Lock a repository that was loaded earlier, or raise if it was renamed or deleted since.

    Unlike `lock`, this cannot bring back a deleted repository.
    """
    is_same = (repositories.c.id == repo.id, repositories.c.name == repo.name)
    row = connection.execute(select(repositories).where(*is_same).with_for_update()).first()
    if row is None:
        raise StoreError(f"{repo.name} has been renamed or removed")
    return as_record(Repository, row)


def find(connection: Connection, name: str | None) -> list[Repository]:
    """Return the named repository, or all if `name` is None. Raise if the name is unknown."""
    rows = connection.execute(select(repositories).order_by("name"))
    stored = [as_record(Repository, row) for row in rows]
    found = [each for each in stored if name is None or each.name == name.lower()]
    if name and not found:
        known = ", ".join(each.name for each in stored[:10]) or "none"
        raise StoreError(f"the database has no repository {name}; it has: {known}")
    return found


def set_branches(
    connection: Connection, repo: Repository, default: str | None, watched: tuple[str, ...] | None
) -> Repository:
    """Set the default branch and the watched branches. None leaves either as it is."""
    watched = repo.watched if watched is None else watched
    changed = replace(repo, default_branch=default or repo.default_branch, watched=watched)
    if changed != repo:
        values = {"default_branch": changed.default_branch, "watched": changed.watched}
        connection.execute(update(repositories).where(repositories.c.id == repo.id), values)
        stale.mark(connection, repo, "everything", "")
    return changed


def mark_merged(connection: Connection, repo: Repository, pr: int) -> None:
    row = {"repo_id": repo.id, "number": pr}
    insert = upsert(connection, merged_pulls).on_conflict_do_nothing()
    if connection.execute(insert.returning(merged_pulls.c.number), row).first():
        stale.mark(connection, repo, "merged", str(pr))


def is_merged(connection: Connection, repo: Repository, pr: int) -> bool:
    query = select(merged_pulls).filter_by(repo_id=repo.id, number=pr)
    return connection.execute(query).first() is not None


def delete_all_data(connection: Connection, repo: Repository) -> None:
    """Delete the repository and everything that is stored for it."""
    its_jobs = select(jobs.c.id).where(jobs.c.repo_id == repo.id)
    connection.execute(delete(inputs).where(inputs.c.job_id.in_(its_jobs)))
    for table in reversed(app_schema.metadata.sorted_tables):
        if "repo_id" in table.c:
            connection.execute(delete(table).where(table.c.repo_id == repo.id))
    connection.execute(delete(repositories).where(repositories.c.id == repo.id))
