"""Stores the ranges of commits in which a branch broke. Ranges that overlap share their commits."""

from dataclasses import asdict
from datetime import datetime

from sqlalchemy import Connection, delete, select

from triage.core.commits import BranchCommit, CommitRange
from triage.core.context import JobContext, Repository
from triage.store.database import as_record, insert_or_update
from triage.store.related_jobs import IS_NOT_ON_PR
from triage.store.schema import commit_ranges, commits, jobs


def get_commit(connection: Connection, repo: Repository, sha: str) -> BranchCommit | None:
    row = connection.execute(select(commits).filter_by(repo_id=repo.id, sha=sha)).first()
    return as_record(BranchCommit, row) if row else None


def get_range(
    connection: Connection, repo: Repository, last_pass: str, first_failure: str
) -> CommitRange:
    """Return the stored range, or else one with the status `unknown`."""
    query = select(commit_ranges).filter_by(last_pass=last_pass, first_failure=first_failure)
    row = connection.execute(query.filter_by(repo_id=repo.id)).first()
    if row is None:
        return CommitRange(last_pass, first_failure)
    query = select(commits).where(commits.c.repo_id == repo.id, commits.c.sha.in_(row.shas))
    by_sha = {each.sha: as_record(BranchCommit, each) for each in connection.execute(query)}
    in_order = tuple(by_sha[sha] for sha in row.shas)
    return CommitRange(last_pass, first_failure, row.status, row.total, in_order)


def ranges_not_to_fetch(
    connection: Connection, repo: Repository, failed_since: datetime
) -> set[tuple[str, str]]:
    """Return the ends of the ranges that are known, or whose fetch failed since the given time."""
    columns = commit_ranges.c
    query = select(columns.last_pass, columns.first_failure).where(columns.repo_id == repo.id)
    query = query.where((columns.status != "unknown") | (columns.fetched > failed_since))
    return {(row.last_pass, row.first_failure) for row in connection.execute(query)}


def save_range(
    connection: Connection, repo: Repository, commit_range: CommitRange, now: datetime
) -> None:
    row = asdict(commit_range)
    shared = {"repo_id": repo.id, "fetched": now}
    # A stored commit gets the new time too, so that `prune` keeps it as long as this range.
    for commit in row.pop("commits"):
        insert_or_update(connection, commits, commit | shared)
    shas = [commit.sha for commit in commit_range.commits]
    insert_or_update(connection, commit_ranges, row | shared | {"shas": shas})


def files_changed_on_branch(
    connection: Connection, repo: Repository, last_pass: JobContext, first_failure: JobContext
) -> tuple[str, ...]:
    """Return the changed files that were recorded with the branch's jobs between these two."""
    query = select(jobs.c.changed_files).where(
        jobs.c.repo_id == repo.id,
        jobs.c.time.between(last_pass.time, first_failure.time),
        jobs.c.branch == first_failure.branch,
        jobs.c.sha != last_pass.sha,
        IS_NOT_ON_PR,
        ~jobs.c.from_fork,
    )
    return tuple(sorted({path for paths in connection.scalars(query) for path in paths}))


def prune(connection: Connection, repo: Repository, before: datetime) -> None:
    """Delete the ranges that were fetched before this time, and the commits that only they had."""
    for table in (commit_ranges, commits):
        connection.execute(
            delete(table).where(table.c.repo_id == repo.id, table.c.fetched < before)
        )
