"""A job's files, redacted and compressed. Line numbers stay as they were."""

from __future__ import annotations

import hashlib
import zlib
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, delete, insert, select

from triage.core.context import Repository
from triage.core.document import Document, JobFiles
from triage.core.redact import redact_bytes
from triage.core.safe_text import safe_line
from triage.store.schema import inputs, jobs

# A file of up to 32 MB is kept whole. Of a larger one: its head, its tail, and this many bytes
# of the lines around its failures.
HEAD_BYTES, TAIL_BYTES, SURROUNDINGS_BYTES = 12 << 20, 20 << 20, 8 << 20
_SURROUNDING_LINES = 200
_CHUNK = 1 << 20


@dataclass(frozen=True, slots=True)
class Packed:
    name: str
    is_log: bool
    first_line: int
    is_cut: bool
    data: bytes


def pack(document: Document, is_log: bool, failure_lines: Iterable[int] = ()) -> Packed:
    """Slow for a large file, so call it before the transaction."""
    compressor = zlib.compressobj(6)
    pieces = []
    wanted = sorted(failure_lines)
    tail: deque[bytes] = deque()
    number, head_size, tail_size, budget = document.first_line, 0, 0, SURROUNDINGS_BYTES
    is_cut = False
    for chunk in _whole_lines(document.chunks()):
        tail.append(chunk)
        tail_size += len(chunk)
        while tail and (head_size < HEAD_BYTES or tail_size > TAIL_BYTES):
            kept = oldest = tail.popleft()
            if head_size >= HEAD_BYTES:
                is_cut, kept = True, _surroundings(oldest, number, wanted if budget > 0 else [])
                budget -= len(kept) - kept.count(b"\n")
            pieces.append(compressor.compress(redact_bytes(kept)))
            number += oldest.count(b"\n")
            head_size, tail_size = head_size + len(oldest), tail_size - len(oldest)
    pieces += [compressor.compress(redact_bytes(chunk)) for chunk in tail]
    data = b"".join([*pieces, compressor.flush()])
    return Packed(safe_line(document.name), is_log, document.first_line, is_cut, data)


def digest_of(packed: list[Packed]) -> str:
    digests = sorted(hashlib.sha256(each.data).digest() for each in packed)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


def save(connection: Connection, job_id: int, packed: list[Packed]) -> None:
    rows = [asdict(each) | {"job_id": job_id, "position": n} for n, each in enumerate(packed)]
    if rows:
        connection.execute(insert(inputs), rows)


def drop(connection: Connection, job_id: int) -> None:
    connection.execute(delete(inputs).where(inputs.c.job_id == job_id))


def load(connection: Connection, job_id: int) -> list[Packed]:
    query = select(*inputs.c[2:]).where(inputs.c.job_id == job_id).order_by(inputs.c.position)
    return [Packed(*row) for row in connection.execute(query)]


def as_bundle(packed: list[Packed]) -> JobFiles:
    bundle = JobFiles()
    for each in packed:
        document = Document(each.name, partial(_unpacked, each.data), each.first_line)
        if each.is_log:
            bundle.log = document
        else:
            bundle.artifacts.append(document)
    return bundle


def prune(connection: Connection, repo: Repository, before: datetime) -> int:
    """Drop the files of older jobs, and say how many there were."""
    old = select(jobs.c.id).where(jobs.c.repo_id == repo.id, jobs.c.time < before)
    return connection.execute(delete(inputs).where(inputs.c.job_id.in_(old))).rowcount


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A secret that is cut in two would be recognised in neither half."""
    pending = b""
    for chunk in chunks:
        pending += chunk
        cut = pending.rfind(b"\n") + 1
        if not cut and len(pending) > 2 * _CHUNK:
            cut = pending.rfind(b" ") + 1 or len(pending)
        if cut:
            yield pending[:cut]
            pending = pending[cut:]
    if pending:
        yield pending


def _surroundings(chunk: bytes, first: int, wanted: list[int]) -> bytes:
    """The chunk, with all lines blank but those near a wanted one."""

    def is_near(low: int, high: int) -> bool:
        position = bisect_left(wanted, low - _SURROUNDING_LINES)
        return position < len(wanted) and wanted[position] <= high + _SURROUNDING_LINES

    if not is_near(first, first + (count := chunk.count(b"\n"))):
        return b"\n" * count
    lines = enumerate(chunk.split(b"\n"), first)
    return b"\n".join(line if is_near(number, number) else b"" for number, line in lines)


def _unpacked(data: bytes) -> Iterator[bytes]:
    decompressor = zlib.decompressobj()
    while piece := decompressor.decompress(data, _CHUNK):
        yield piece
        data = decompressor.unconsumed_tail
