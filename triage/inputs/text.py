"""Tells text from binary, and turns UTF-16 and UTF-32 into UTF-8."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator

from triage.core.failure import InputError
from triage.inputs.storage import Chunks

TIMESTAMP = rb"(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
RUNNER_LINE = re.compile(TIMESTAMP + rb" ")

_ENCODING_SAMPLE_BYTES = 4096
# The control characters other than NUL, bell, backspace, white space, shifts and escape.
_BINARY_CONTROLS = bytes([*range(1, 7), *range(16, 27), *range(28, 32)])
BLANK = b" \t\r\n\f\v" + codecs.BOM_UTF8
# The offset and bytes that identify a binary format, and how the error message names it.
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


def text_encoding(head: bytes) -> str | None:
    """Return the codec for a file in UTF-16 or UTF-32, or None for text that needs no conversion.

    Raises NotTextError if `head`, the start of the file, is binary.
    """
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
        # Without a final call, the decoder drops a last character that was cut in half.
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        for chunk in chunks():
            yield decoder.decode(chunk).encode()

    return transcoded


def _wide_encoding(head: bytes) -> str | None:
    if (marked := json.detect_encoding(head)) in ("utf-16", "utf-32"):
        return marked
    if b"\0" not in head:
        return None
    # Without a BOM, detect_encoding goes by the zeros in four bytes. A log may hold stray NULs, so
    # most of the sample has to agree.
    sample = head[:_ENCODING_SAMPLE_BYTES]
    groups = [sample[start : start + 4] for start in range(0, len(sample), 4)]
    votes = Counter(json.detect_encoding(group) if any(group) else "utf-8" for group in groups)
    [(encoding, count)] = votes.most_common(1)
    return encoding if encoding.endswith(("-le", "-be")) and count > len(groups) / 2 else None


def _is_binary(head: bytes) -> bool:
    if RUNNER_LINE.match(head):
        return False
    zeros = head.count(0)
    controls = len(head) - len(head.translate(None, _BINARY_CONTROLS))
    # In compressed data, one byte in twelve is such a control. Arrays of numbers have many zeros.
    return zeros > len(head) * 0.5 or (controls > 2 and controls + zeros > len(head) * 0.04)
