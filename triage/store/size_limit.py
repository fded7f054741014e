"""Keeps a SQLite database small enough to be stored and fetched again at each `triage run`."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, func, select, tuple_, update
from sqlalchemy.sql import Select

from triage.core.context import Repository
from triage.store import commits, inputs, schema
from triage.store.app_schema import pulls, run_jobs, runs, tasks
from triage.store.database import Database, as_store_error
from triage.store.schema import clusters, failures, jobs, signature_keys, signatures, test_sets

_LOGS_KEPT_FOR = timedelta(days=7)
_PACKAGES_KEPT_FOR = timedelta(days=14)
# The shares of the limit. The rest is room for the free pages that are left between compactions.
_SHARE_OF_LOGS, _SHARE_OF_HISTORY, _SHARE_OF_FREE_PAGES = 0.15, 0.8, 0.04
# Verdicts look back 30 days, and a sweep would read a younger run again if it were deleted.
_AGES_TO_DELETE = [timedelta(days=days) for days in (*range(360, 90, -30), *range(90, 34, -5))]


def keep_under(database: Database, repo: Repository, max_bytes: int) -> bool:
    """Delete old logs and, if need be, old history. Return whether the file now fits the limit."""
    now, room = datetime.now(UTC), max_bytes * _SHARE_OF_HISTORY
    with database.writing() as connection:
        _drop_logs(connection, repo, now - _LOGS_KEPT_FOR, max_bytes * _SHARE_OF_LOGS)
    # What says the least goes first.
    steps: list[Callable[[Connection, Repository], None]] = [
        partial(_shorten_green_jobs, before=now - _PACKAGES_KEPT_FOR),
        partial(_delete_history, before=now - _AGES_TO_DELETE[-1], only_green_pulls=True),
        *(partial(_delete_history, before=now - age) for age in _AGES_TO_DELETE),
    ]
    for step in steps:
        with database.writing() as connection:
            if _bytes_without_logs(connection) <= room:
                break
            changes = _count_changes(connection)
            step(connection, repo)
            has_changed = _count_changes(connection) > changes
        if has_changed:
            # Until then, pages that are only partly emptied count as full.
            _compact(database)
    with database.reading() as connection:
        free = _bytes(connection, "freelist_count")
    if free > max_bytes * _SHARE_OF_FREE_PAGES:
        _compact(database)
    with database.reading() as connection:
        return _bytes(connection, "page_count") <= max_bytes


def _compact(database: Database) -> None:
    with as_store_error(database.label):
        database.compact()


def _count_changes(connection: Connection) -> int:
    return int(connection.execute(select(func.total_changes())).scalar_one())


def _bytes(connection: Connection, pragma: str) -> int:
    query = f"SELECT {pragma} * page_size FROM pragma_{pragma}, pragma_page_size"
    return int(connection.exec_driver_sql(query).scalar_one())


def _bytes_without_logs(connection: Connection) -> int:
    logs = connection.scalar(select(func.sum(func.length(schema.inputs.c.data)))) or 0
    return _bytes(connection, "page_count") - _bytes(connection, "freelist_count") - logs


def _drop_logs(connection: Connection, repo: Repository, before: datetime, room: float) -> None:
    """Keep the newest files that fit, and those that will be read again with a run's artifacts."""
    unread = select(runs.c.id).where(runs.c.repo_id == repo.id, ~runs.c.is_read)
    late = select(tasks.c.arguments).filter_by(repo_id=repo.id, kind="artifacts")
    needed = {*connection.scalars(unread), *(each["id"] for each in connection.scalars(late))}
    needed_runs, size = set(map(str, needed)), func.sum(func.length(schema.inputs.c.data))
    query = select(jobs.c.id, jobs.c.run, jobs.c.time, size).join(schema.inputs)
    query = query.where(jobs.c.repo_id == repo.id).group_by(jobs.c.id).order_by(jobs.c.time.desc())
    for job_id, run, time, its_size in connection.execute(query).all():
        if run in needed_runs or (time >= before and its_size <= room):
            room -= its_size
        else:
            inputs.drop(connection, job_id)


