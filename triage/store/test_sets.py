"""Stores *test sets*: the names of all the tests that a job ran, whether they passed or failed.

A set is stored once under a digest of its names, and all jobs that ran those tests refer to it.
"""

import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from triage.core.context import Repository, short_key
from triage.core.safe_text import safe_text
from triage.store.database import upsert
from triage.store.schema import failures, jobs, test_sets


@dataclass(frozen=True, slots=True)
class PackedTests:
    digest: str
    size: int
    names: bytes


def pack(tests: Iterable[str]) -> PackedTests:
    names = sorted({test.replace("\n", " ") for test in tests})
    text = safe_text("\n".join(names))
    return PackedTests(short_key(text), len(names), zlib.compress(text.encode()))


def unpack(names: bytes) -> list[str]:
    return zlib.decompress(names).decode().split("\n")


def save(connection: Connection, repo: Repository, packed: PackedTests) -> str:
    """Store the test set unless it is stored already, and return its digest."""
    row = asdict(packed) | {"repo_id": repo.id}
    connection.execute(upsert(connection, test_sets).on_conflict_do_nothing(), row)
    return packed.digest


def load(connection: Connection, repo: Repository, digest: str) -> list[str]:
    query = select(test_sets.c.names).filter_by(repo_id=repo.id, digest=digest)
    return unpack(connection.execute(query).scalar_one())


def names_since(connection: Connection, repo: Repository, since: datetime) -> set[str]:
    """Return the names of all tests that are known to have run since then."""
    failed = select(failures.c.test).where(failures.c.repo_id == repo.id, failures.c.time >= since)
    digests = select(jobs.c.test_set).where(jobs.c.repo_id == repo.id, jobs.c.time >= since)
    names = set(filter(None, connection.scalars(failed.distinct())))
    for digest in filter(None, connection.scalars(digests.distinct()).all()):
        names.update(load(connection, repo, digest))
    return names
