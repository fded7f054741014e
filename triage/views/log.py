"""A stored log, opened at the line that explains a failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from triage.core.clean_log import clean, with_line_feeds
from triage.core.context import Repository
from triage.core.document import Document
from triage.core.safe_text import safe_lines
from triage.history.lookup import ClusterOrTest
from triage.store import inputs
from triage.store.database import Connection, StoreError
from triage.store.failure_search import (
    FoundFailure,
    failures_in_jobs,
    found_failure,
    load_diagnosis,
)
from triage.views.paging import Page, Paging

# Far more than is shown of a line, so that a secret is still whole when it is redacted.
_MAX_LINE_BYTES = 20_000


@dataclass(frozen=True, slots=True)
class LogLine:
    number: int | None
    """None in an excerpt."""
    text: str
    is_reason: bool


@dataclass(frozen=True, slots=True)
class LogView:
    """The field names are JSON keys."""

    repo: str
    failure: FoundFailure
    line: str
    line_number: int | None
    file: str | None
    """The name of the log, or of the result file that reported the failure."""
    only_excerpt: Literal["not-stored", "no-line"] | None
    """Why the lines are only the stored excerpt: the file is gone, or the place in it unknown."""
    is_cut: bool
    """The file was too large to keep whole, so lines that are far from failures may be blank."""
    lines: Page[LogLine]
    """Its offset counts the lines of the file that come before."""


def latest_log(
    connection: Connection, named: ClusterOrTest, context: int = 20, skip: int = 0
) -> LogView:
    """Open the log of the latest failure of a cluster or test, or of the one `skip` before it."""
    for found in named.failures(connection).latest(1, skip):
        return log_view(connection, named.repo, found.job_id, found.position, context)
    raise StoreError(f"{named.name} has no {'failure that far back' if skip else 'stored failure'}")


def log_view(
    connection: Connection,
    repo: Repository,
    job_id: int,
    position: int | None = None,
    context: int = 20,
    paging: Paging | None = None,
) -> LogView:
    """Return `context` lines on each side of a failure's reason, or else the given page of lines.

    Without `position`, the job's first real failure is taken, or else its first.
    """
    if position is None:
        real = (each for each in failures_in_jobs(connection, [job_id]) if each.verdict == "real")
        position = next((each.position for each in real), 0)
    if (found := found_failure(connection, repo, job_id, position)) is None:
        raise StoreError(f"{repo.name} has no such failure")
    failure = load_diagnosis(connection, job_id, position).shown
    number, stored = failure.line_number, inputs.load(connection, job_id)
    name = failure.document
    packed = next((each for each in stored if (each.name == name if name else each.is_log)), None)
    known = repo.name, found, failure.line, number, packed.name if packed else name

    if packed is None or not (number or paging):
        texts = (failure.excerpt or failure.line).split("\n")
        lines = [LogLine(None, text, failure.line in text) for text in texts]
        page = Paging(len(lines)).page(lines, len(lines))
        return LogView(*known, "no-line" if packed else "not-stored", False, page)
    if paging is None:
        index = max(0, (number or 0) - packed.first_line)
        paging = Paging(min(index, context) + 1 + context, max(0, index - context))
    files = inputs.unpack([packed])
    raw = list(
        islice(_lines_from(files.log or files.artifacts[0], paging.offset), paging.limit + 1)
    )
    numbered = enumerate(_readable(raw[: paging.limit]), packed.first_line + paging.offset)
    lines = [LogLine(each, text, each == number) for each, text in numbered]
    page = Page(lines, paging.offset, paging.limit, has_more=len(raw) > paging.limit)
    return LogView(*known, None, packed.is_cut, page)


def _lines_from(document: Document, skip: int) -> Iterator[bytes]:
    """Yield the lines after the first `skip`, which are only counted."""
    pending = b""
    for chunk in with_line_feeds(document.chunks()):
        if skip and (count := chunk.count(b"\n")) < skip:
            skip -= count
            continue
        *lines, pending = (pending + chunk).split(b"\n")
        yield from lines[skip:]
        skip = 0
    if pending:
        yield pending


def _readable(lines: list[bytes]) -> list[str]:
    """Return the lines without timestamps, colours, control characters and secrets."""
    cleaned = clean(b"".join(b"\n" + line for line in lines)).split(b"\n")[1:]
    texts = [line[:_MAX_LINE_BYTES].decode(errors="replace") for line in cleaned]
    return safe_lines(texts) if texts else []
