"""The tests that a job ran. Those that are not among its failures passed."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from triage.core.context import Repository, short_key
from triage.core.safe_text import safe_text
from triage.store.database import upsert
from triage.store.schema import test_sets


@dataclass(frozen=True, slots=True)
class PackedTests:
    digest: str
    size: int
    names: bytes


def pack(tests: Iterable[str]) -> PackedTests:
    names = sorted({test.replace("\n", " ") for test in tests})
    text = safe_text("\n".join(names))
    return PackedTests(short_key(text), len(names), zlib.compress(text.encode()))


def save(connection: Connection, repo: Repository, packed: PackedTests) -> None:
    row = asdict(packed) | {"repo_id": repo.id}
    connection.execute(upsert(connection, test_sets).on_conflict_do_nothing(), row)


def load(connection: Connection, repo: Repository, digest: str) -> list[str]:
    query = select(test_sets.c.names).where(
        test_sets.c.repo_id == repo.id, test_sets.c.digest == digest
    )
    return zlib.decompress(connection.execute(query).scalar_one()).decode().split("\n")
