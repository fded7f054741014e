"""Stores a job's log and result files, redacted and compressed, with line numbers unchanged."""

import hashlib
import zlib
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, delete, func, insert, select

from triage.core.context import Repository
from triage.core.document import Document, JobFiles
from triage.core.redact import redact_bytes
from triage.core.safe_text import safe_line
from triage.readers.results import junit
from triage.readers.results.junit.redaction import redact_junit
from triage.store.schema import inputs, jobs

# A file of up to 32 MB is kept whole. A larger one keeps its first 12 MB, its last 20 MB, and
# up to 8 MB of the lines around its failures.
HEAD_BYTES, TAIL_BYTES, SURROUNDINGS_BYTES = 12 << 20, 20 << 20, 8 << 20
_SURROUNDING_LINES = 200
_CHUNK = 1 << 20
_LEVEL = 6
_OVERLAP = 8192  # Longer than a private key.
_JUNIT_HEAD_BYTES = 32_768

_Redactor = Callable[[bytes], bytes]


@dataclass(frozen=True, slots=True)
class CompressedFile:
    name: str
    is_log: bool
    first_line: int
    is_cut: bool
    """The file was too large, so lines in its middle are blank."""
    data: bytes


def pack(document: Document, is_log: bool, failure_lines: Iterable[int] = ()) -> CompressedFile:
    """Redact and compress a file. This is slow for a large one, so do it outside transactions."""
    compressor = zlib.compressobj(_LEVEL)
    pieces = []
    keep_near = sorted(failure_lines)
    tail: deque[bytes] = deque()
    number, head_size, tail_size, budget = document.first_line, 0, 0, SURROUNDINGS_BYTES
    is_cut = False
    redact, chunks = _redactor_and_chunks(document, is_log)
    for chunk in chunks:
        tail.append(chunk)
        tail_size += len(chunk)
        # Write out what belongs to the head, or is now too far from the end to be in the tail.
        while tail and (head_size < HEAD_BYTES or tail_size > TAIL_BYTES):
            kept = oldest = tail.popleft()
            if head_size >= HEAD_BYTES:
                is_cut = True
                kept = _blank_distant_lines(oldest, number, keep_near if budget > 0 else [])
                budget -= len(kept) - kept.count(b"\n")
            pieces.append(compressor.compress(redact(kept)))
            number += oldest.count(b"\n")
            head_size, tail_size = head_size + len(oldest), tail_size - len(oldest)
    pieces += [compressor.compress(redact(chunk)) for chunk in tail]
    data = b"".join([*pieces, compressor.flush()])
    return CompressedFile(safe_line(document.name), is_log, document.first_line, is_cut, data)


def redact_again(packed: CompressedFile) -> bytes | None:
    """Return the file's new `data`, or None if it holds no secret."""
    document = Document(packed.name, partial(_decompress, packed.data))
    redact, chunks = _redactor_and_chunks(document, packed.is_log)
    # A stored file is small enough for memory.
    redacted = b"".join(map(redact, chunks))
    return None if redacted == zlib.decompress(packed.data) else zlib.compress(redacted, _LEVEL)


def digest_of(packed: list[CompressedFile]) -> str:
    """Return a hash of the files' contents that ignores their names and order."""
    digests = sorted(hashlib.sha256(each.data).digest() for each in packed)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


def save(connection: Connection, job_id: int, packed: list[CompressedFile]) -> None:
    rows = [asdict(each) | {"job_id": job_id, "position": n} for n, each in enumerate(packed)]
    if rows:
        connection.execute(insert(inputs), rows)


def drop(connection: Connection, job_id: int) -> None:
    connection.execute(delete(inputs).where(inputs.c.job_id == job_id))


def load(connection: Connection, job_id: int) -> list[CompressedFile]:
    query = select(*inputs.c[2:]).where(inputs.c.job_id == job_id).order_by(inputs.c.position)
    return [CompressedFile(*row) for row in connection.execute(query)]


def load_log(connection: Connection, job_id: int, max_bytes: int) -> Document | None:
    """Return the job's log, unless it is not stored or is larger than this when compressed."""
    query = select(*inputs.c[2:]).where(inputs.c.job_id == job_id, inputs.c.is_log)
    rows = connection.execute(query.where(func.length(inputs.c.data) <= max_bytes))
    return unpack([CompressedFile(*row) for row in rows]).log


def unpack(packed: list[CompressedFile]) -> JobFiles:
    files = JobFiles()
    for each in packed:
        document = Document(each.name, partial(_decompress, each.data), each.first_line)
        if each.is_log:
            files.log = document
        else:
            files.artifacts.append(document)
    return files


def prune(connection: Connection, repo: Repository, before: datetime) -> int:
    """Delete the files of jobs older than `before`, and return how many files there were."""
    old = select(jobs.c.id).where(jobs.c.repo_id == repo.id, jobs.c.time < before)
    return connection.execute(delete(inputs).where(inputs.c.job_id.in_(old))).rowcount


def _redactor_and_chunks(document: Document, is_log: bool) -> tuple[_Redactor, Iterator[bytes]]:
    """Return the function that redacts this kind of file, and the chunks to call it with."""
    is_junit = not is_log and junit.recognises(document.name, document.head(_JUNIT_HEAD_BYTES))
    redact, boundary = (redact_junit, b"<testcase") if is_junit else (redact_bytes, b"\n")
    return redact, _recut(document.chunks(), boundary, redact)


def _recut(chunks: Iterable[bytes], boundary: bytes, redact: _Redactor) -> Iterator[bytes]:
    """Yield chunks that end before a `boundary`, as redaction would miss a secret cut in two."""
    pending = b""
    for chunk in chunks:
        pending += chunk
        key = pending.find(b"-----BEGIN ", -_OVERLAP)
        cut = max(pending.rfind(boundary, 0, key if key >= 0 else None), 0)
        if not cut and len(pending) > 2 * _CHUNK:
            # There is no good place, so redact across the cut first.
            end = _last_gap(pending, len(pending))
            redacted = redact(pending[:end])
            pending, cut = redacted + pending[end:], _last_gap(redacted, -_OVERLAP)
        if cut:
            yield pending[:cut]
            pending = pending[cut:]
    if pending:
        yield pending


def _last_gap(text: bytes, end: int) -> int:
    """Return the offset of the last line break, or else space or comma, that is near `end`."""
    found = (text.rfind(gap, max(len(text) - _CHUNK, 1), end) for gap in (b"\n", b" ", b","))
    return next((offset for offset in found if offset > 0), len(text))


def _blank_distant_lines(chunk: bytes, first: int, keep_near: list[int]) -> bytes:
    """Blank the lines far from all numbers in `keep_near`. The chunk starts at line `first`."""

    def is_near(low: int, high: int) -> bool:
        position = bisect_left(keep_near, low - _SURROUNDING_LINES)
        return position < len(keep_near) and keep_near[position] <= high + _SURROUNDING_LINES

    if not is_near(first, first + (count := chunk.count(b"\n"))):
        return b"\n" * count
    lines = enumerate(chunk.split(b"\n"), first)
    return b"\n".join(line if is_near(number, number) else b"" for number, line in lines)


def _decompress(data: bytes) -> Iterator[bytes]:
    decompressor = zlib.decompressobj()
    while piece := decompressor.decompress(data, _CHUNK):
        yield piece
        data = decompressor.unconsumed_tail
