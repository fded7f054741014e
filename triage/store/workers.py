"""The heartbeats of worker processes, and locks that hold across them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from weakref import WeakValueDictionary

from sqlalchemy import Connection, delete, func, select

from triage.core.context import short_key
from triage.store.app_schema import workers
from triage.store.database import Database, insert_or_update

_PRESUMED_DEAD_AFTER = timedelta(seconds=15)
_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_locks_guard = threading.Lock()


def save_heartbeat(connection: Connection, worker: str) -> None:
    now = _database_time(connection)
    insert_or_update(connection, workers, {"id": worker, "seen": now})
    connection.execute(delete(workers).where(workers.c.seen < now - timedelta(days=1)))


def alive(connection: Connection) -> set[str]:
    """Return the ids of the workers that have a recent heartbeat."""
    since = _database_time(connection) - _PRESUMED_DEAD_AFTER
    return set(connection.scalars(select(workers.c.id).where(workers.c.seen > since)))


@contextmanager
def exclusively(database: Database, name: str) -> Iterator[None]:
    """Hold the lock of this name, against all threads of all workers.

    Tasks take one before they post. A worker that is presumed dead may only be slow, and must not
    post at the same time as the one that took over its task.
    """
    if database.is_sqlite:
        # A SQLite database has one worker process.
        with _locks_guard:
            lock = _locks.setdefault(name, threading.Lock())
        with lock:
            yield
    else:
        with database.reading() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(int(short_key(name)[:15], 16))))
            yield


def _database_time(connection: Connection) -> datetime:
    """Return the time by the database's clock, since the workers' clocks may differ."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    return connection.execute(select(func.clock_timestamp())).scalar_one()  # type: ignore[no-any-return]
