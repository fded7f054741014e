"""Webhook events that the server has acknowledged and no worker has handled yet."""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime

from sqlalchemy import create_engine, delete, event, func, insert, select

from triage.store.app_schema import inbox
from triage.store.database import Database, as_store_error, set_up_sqlite

_BATCH_SIZE = 100
# More than the event of a run, a job or a pull request usually takes.
_TEST_EVENT_BYTES = 48 << 10


class Inbox:
    def __init__(self, database: Database) -> None:
        self._engine, self._label = database.engine, database.label
        self._write_lock: AbstractContextManager[object] = nullcontext()
        if database.is_sqlite:
            # SQLite has one writer at a time. In a separate file, no task delays a response.
            self._label = f"{database.label}-inbox"
            self._engine = create_engine(database.url.set(database=self._label))
            event.listen(self._engine, "connect", set_up_sqlite)
            # SQLite's busy handler sleeps for far longer than a write takes.
            self._write_lock = threading.Lock()
            with as_store_error(self._label):
                inbox.create(self._engine, checkfirst=True)

    def add(self, name: str, body: bytes) -> None:
        row = {"event": name, "received": datetime.now(UTC), "body": body}
        with as_store_error(self._label), self._write_lock, self._engine.begin() as connection:
            connection.execute(insert(inbox), row)

    def check_writable(self) -> None:
        """Raise StoreError if an event cannot be stored now. Reading works even on a full disk."""
        # Random, so that PostgreSQL cannot compress it.
        row = {"event": "", "received": datetime.now(UTC), "body": os.urandom(_TEST_EVENT_BYTES)}
        with as_store_error(self._label), self._write_lock, self._engine.begin() as connection:
            # In one transaction, so that its pages are written but no worker ever sees the row.
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            added = connection.scalar(insert(inbox).returning(inbox.c.id), row)
            connection.execute(delete(inbox).where(inbox.c.id == added))

    def drain(self, handle: Callable[[str, datetime, bytes], None]) -> int:
        """Handle and delete a batch of the oldest events, and return how many there were.

        `handle` gets the name, time and body of each. After an error the whole batch is repeated.
        """
        query = select(inbox).order_by(inbox.c.id).limit(_BATCH_SIZE)
        with as_store_error(self._label), self._engine.begin() as connection:
            events = connection.execute(query.with_for_update(skip_locked=True)).all()
            for each in events:
                handle(each.event, each.received, each.body)
            if events:
                connection.execute(delete(inbox).where(inbox.c.id.in_(e.id for e in events)))
        return len(events)

    def backlog(self) -> tuple[int, datetime | None]:
        """Return how many events are waiting, and when the oldest was received."""
        query = select(func.count(), func.min(inbox.c.received))
        with as_store_error(self._label), self._engine.connect() as connection:
            count, oldest = connection.execute(query).one()
        return count, oldest
