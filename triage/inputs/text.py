"""Tells text from binary, and turns UTF-16 and UTF-32 into UTF-8."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from triage.core.failure import InputError
from triage.inputs.storage import Chunks

TIMESTAMP = rb"(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
_STARTS_WITH_TIMESTAMP = re.compile(TIMESTAMP + rb" ")

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Each with its width, and the byte of a character that holds an ASCII code.
_UNMARKED = (("utf-32-le", 4, 0), ("utf-32-be", 4, 3), ("utf-16-le", 2, 0), ("utf-16-be", 2, 1))
# The controls that terminals have no use for: not bell, backspace, white space, shifts or escape.
_ODD_CONTROLS = bytes([*range(1, 7), *range(16, 27), *range(28, 32)])
_BLANK = b" \t\r\n\f\v" + codecs.BOM_UTF8
_SIGNATURES = (
    (0, b"\x89PNG", "a PNG image"),
    (0, b"\xff\xd8\xff", "a JPEG image"),
    (0, b"%PDF-", "a PDF"),
    (0, b"\x7fELF", "a program"),
    (0, b"\x93NUMPY", "an array"),
    (0, b"\xfd7zXZ", "xz, which must be unpacked first"),
    (0, b"\x28\xb5\x2f\xfd", "zstd, which must be unpacked first"),
    (4, b"1AY&SY", "bzip2, which must be unpacked first"),
    (4, b'\0\0\0\0{"', "model weights"),
    (257, b"ustar\0", "a tar archive, which must be unpacked first"),
    (257, b"ustar  \0", "a tar archive, which must be unpacked first"),
)


class NotTextError(InputError):
    """The content is binary, or there is none."""


class BlankError(NotTextError):
    """There is no content, or only white space."""


def has_runner_timestamps(head: bytes) -> bool:
    return _STARTS_WITH_TIMESTAMP.match(head) is not None


def text_encoding(head: bytes) -> str | None:
    """The wide encoding of a file that starts so, or None for bytes that can stay as they are."""
    for offset, signature, kind in _SIGNATURES:
        if head.startswith(signature, offset):
            raise NotTextError(f"binary file, not a log: it is {kind}")
    encoding = _wide_encoding(head)
    if _is_binary(head.decode(encoding, "replace").encode() if encoding else head):
        raise NotTextError("binary file, not a log")
    return encoding


def as_utf8(chunks: Chunks, encoding: str | None) -> Chunks:
    if encoding is None:
        return chunks

    def transcoded() -> Iterator[bytes]:
        # Never told that the input has ended, the decoder drops a character that was cut in half.
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        for chunk in chunks():
            yield decoder.decode(chunk).encode()

    return transcoded


def check_not_blank(chunks: Chunks) -> None:
    if not any(chunk.strip(_BLANK) for chunk in chunks()):
        raise BlankError("empty file: it holds no text")


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" not in head:
        return None
    for encoding, width, low in _UNMARKED:
        columns = [head[index::width] for index in range(width)]
        characters = len(columns.pop(low).replace(b"\0", b""))
        mostly_ascii = all(column.count(0) > len(column) * 0.5 for column in columns)
        if mostly_ascii and characters > len(head) // width * 0.9:
            return encoding
    return None


def _is_binary(head: bytes) -> bool:
    if has_runner_timestamps(head):
        return False
    zeros = head.count(0)
    odd = len(head) - len(head.translate(None, _ODD_CONTROLS))
    # One random byte in twelve is an odd control; arrays of numbers are rich in zeros.
    return zeros > len(head) * 0.5 or (odd > 2 and odd + zeros > len(head) * 0.04)
