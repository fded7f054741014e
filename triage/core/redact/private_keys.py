"""PEM private keys, whose body is on the lines after their header or squeezed onto its line."""

from __future__ import annotations

import re
from collections.abc import Iterator

from triage.core.redact.spans import COLOUR, Span, masked

HINT = b"PRIVATE KEY"

_BEGIN = rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_END = rb"-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_INLINE = _BEGIN + rb"(?:\\++[nr]| )*+([A-Za-z0-9+/]{16}(?:[A-Za-z0-9+/= ]|\\++[nr/])*+)"
# The last word of a line, which may have a timestamp before it and quotes or colour around it.
_BODY = (
    rb"""(?:^|[\s"']|%b)([A-Za-z0-9+/]++={0,2}+|=[A-Za-z0-9+/]{4})(?:%b|\\n|[\s"',\\]){0,8}+$"""
    % (COLOUR, COLOUR)
)
_SHORTEST_FULL_LINE = 20
# An encrypted key has `Proc-Type`, `DEK-Info` and a blank line above its body.
_MOST_HEADER_LINES = 3


def find_inline(line: bytes) -> list[Span]:
    return [match.span(1) for match in re.finditer(_INLINE, line)] if HINT in line else []


def redact_bodies(chunk: bytes) -> bytes:
    """Work inwards from both markers, since a chunk or an excerpt may hold only one of them."""
    lines = chunk.split(b"\n")
    bodies: dict[int, Span] = {}
    for index, line in enumerate(lines):
        if HINT not in line:
            continue
        begins, ends = re.search(_BEGIN, line), re.search(_END, line)
        if begins and not ends:
            bodies.update(_after_header(lines, index))
        elif ends and not begins:
            bodies.update(_before_footer(lines, index))
    for index, span in bodies.items():
        lines[index] = masked(lines[index], [span])
    return b"\n".join(lines)


def _after_header(lines: list[bytes], header: int) -> Iterator[tuple[int, Span]]:
    index = header + 1
    for line in lines[index : index + _MOST_HEADER_LINES]:
        if not re.search(rb"(?:Proc-Type|DEK-Info|Version|Comment): |(?:^|\dZ)\s*+$", line):
            break
        index += 1
    return _full_lines(lines, range(index, len(lines)))


def _before_footer(lines: list[bytes], footer: int) -> Iterator[tuple[int, Span]]:
    # Only the last line is short, or the last two where there is a checksum.
    index = footer - 1
    while index >= max(0, footer - 2) and (span := _body(lines[index], shortest=1)):
        yield index, span
        index -= 1
    if index < footer - 1:
        yield from _full_lines(lines, range(index, -1, -1))


def _full_lines(lines: list[bytes], indexes: range) -> Iterator[tuple[int, Span]]:
    for index in indexes:
        span = _body(lines[index], _SHORTEST_FULL_LINE)
        if span is None:
            return
        yield index, span


def _body(line: bytes, shortest: int) -> Span | None:
    match = None if HINT in line else re.search(_BODY, line)
    return match.span(1) if match and len(match[1]) >= shortest else None