def _shorten_green_jobs(connection: Connection, repo: Repository, before: datetime) -> None:
    """Drop the packages and changed files of old green jobs that no failure is compared with.

    Those that stay are on a failure's commit, or are the last before a failure or on their branch.
    """
    following = func.lead(jobs.c.state).over(
        partition_by=(jobs.c.leg, jobs.c.branch), order_by=jobs.c.time
    )
    turns = (
        select(jobs.c.id, following.label("following")).where(jobs.c.repo_id == repo.id).subquery()
    )
    before_green = select(turns.c.id).where(turns.c.following == "green")
    is_plain = jobs.c.repo_id == repo.id, jobs.c.state == "green", jobs.c.time < before
    query = update(jobs).where(*is_plain, _has_no_failure_on_commit(repo))
    query = query.where(jobs.c.pr.is_not(None) | jobs.c.id.in_(before_green))
    has_any = func.length(jobs.c.packages) + func.length(jobs.c.changed_files) > len("{}[]")
    connection.execute(query.where(has_any), {"packages": {}, "changed_files": []})


def _has_no_failure_on_commit(repo: Repository) -> ColumnElement[bool]:
    """Return the condition that neither a job nor another attempt at it has a failure."""
    failed = select(jobs.c.leg, jobs.c.sha).join(failures).where(jobs.c.repo_id == repo.id)
    return tuple_(jobs.c.leg, jobs.c.sha).not_in(failed.correlate(None))


def _delete_history(
    connection: Connection, repo: Repository, before: datetime, only_green_pulls: bool = False
) -> None:
    """Delete old runs and jobs, except those that an open pull request's comment shows."""
    heads = select(pulls.c.head).where(pulls.c.repo_id == repo.id, pulls.c.is_open)
    shown = select(runs.c.id).where(runs.c.repo_id == repo.id, runs.c.pr_head.in_(heads))
    is_old = runs.c.repo_id == repo.id, runs.c.created < before, runs.c.id.not_in(shown)
    of_old_run = run_jobs.c.run_id.in_(select(runs.c.id).where(*is_old))
    connection.execute(delete(run_jobs).where(run_jobs.c.repo_id == repo.id, of_old_run))
    connection.execute(delete(runs).where(*is_old))
    is_closed = pulls.c.repo_id == repo.id, ~pulls.c.is_open, pulls.c.updated < before
    connection.execute(delete(pulls).where(*is_closed))

    kept_runs = select(cast(runs.c.id, Text)).where(runs.c.repo_id == repo.id)
    old = select(jobs.c.id).where(jobs.c.repo_id == repo.id, jobs.c.time < before)
    old = old.where(jobs.c.run.not_in(kept_runs))
    if only_green_pulls:
        # A green job on a commit that has a failure may be what proves that failure flaky.
        old = old.where(jobs.c.pr.is_not(None), _has_no_failure_on_commit(repo))
    else:
        commits.prune(connection, repo, before)
    _delete_jobs(connection, repo, old.correlate(None))


def _delete_jobs(connection: Connection, repo: Repository, job_ids: Select[int]) -> None:
    """Delete jobs, and the sets of tests and the clusters that only they had."""
    for table in (schema.inputs, failures):
        connection.execute(delete(table).where(table.c.job_id.in_(job_ids)))
    connection.execute(delete(jobs).where(jobs.c.id.in_(job_ids)))
    in_use = select(jobs.c.test_set).where(jobs.c.repo_id == repo.id, jobs.c.test_set.is_not(None))
    is_unused = test_sets.c.repo_id == repo.id, test_sets.c.digest.not_in(in_use)
    connection.execute(delete(test_sets).where(*is_unused))

    has_failures = signatures.c.id.in_(select(failures.c.signature_id))
    of_repo = signatures.c.repo_id == repo.id, signatures.c.cluster.is_not(None)
    seen = select(signatures.c.cluster).where(*of_repo, has_failures).correlate(None)
    # A cluster that a maintainer has edited stays, in case its failure comes back.
    is_ended = clusters.c.repo_id == repo.id, ~clusters.c.pinned, clusters.c.id.not_in(seen)
    connection.execute(delete(clusters).where(*is_ended, clusters.c.merged_into.is_(None)))
    left = select(clusters.c.id).where(clusters.c.repo_id == repo.id).correlate(None)
    is_alias = clusters.c.repo_id == repo.id, clusters.c.merged_into.is_not(None)
    connection.execute(delete(clusters).where(*is_alias, clusters.c.merged_into.not_in(left)))
    has_no_cluster = signatures.c.cluster.is_(None) | signatures.c.cluster.not_in(left)
    unused = select(signatures.c.id).where(signatures.c.repo_id == repo.id, ~has_failures)
    unused = unused.where(has_no_cluster).correlate(None)
    connection.execute(delete(signature_keys).where(signature_keys.c.signature_id.in_(unused)))
    connection.execute(delete(signatures).where(signatures.c.id.in_(unused)))


def has_jobs(connection: Connection) -> bool:
    return connection.scalar(select(jobs.c.id).limit(1)) is not None
