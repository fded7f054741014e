"""Helpers for the readers of status tables, which have one row per model: inductor and e2eshark."""

from collections.abc import Iterable, Iterator
from itertools import chain

from triage.core.document import Document
from triage.core.failure import Failure, InputError
from triage.readers.results.model import Results
from triage.readers.results.stream import decode

MAX_LINES = 200_000
MAX_LINE_LENGTH = 65_536
MAX_HEADER_LENGTH = 2000


def numbered_lines(document: Document) -> Iterator[tuple[int, str]]:
    number, rest = 0, ""
    for piece in chain(decode(document), "\n"):  # The last line may lack its line break.
        *lines, rest = (rest + piece).split("\n")
        if max(map(len, (*lines, rest))) > MAX_LINE_LENGTH:
            limit = f"{MAX_LINE_LENGTH:,} characters"
            raise InputError(f"has a line past the limit of {limit} for a status table")
        for line in lines:
            number += 1
            if number > MAX_LINES:
                raise InputError(f"longer than the limit of {MAX_LINES:,} lines for a status table")
            yield number, line


def check_header_length(line: str, number: int) -> None:
    """Refuse a huge header: it would slow down every row, and be quoted in every failure."""
    if len(" ".join(line.split())) > MAX_HEADER_LENGTH:
        limit = f"{MAX_HEADER_LENGTH:,} characters"
        raise InputError(f"the header on line {number} is past the limit of {limit}")


def warn_of_incomplete_rows(results: Results, document: Document, lines: list[int]) -> None:
    if lines:
        others = f", as do {len(lines) - 1} more" if len(lines) > 1 else ""
        problem = f"the row on line {lines[0]} lacks a name or a status{others}"
        results.mark_incomplete(document, problem)


def name_with_settings(model: str, settings: Iterable[str]) -> str:
    """Return a test name such as `resnet18[float32-training]`: each configuration is one test."""
    label = "-".join(filter(None, settings))
    return f"{model}[{label}]" if label else model


def row_failure(test: str, line: str, error_type: str, details: dict[str, str]) -> Failure:
    details = {name: value for name, value in details.items() if value}
    return Failure(line, "test", test, error_type, errors=(line,), details=details)
