"""Opens a database for a command that runs the bot's tasks itself, in the place of a worker."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from triage.store import workers
from triage.store.database import Database, StoreError, as_store_error, database_url

_LOCK = 0x747269616766  # The id of a PostgreSQL advisory lock, next to that for migrations.


@contextmanager
def open_for_sole_use(location: str) -> Iterator[Database]:
    """Open or create a database. Raise StoreError if a worker or another such command uses it."""
    with ExitStack() as stack:
        database = stack.enter_context(Database(location, create=True))
        in_use = StoreError(f"{database.label} is in use by the App, or by another `triage run`")
        if database.is_sqlite:
            # A worker holds the same lock, or waits for it.
            file = stack.enter_context(Path(f"{database.label}-lock").open("w"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise in_use from None
        else:
            connection = stack.enter_context(database.reading())
            is_locked = connection.scalar(select(func.pg_try_advisory_xact_lock(_LOCK)))
            if not is_locked or workers.alive(connection):
                raise in_use
        yield database


@contextmanager
def open_copy(location: str) -> Iterator[Database]:
    """Open a temporary copy of a SQLite file. It is empty for a missing file, or for PostgreSQL."""
    url = database_url(location)
    with TemporaryDirectory(prefix="triage-") as folder:
        copy = str(Path(folder, "copy.db"))
        if url.get_backend_name() == "sqlite" and Path(url.database or "").exists():
            with Database(location, read_only=True) as original, as_store_error(original.label):
                original.save_copy(copy)
        with Database(copy, create=True) as database:
            yield database
