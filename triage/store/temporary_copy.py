"""Copies a database's history to a temporary SQLite file, where it can be changed freely."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, MetaData, Table, Text, cast, column, select

from triage.store import schema
from triage.store.database import Database

_ROWS_AT_ONCE = 2000
# `metadata` also has the App's tables, which another module defines.
_TABLES = [
    t.name
    for t in schema.metadata.sorted_tables
    if hasattr(schema, t.name) and t is not schema.inputs
]


@contextmanager
def temporary_copy(database: Database, repo: str | None) -> Iterator[Database]:
    """Yield a copy with the current schema, of the named repository or else of all.

    It has no logs or result files, which are most of the size, and none of the App's tables.
    The original is only read, and may have an older schema.
    """
    with TemporaryDirectory(prefix="triage-") as folder:
        location = str(Path(folder, "copy.db"))
        with Database(location, create=True, migrate=False) as copy:
            if database.version:
                copy.migrate(database.version)
                with database.reading() as source, copy.writing() as target:
                    _copy_history(source, target, repo)
            copy.migrate()
            yield copy


def _copy_history(source: Connection, target: Connection, repo: str | None) -> None:
    existing = MetaData()
    existing.reflect(target)
    named = select(schema.repositories.c.id).where(
        schema.repositories.c.name == (repo or "").lower()
    )
    for name in _TABLES:
        if (table := existing.tables.get(name)) is None:
            continue
        query = select(*_undecoded_columns(table)).select_from(table)
        if repo and "repo_id" in table.c:
            # Adding zero makes the database read in stored order, which is quickest.
            query = query.where((table.c.repo_id + 0).in_(named))
        insert = str(table.insert().compile(target))
        for rows in source.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)).partitions():
            target.exec_driver_sql(insert, list(map(tuple, rows)))


def _undecoded_columns(table: Table) -> Iterator[ColumnElement[Any]]:
    for each in table.c:
        yield cast(each, Text) if isinstance(each.type, JSON) else column(each.name)
