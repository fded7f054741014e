"""Redacts what is already stored, for secrets that were not recognised when it was written."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import JSON, Connection, Row, Table, Text, exists, select, tuple_, update

from triage.core.context import short_key
from triage.core.names import JobName
from triage.core.redact import redact, redact_bytes
from triage.core.redact.stored import redact_stored
from triage.store import codec, inputs, redacted_signatures, repositories, schema, stale
from triage.store.app_schema import inbox, installed, metadata
from triage.store.database import Database, as_record, as_store_error
from triage.store.erasing import engines_of
from triage.store.jobs import subject_of
from triage.store.schema import corrections, failures, jobs, signatures, test_sets

_Changes = dict[str, Any]
"""New values for some columns of a row."""

_BATCH_SIZE = 200
# Copies of the repository's own files, where `token=...` may be a rule's pattern.
_KEPT = {("installed", "settings"), ("installed", "codeowners"), ("rule_sets", "rules")}


def redact_database(
    database: Database, dry_run: bool, progress: Callable[[str], None]
) -> Counter[str]:
    """Redact all tables, and return how many rows changed in each. It can be run again."""
    changed: Counter[str] = Counter()
    # The signatures are made from the failures, so those come first.
    for table in sorted(metadata.sorted_tables, key=lambda each: each is not failures):
        if not any(isinstance(column.type, Text | JSON) for column in table.columns):
            continue
        progress(table.name)
        for connection, row in _rows(database, table, dry_run):
            if changes := _CHANGES_OF_TABLE.get(table.name, _text_changes)(connection, table, row):
                is_row = (column == row._mapping[column] for column in table.primary_key)
                connection.execute(update(table).where(*is_row).values(changes))
                changed[table.name] += 1
    changed[inbox.name] += _redact_events(database, dry_run)
    return +changed


def _redact_events(database: Database, dry_run: bool) -> int:
    """Redact the webhook events that wait for a worker. One may quote a post that had a secret."""
    changed = 0
    for engine in engines_of(database):
        with as_store_error(database.label), engine.connect() as connection:
            for event in connection.scalars(select(inbox.c.id)).all():
                body = connection.scalar(select(inbox.c.body).filter_by(id=event))
                if body and (redacted := _redacted_json(body)) != body:
                    changed += 1
                    if not dry_run:
                        connection.execute(update(inbox).filter_by(id=event), {"body": redacted})
            connection.commit()
    return changed


def _redacted_json(body: bytes) -> bytes:
    try:
        old = json.loads(body)
    except ValueError:
        return redact_bytes(body)
    new = redact_stored(old)
    return body if new == old else json.dumps(new).encode()


def _rows(database: Database, table: Table, dry_run: bool) -> Iterator[tuple[Connection, Row[Any]]]:
    """Yield each row with the transaction to change it in. A transaction holds a few rows."""
    key = list(table.primary_key)
    size = 1 if table is schema.inputs else _BATCH_SIZE
    query = first = select(table).order_by(*key).limit(size).with_for_update()
    while True:
        with database.writing() as connection:
            rows = connection.execute(query).all()
            for row in rows:
                yield connection, row
            if dry_run:
                connection.rollback()
        if len(rows) < size:
            return
        query = first.where(tuple_(*key) > tuple(rows[-1]._mapping[column] for column in key))


def _text_changes(_: Connection, table: Table, row: Row[Any]) -> _Changes:
    old = {
        column.key: row._mapping[column]
        for column in table.columns
        if isinstance(column.type, Text | JSON)
        and not (column.primary_key or column.unique or (table.name, column.name) in _KEPT)
    }
    new = redact_stored(old)
    return {name: value for name, value in new.items() if value != old[name]}


def _failure_changes(connection: Connection, table: Table, row: Row[Any]) -> _Changes:
    changes = _text_changes(connection, table, row)
    if "test" in changes:
        changes["subject"] = subject_of(changes["test"], row.subject)
    if "facts" in changes:
        repo = repositories.lock_existing(connection, repositories.get(connection, row.repo_id))
        old, new = codec.failure_from(row.facts), codec.failure_from(changes["facts"])
        redacted_signatures.sign_again(connection, repo, row.signature_id, old, new)
        # The App's model holds words of the failures that it was trained on.
        forget = update(installed).filter_by(repo_id=repo.id).values(model=None, trained=None)
        connection.execute(forget)
    return changes


def _signature_changes(connection: Connection, _: Table, row: Row[Any]) -> _Changes:
    """Redact a signature that no failure has any more. The others were made again."""
    if connection.scalar(select(exists().where(failures.c.signature_id == row.id))):
        return {}
    old = codec.signature_from(row.parts)
    new = redacted_signatures.without_secrets(old)
    return {"parts": codec.parts_of(new)} if new != old else {}


def _job_changes(connection: Connection, table: Table, row: Row[Any]) -> _Changes:
    changes = _text_changes(connection, table, row)
    name, workflow = changes.get("name", row.name), changes.get("workflow", row.workflow)
    if (name, workflow) == (row.name, row.workflow):
        return changes
    changes["matrix"] = list(JobName.parse(name).matrix_values)
    # Later runs arrive with the redacted name, so the job's history moves to that name's key.
    leg = short_key(workflow, name)
    twin = select(jobs.c.id).filter_by(repo_id=row.repo_id, run=row.run, attempt=row.attempt)
    if connection.scalar(twin.where(jobs.c.leg == leg)) is not None:
        return changes
    connection.execute(update(failures).filter_by(job_id=row.id, subject=row.leg), {"subject": leg})
    for each in connection.execute(select(corrections).filter_by(repo_id=row.repo_id)).all():
        if row.leg in each.legs and leg not in each.legs:
            legs = {"legs": sorted([*each.legs, leg])}
            connection.execute(update(corrections).filter_by(id=each.id), legs)
    stale.mark(connection, repositories.get(connection, row.repo_id), "leg", leg)
    return changes | {"leg": leg}


def _input_changes(connection: Connection, table: Table, row: Row[Any]) -> _Changes:
    changes = _text_changes(connection, table, row)
    old = as_record(inputs.CompressedFile, row)
    if (data := inputs.redact_again(old)) is None:
        return changes
    # With the digest of the redacted files, the same files are still not recorded twice.
    before = inputs.load(connection, row.job_id)
    after = [
        replace(each, data=data) if n == row.position else each for n, each in enumerate(before)
    ]
    digest: str = connection.execute(select(jobs.c.digest).filter_by(id=row.job_id)).scalar_one()
    digest = digest.replace(inputs.digest_of(before), inputs.digest_of(after))
    connection.execute(update(jobs).filter_by(id=row.job_id), {"digest": digest})
    return changes | {"data": data}


def _test_set_changes(_: Connection, __: Table, row: Row[Any]) -> _Changes:
    old = zlib.decompress(row.names).decode()
    new = redact(old)
    return {"names": zlib.compress(new.encode())} if new != old else {}


_CHANGES_OF_TABLE: dict[str, Callable[[Connection, Table, Row[Any]], _Changes]] = {
    failures.name: _failure_changes,
    signatures.name: _signature_changes,
    jobs.name: _job_changes,
    schema.inputs.name: _input_changes,
    test_sets.name: _test_set_changes,
}
