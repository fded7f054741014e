"""Which workers are alive, and how they take turns."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from weakref import WeakValueDictionary

from sqlalchemy import Connection, delete, func, select

from triage.core.context import short_key
from triage.store.app_schema import workers
from triage.store.database import Database, put

PRESUMED_DEAD = timedelta(seconds=15)
_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_making_a_lock = threading.Lock()


def beat(connection: Connection, worker: str) -> None:
    now = _now(connection)
    put(connection, workers, {"id": worker, "seen": now})
    connection.execute(delete(workers).where(workers.c.seen < now - timedelta(days=1)))


def alive(connection: Connection) -> set[str]:
    query = select(workers.c.id).where(workers.c.seen > _now(connection) - PRESUMED_DEAD)
    return set(connection.scalars(query))


@contextmanager
def exclusively(database: Database, name: str) -> Iterator[None]:
    """A worker that is presumed dead may only be slow, and must not post beside its successor."""
    if database.is_sqlite:
        with _making_a_lock:
            lock = _locks.setdefault(name, threading.Lock())
        with lock:
            yield
    else:
        with database.reading() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(int(short_key(name)[:15], 16))))
            yield


def _now(connection: Connection) -> datetime:
    """The machines' clocks may differ, so the server's is used."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    return connection.execute(select(func.clock_timestamp())).scalar_one()  # type: ignore[no-any-return]
