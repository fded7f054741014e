"""Copies a whole SQLite database into an empty PostgreSQL one."""

from sqlalchemy import JSON, Connection, Table, Text, bindparam, cast, func, insert, select

from triage.store import app_schema, schema
from triage.store.database import Database, StoreError

_ROWS_AT_ONCE = 500


def copy_to_postgres(source: Database, target: Database) -> None:
    """Copy in one transaction. Raise StoreError if the target holds a repository already."""
    with source.reading() as reader, target.writing() as writer:
        if writer.scalar(select(schema.repositories.c.id).limit(1)) is not None:
            raise StoreError(f"{target.label} holds history already; give an empty database")
        for table in schema.metadata.sorted_tables:
            # These belong to running processes, and an App that has had no repository has its own.
            if table not in (app_schema.inbox, app_schema.workers):
                _copy_table(reader, writer, table)


def _copy_table(reader: Connection, writer: Connection, table: Table) -> None:
    # JSON goes as text, since decoding would make one value of SQL's NULL and JSON's null.
    as_text = {each.key for each in table.c if isinstance(each.type, JSON)}
    query = select(*((cast(c, Text) if c.key in as_text else c).label(c.key) for c in table.c))
    encoded = {key: cast(bindparam(key, type_=Text), JSON) for key in as_text}
    result = reader.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
    for rows in result.mappings().partitions():
        writer.execute(insert(table).values(encoded), list(map(dict, rows)))
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        writer.execute(select(func.setval(sequence, func.max(column))))
