"""Replaces secrets with `***`, and leaves the error text around them as it was."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache
from typing import Any

import re2

from triage.core.redact import private_keys, shapes, variables
from triage.core.redact.spans import COLOUR, Span, masked

_MOST_PASSES = 4


def redact(text: str) -> str:
    data = text.encode(errors="surrogatepass")
    redacted = redact_bytes(data)
    return text if redacted is data else redacted.decode(errors="surrogatepass")


def redact_bytes(chunk: bytes) -> bytes:
    """Redact whole lines, keeping their number. Clean text costs one scan."""
    search = _prefilter().search
    hint = search(chunk)
    if hint is None:
        return chunk
    if private_keys.HINT in chunk:
        chunk = private_keys.redact_bodies(chunk)
        hint = search(chunk)
    pieces = []
    done = 0
    while hint:
        hint_at = hint.start()
        start = chunk.rfind(b"\n", 0, hint_at) + 1
        end = chunk.find(b"\n", hint_at) + 1 or len(chunk)
        pieces += [chunk[done:start], _redact_line(chunk[start:end])]
        done = end
        hint = search(chunk, done)
    return b"".join([*pieces, chunk[done:]])


@cache
def _prefilter() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.never_nl = True
    hints = [shape.hint for shape in shapes.SHAPES] + [*variables.HINTS, private_keys.HINT]
    return re2.compile(b"|".join(b"(?:%b)" % hint for hint in hints), options)


def _redact_line(line: bytes) -> bytes:
    text = line.rstrip(b"\r\n")
    ending = line[len(text) :]
    # Masking one secret can uncover another that was run together with it.
    for _ in range(_MOST_PASSES):
        before = text
        text = masked(text, _secrets_under_colour(text))
        if text == before:
            break
    return text + ending


def _secrets(line: bytes) -> list[Span]:
    return [*shapes.find(line), *variables.find(line), *private_keys.find_inline(line)]


def _secrets_under_colour(line: bytes) -> list[Span]:
    """Look at the text without its colour codes, but keep them: they mark echoed scripts."""
    if b"\x1b" not in line and b"^[" not in line:
        return _secrets(line)
    plain_offsets, shifts = [0], [0]
    for code in re.finditer(COLOUR, line):
        plain_offsets.append(code.start() - shifts[-1])
        shifts.append(shifts[-1] + len(code[0]))

    def in_line(offset: int) -> int:
        return offset + shifts[bisect_right(plain_offsets, offset) - 1]

    spans = _secrets(re.sub(COLOUR, b"", line))
    return [(in_line(start), in_line(end - 1) + 1) for start, end in spans]
