"""Decodes escaped text for searching, and finds a place in the decoded text in the original."""

import re
import sys
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from triage.core.redact.by_format import COLOUR, SecretSpan

_XML_NAMES = {b"amp": b"&", b"lt": b"<", b"gt": b">", b"quot": b'"', b"apos": b"'"}
_CONTROL_LETTERS = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


class Escapes(NamedTuple):
    """One way of escaping: a pattern for an escape, and a function that decodes its match."""

    pattern: bytes
    decode: Callable[[re.Match[bytes]], bytes]


def _character(number: int) -> bytes:
    return chr(min(number, sys.maxunicode)).encode(errors="replace")


def _decode_reference(match: re.Match[bytes]) -> bytes:
    name, decimal, hexadecimal = match.groups()
    return _XML_NAMES.get(name) or _character(int(decimal) if decimal else int(hexadecimal, 16))


def _decode_backslash(match: re.Match[bytes]) -> bytes:
    return _CONTROL_LETTERS.get(match[1], match[1]) or _character(int(match[2][1:], 16))


# XML cannot hold an escape character, so pytest writes `#x1B` for it.
COLOUR_CODES = Escapes(rb"%b|#x1B\[[0-9;]*[mK]" % COLOUR, lambda _: b"")
XML_REFERENCES = Escapes(
    rb"&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#x([0-9a-fA-F]{1,6}));", _decode_reference
)
# As in the strings of JSON, and of Python's `repr`.
BACKSLASHES = Escapes(rb"""\\(?:([nrt"'/\\])|(u[0-9a-fA-F]{4}|x[0-9a-f]{2}))""", _decode_backslash)

PREFILTER = rb"\\u00[0-7]|\\x1b|:\\/|&(?:amp;)*(?:quot|apos|lt|#\w+);|#x1B\["
"""An RE2 pattern for the escapes that can hide a secret from the other prefilters."""


def find_decoded(
    text: bytes, escapes: Escapes, find: Callable[[bytes], list[SecretSpan]]
) -> list[SecretSpan]:
    """Call `find` with the decoded text, and return its spans as offsets into `text`."""
    decoded = re.sub(escapes.pattern, escapes.decode, text)
    spans = find(decoded)
    if not spans or len(decoded) == len(text):
        return spans
    # For each escape, where it starts and ends in the decoded text and in the original.
    places = [(0, 0, 0, 0)]
    for escape in re.finditer(escapes.pattern, text):
        _, decoded_end, _, original_end = places[-1]
        start = decoded_end + escape.start() - original_end
        places.append((start, start + len(escapes.decode(escape)), *escape.span()))

    def original(offset: int) -> SecretSpan:
        """Return the span that one decoded byte came from."""
        _, decoded_end, start, end = places[bisect_right(places, offset, key=lambda p: p[0]) - 1]
        if offset < decoded_end:
            return start, end
        return end + offset - decoded_end, end + offset - decoded_end + 1

    return [(original(start)[0], original(end - 1)[1]) for start, end in spans]
