"""Rewrites a database's files, in whose unused space changed and deleted rows live on."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, Engine, create_engine, event, func, select, text

from triage.store.app_schema import metadata
from triage.store.database import Database, StoreError, as_store_error, set_up_sqlite


def engines_of(database: Database) -> Iterator[Engine]:
    """Yield the database's engine, and one for the file in which SQLite has the App's inbox."""
    yield database.engine
    if database.is_sqlite and Path(path := f"{database.label}-inbox").exists():
        engine = create_engine(database.url.set(database=path))
        event.listen(engine, "connect", set_up_sqlite)
        try:
            yield engine
        finally:
            engine.dispose()


def erase_old_copies(database: Database) -> None:
    """Erase them all, or raise StoreError. It needs free disk space for two copies of the data."""
    erase = _erase_in_sqlite if database.is_sqlite else _erase_in_postgres
    for engine in engines_of(database):
        with as_store_error(database.label), engine.connect() as connection:
            if obstacle := erase(connection):
                raise StoreError(f"{database.label}: {obstacle}")


def _erase_in_sqlite(connection: Connection) -> str | None:
    """Return what kept it from erasing, if anything did."""
    connection.exec_driver_sql("VACUUM")
    is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    return "another process is using it" if is_busy else None


def _erase_in_postgres(connection: Connection) -> str | None:
    """Return what kept it from erasing, if anything did."""
    connection.execution_options(isolation_level="AUTOCOMMIT")
    # VACUUM keeps the old rows that another transaction can still see, and does not say so.
    others = text(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND pid <> pg_backend_pid() AND usename IS NOT NULL "
        "AND coalesce(backend_xmin, backend_xid) IS NOT NULL"
    )
    if connection.scalar(others):
        return "another process has a transaction open"
    for table in metadata.sorted_tables:
        file = select(func.pg_relation_filenode(table.name))
        before = connection.scalar(file)
        # ANALYZE replaces the planner's statistics, which hold samples of the values.
        connection.execute(text(f"VACUUM (FULL, ANALYZE) {table.name}"))
        # It skips, with a mere warning, a table that the user does not own.
        if connection.scalar(file) == before:
            return f"only the owner of the table {table.name} may rewrite it"
    connection.execute(text("VACUUM FULL pg_statistic"))
    return None
