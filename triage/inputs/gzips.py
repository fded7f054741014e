"""Unpacks gzip, saving what it can from a file that was cut off."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from triage.core.failure import InputError
from triage.inputs import limits
from triage.inputs.entry import Entry
from triage.inputs.storage import CHUNK_BYTES, FIRST_CHUNK_BYTES

GZIP_MAGIC = b"\x1f\x8b"
# zlib copies the input that it has not used, at each call and at the end of each member.
_FEED_BYTES = 16 * 1024


def gunzipped(entry: Entry, warn: Callable[[str], None]) -> Entry:
    return Entry(entry.path, lambda: _gathered(_inflate(entry.chunks(), warn)))


def _inflate(chunks: Iterator[bytes], warn: Callable[[str], None]) -> Iterator[bytes]:
    import zlib

    gzip_format = zlib.MAX_WBITS | 16
    inflater = zlib.decompressobj(gzip_format)
    packed = unpacked = 0
    for data in _in_small_pieces(chunks):
        packed += len(data)
        while data:
            if inflater.eof:
                # Members may follow each other, and some writers pad with zeros.
                data = data.lstrip(b"\0")
                if not data:
                    break
                if not GZIP_MAGIC.startswith(data[:2]):
                    warn("what follows the end of the gzip data was not read")
                    return
                inflater = zlib.decompressobj(gzip_format)
            try:
                text = inflater.decompress(data, CHUNK_BYTES)
            except zlib.error as error:
                raise InputError(f"damaged gzip file: {str(error).split(': ')[-1]}") from error
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            unpacked += len(text)
            if limits.is_bomb(packed, unpacked):
                raise InputError(f"gzip bomb: it expands more than {limits.MAX_RATIO} times")
            yield text
    if not inflater.eof:
        if not unpacked:
            raise InputError("damaged gzip file: it is cut off before any content")
        yield inflater.flush()
        warn("the gzip file is cut off, so its end is missing")


def _in_small_pieces(chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), _FEED_BYTES):
            yield chunk[start : start + _FEED_BYTES]


def _gathered(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A file of many tiny members must still begin with enough to tell what it is."""
    held = bytearray()
    for piece in pieces:
        held += piece
        if len(held) >= FIRST_CHUNK_BYTES:
            yield bytes(held)
            held.clear()
    if held:
        yield bytes(held)
