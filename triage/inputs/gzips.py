"""Unpacks gzip as a stream, refusing gzip bombs and keeping the start of a truncated file."""

import zlib
from collections.abc import Callable, Iterator

from triage.core.failure import InputError
from triage.inputs import limits
from triage.inputs.storage import CHUNK_BYTES, FIRST_CHUNK_BYTES, RawFile

GZIP_MAGIC = b"\x1f\x8b"
# zlib copies its unused input after each call, so it is fed small pieces.
_FEED_BYTES = 16 * 1024


def gunzip(file: RawFile, warn: Callable[[str], None]) -> RawFile:
    return RawFile(file.path, lambda: _join_small_pieces(_inflate(file.chunks(), warn)))


def _inflate(chunks: Iterator[bytes], warn: Callable[[str], None]) -> Iterator[bytes]:
    gzip_format = zlib.MAX_WBITS | 16
    inflater = zlib.decompressobj(gzip_format)
    packed_size = unpacked_size = 0
    pieces = (c[at : at + _FEED_BYTES] for c in chunks for at in range(0, len(c), _FEED_BYTES))
    for data in pieces:
        packed_size += len(data)
        while data:
            if inflater.eof:
                # A file may be several gzip members in a row, and may be padded with zeros.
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
            unpacked_size += len(text)
            if limits.is_bomb(packed_size, unpacked_size):
                raise InputError(f"gzip bomb: it expands more than {limits.MAX_RATIO} times")
            yield text
    if not inflater.eof:
        if not unpacked_size:
            raise InputError("damaged gzip file: it is cut off before any content")
        yield inflater.flush()
        warn("the gzip file is cut off, so its end is missing")


def _join_small_pieces(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Yield chunks large enough that the first one shows the file's format."""
    buffer = bytearray()
    for piece in pieces:
        buffer += piece
        if len(buffer) >= FIRST_CHUNK_BYTES:
            yield bytes(buffer)
            buffer.clear()
    if buffer:
        yield bytes(buffer)
