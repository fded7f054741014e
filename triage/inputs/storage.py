"""Keeps an input's bytes readable any number of times, from their own file or a temporary one."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from triage.core.failure import InputError
from triage.inputs import limits

CHUNK_BYTES = limits.MB
# The first chunk is small, so that looking at the start of a file is cheap.
FIRST_CHUNK_BYTES = 32 * 1024
SPOOL_MEMORY_BYTES = 4 * limits.MB

Chunks = Callable[[], Iterator[bytes]]
"""A function that reads a file from its start each time it is called."""


class NoSpaceError(InputError):
    """A temporary file cannot be written. The input is not at fault, and is refused whole."""


def read_error(error: OSError) -> InputError:
    return InputError(f"cannot be read: {(error.strerror or str(error)).lower()}")


def read_in_chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    size = FIRST_CHUNK_BYTES
    while chunk := read(size):
        yield chunk
        size = CHUNK_BYTES


@dataclass(frozen=True, slots=True)
class ByteRange:
    """A whole file on disk, or a part of the spool."""

    read_at: Callable[[int, int], bytes]
    """Takes an offset and a number of bytes."""
    start: int
    size: int

    def chunks(self) -> Iterator[bytes]:
        return read_in_chunks(ByteRangeFile(self).read)


class ByteRangeFile(io.RawIOBase):
    """A read-only file object over a ByteRange, with its own position."""

    def __init__(self, byte_range: ByteRange) -> None:
        self._range = byte_range
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._range.size}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = self._range.size - self._position
        size = left if size < 0 else min(size, left)
        if size <= 0:
            return b""
        data = self._range.read_at(self._range.start + self._position, size)
        self._position += len(data)
        return data


def whole_file(path: str, size: int) -> ByteRange:
    def read_at(offset: int, count: int) -> bytes:
        # Opened for each read, since a folder can hold more files than may be open at once.
        try:
            with io.FileIO(path) as file:
                file.seek(offset)
                return file.read(count)
        except OSError as error:
            raise read_error(error) from error

    return ByteRange(read_at, 0, size)


@dataclass(frozen=True, slots=True)
class RawFile:
    """A file or archive member whose content has not been examined. It may be an archive itself."""

    path: str
    """Its path within the input, with forward slashes. Used as a name, and never opened."""
    chunks: Chunks
    size: int = 0
    """0 if the size is not known without unpacking."""
    stored: ByteRange | None = None
    """None if it is still inside an archive."""

    @classmethod
    def from_range(cls, path: str, stored: ByteRange) -> RawFile:
        return cls(path, stored.chunks, stored.size, stored)


class Spool:
    """Temporary storage for piped, unpacked or split content: in memory, and on disk once large."""

    def __init__(self) -> None:
        self._file: IO[bytes] = io.BytesIO()
        self.size = 0

    def close(self) -> None:
        self._file.close()

    def store(self, chunks: Iterable[bytes]) -> ByteRange:
        start = self.size
        for chunk in chunks:
            limits.check_file_size(self.size - start + len(chunk))
            self.append(chunk)
        return self.range_from(start)

    def range_from(self, start: int) -> ByteRange:
        return ByteRange(self._read_at, start, self.size - start)

    def append(self, data: bytes) -> None:
        size = self.size + len(data)
        if size > limits.MAX_SPOOLED_BYTES:
            limit = limits.format_size(limits.MAX_SPOOLED_BYTES)
            raise InputError(f"too large: it unpacks to more than {limit} in all")
        try:
            if size > SPOOL_MEMORY_BYTES and isinstance(self._file, io.BytesIO):
                import tempfile  # Slow to import, and most inputs never need it.

                file = tempfile.TemporaryFile(prefix="triage-")  # noqa: SIM115 - see close()
                file.write(self._file.getvalue())
                self._file = file
            self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise NoSpaceError(f"cannot be kept in a temporary file: {error.strerror}") from error
        self.size = size

    def _read_at(self, offset: int, count: int) -> bytes:
        if hasattr(os, "pread") and not isinstance(self._file, io.BytesIO):
            # Forked workers share the file's position, so they must not seek.
            return os.pread(self._file.fileno(), count, offset)
        self._file.seek(offset)
        return self._file.read(count)
