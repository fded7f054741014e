"""Replaces secrets with `***`, and leaves the error text around them as it was."""

import re
from bisect import bisect_right
from functools import cache
from typing import Any

import re2

from triage.core.redact import by_format, by_name
from triage.core.redact.by_format import COLOUR, SecretSpan

_MAX_PASSES = 4


def redact(text: str) -> str:
    data = text.encode(errors="surrogatepass")
    redacted = redact_bytes(data)
    return text if redacted is data else redacted.decode(errors="surrogatepass")


def redact_bytes(chunk: bytes) -> bytes:
    """Redact a chunk of whole lines. The number of lines does not change."""
    search = _prefilter().search
    candidate = search(chunk)
    if candidate is None:
        return chunk
    if by_format.PRIVATE_KEY in chunk:
        lines = chunk.split(b"\n")
        for index, span in dict(by_format.find_private_key_lines(lines)).items():
            lines[index] = _mask(lines[index], [span])
        chunk = b"\n".join(lines)
        candidate = search(chunk)
    pieces = []
    done = 0
    while candidate:
        start = chunk.rfind(b"\n", 0, candidate.start()) + 1
        end = chunk.find(b"\n", candidate.start()) + 1 or len(chunk)
        pieces += [chunk[done:start], _redact_line(chunk[start:end])]
        done = end
        candidate = search(chunk, done)
    return b"".join([*pieces, chunk[done:]])


@cache
def _prefilter() -> Any:
    """Return one RE2 pattern for all lines that may hold a secret, to scan clean text only once."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.never_nl = True
    patterns = (*by_format.PREFILTERS, *by_name.PREFILTERS)
    return re2.compile(b"|".join(b"(?:%b)" % pattern for pattern in patterns), options)


def _redact_line(line: bytes) -> bytes:
    text = line.rstrip(b"\r\n")
    ending = line[len(text) :]
    # Masking one secret can uncover another that was run together with it.
    for _ in range(_MAX_PASSES):
        before = text
        text = _mask(text, _secrets_ignoring_colour(text))
        if text == before:
            break
    return text + ending


def _mask(line: bytes, spans: list[SecretSpan]) -> bytes:
    pieces = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [line[done:start], b"***"]
        done = max(done, end)
    return b"".join([*pieces, line[done:]])


def _secrets(line: bytes) -> list[SecretSpan]:
    return [*by_format.find_secrets(line), *by_name.find_secrets(line)]


def _secrets_ignoring_colour(line: bytes) -> list[SecretSpan]:
    """Search the line without its colour codes, and return offsets into the original line.

    The codes stay in the log, since they mark the scripts that the runner echoes.
    """
    if b"\x1b" not in line and b"^[" not in line:
        return _secrets(line)
    plain_offsets, removed_bytes = [0], [0]
    for code in re.finditer(COLOUR, line):
        plain_offsets.append(code.start() - removed_bytes[-1])
        removed_bytes.append(removed_bytes[-1] + len(code[0]))

    def original_offset(offset: int) -> int:
        return offset + removed_bytes[bisect_right(plain_offsets, offset) - 1]

    spans = _secrets(re.sub(COLOUR, b"", line))
    return [(original_offset(start), original_offset(end - 1) + 1) for start, end in spans]
