"""Opens and migrates a SQLite or PostgreSQL database, and has the helpers that queries share."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sqlalchemy import URL, Row, Table, create_engine, event, inspect, make_url, text
from sqlalchemy import Connection as Connection
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from triage.core.failure import InputError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Dataclass = TypeVar("_Dataclass", bound="DataclassInstance")

VERSION_TABLE = "triage_version"
_MIGRATIONS = Path(__file__).parent / "migrations"
_BUSY_SECONDS = 120
_MIGRATION_LOCK = 0x747269616765  # The id of a PostgreSQL advisory lock: "triage" in ASCII.


class StoreError(InputError):
    """The database cannot be used, or does not hold what was asked for."""


class UnavailableError(StoreError):
    """The database is out of reach, busy or full. The same request may work later."""


@contextmanager
def as_store_error(label: str) -> Iterator[None]:
    """Turn a driver's error into a `StoreError` whose message starts with `label`."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        if isinstance(error, OperationalError | InterfaceError | sqlite3.OperationalError):
            raise UnavailableError(f"{label}: {cause}") from error
        raise StoreError(f"{label}: {cause}") from error


def database_url(location: str) -> URL:
    """Return the URL for a file's path, a sqlite:/// URL or a postgresql:// URL."""
    if "://" not in location:
        return URL.create("sqlite", database=str(Path(location).expanduser().absolute()))
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise StoreError("the database URL is malformed") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or not url.database:
        raise StoreError("the database must be a file, a sqlite:/// URL or a postgresql:// URL")
    return url


class Database:
    """An open database. Opening it brings its schema up to date, unless it is `read_only`.

    With `read_only`, nothing is written, no writer waits, and permission to read is enough.
    """

    def __init__(
        self, location: str, create: bool = False, read_only: bool = False, migrate: bool = True
    ) -> None:
        self.url = database_url(location)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.label = str(self.url.database if self.is_sqlite else self.url)
        if self.is_sqlite and not create and not Path(self.label).exists():
            raise StoreError(
                f"{self.label}: no such database; `triage sync` or `triage ingest` creates one"
            )
        url = _url_for_reading(self.url) if read_only and self.is_sqlite else self.url
        try:
            self.engine = create_engine(
                url, pool_pre_ping=not self.is_sqlite, hide_parameters=True, max_overflow=25
            )
        except ImportError:
            raise StoreError("PostgreSQL needs a driver: install ci-triage[postgres]") from None
        if self.is_sqlite:
            event.listen(self.engine, "connect", _forbid_writes if read_only else set_up_sqlite)
        elif read_only:
            self.engine.update_execution_options(
                isolation_level="REPEATABLE READ", postgresql_readonly=True
            )
        with self.reading() as connection:
            self.version = self._version(connection)
            """The number of its last migration, or None if it is empty."""
        if self.version is not None and self.version not in _versions():
            raise StoreError(f"{self.label} was written by a newer triage (schema {self.version})")
        if migrate and not read_only:
            self.migrate()

    @property
    def has_current_schema(self) -> bool:
        return self.version == _versions()[-1]

    def __enter__(self) -> Database:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a transaction for writing.

        SQLite admits one writer at a time. On PostgreSQL, lock the repository to get the same.
        """
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection
            connection.commit()

    def compact(self) -> None:
        """Give freed space back to the file system. PostgreSQL does so by itself."""
        if self.is_sqlite:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")

    def save_copy(self, path: str) -> None:
        """Write a consistent copy of a SQLite database to a new file."""
        with self.engine.connect() as connection, closing(sqlite3.connect(path)) as copy:
            cast(sqlite3.Connection, connection.connection.driver_connection).backup(copy)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with as_store_error(self.label), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(begin)
            yield connection

    def migrate(self, version: str | None = None) -> None:
        """Bring the schema up to this version, or else to the latest."""
        version = version or _versions()[-1]
        if self.version == version:
            return
        # Imported here: it is slow to load, and seldom needed.
        from alembic import command
        from alembic.config import Config

        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, version)
        self.version = version

    def _version(self, connection: Connection) -> str | None:
        tables = inspect(connection).get_table_names()
        if VERSION_TABLE in tables:
            return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))  # type: ignore[no-any-return]
        if tables and self.is_sqlite:
            raise StoreError(f"{self.label} is a database of some other program")
        return None


@cache
def _versions() -> list[str]:
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def _url_for_reading(url: URL) -> URL:
    """Return the URL with which a SQLite file can be read, even by a user who cannot write it."""
    path = Path(url.database or "").resolve()
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return url
    # To read in WAL mode, SQLite creates two files beside the database. Here it either cannot, or
    # would leave files that the owner cannot write. While they are absent, no one has it open.
    is_in_use = any(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "journal"))
    query = {"uri": "true", "mode": "ro", "immutable": "0" if is_in_use else "1"}
    return url.set(database=path.as_uri(), query=query)


def _forbid_writes(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
    connection.execute("PRAGMA query_only = ON")


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """Return an INSERT in the database's own dialect, which has the `on_conflict` methods."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def insert_or_update(connection: Connection, table: Table, row: dict[str, Any]) -> None:
    """Insert the row, or update the one that has the same primary key."""
    insert = upsert(connection, table)
    values = {name: insert.excluded[name] for name in row if not table.c[name].primary_key}
    keys = list(table.primary_key)
    connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=values), row)


def as_record(cls: type[_Dataclass], row: Row[Any]) -> _Dataclass:
    """Build a dataclass from the row's columns of the same names. JSON lists become tuples."""
    values = {field.name: row._mapping[field.name] for field in fields(cls)}
    return cls(**{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()})


def set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    """Configure a new SQLite connection. This is a listener for SQLAlchemy's `connect` event."""
    # Transactions are begun explicitly, so that DDL and the reads before a write are inside them.
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # Switching a new file to WAL does not wait for the busy time-out.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
