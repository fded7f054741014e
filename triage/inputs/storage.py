"""Bytes that can be read again from any offset: a file on disk, or a part of the spool."""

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


def unreadable(error: OSError) -> InputError:
    return InputError(f"cannot be read: {(error.strerror or str(error)).lower()}")


def check_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(
            f"too large: the limit for one file is {limits.in_words(limits.MAX_FILE_BYTES)}"
        )


def read_in_chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    size = FIRST_CHUNK_BYTES
    while chunk := read(size):
        yield chunk
        size = CHUNK_BYTES


@dataclass(frozen=True, slots=True)
class Region:
    """A run of stored bytes."""

    read_at: Callable[[int, int], bytes]
    start: int
    size: int

    def chunks(self) -> Iterator[bytes]:
        return read_in_chunks(RegionFile(self).read)


class RegionFile(io.RawIOBase):
    """A region with a position of its own, which is all that zipfile asks of a file."""

    def __init__(self, region: Region) -> None:
        self._region = region
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._region.size)[whence]
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = self._region.size - self._position
        size = left if size < 0 else min(size, left)
        if size <= 0:
            return b""
        data = self._region.read_at(self._region.start + self._position, size)
        self._position += len(data)
        return data


def file_region(path: str, size: int) -> Region:
    """The file is opened for each read: a folder can hold more files than may be open at once."""

    def read_at(offset: int, count: int) -> bytes:
        try:
            with io.FileIO(path) as file:
                file.seek(offset)
                return file.read(count)
        except OSError as error:
            raise unreadable(error) from error

    return Region(read_at, 0, size)


class Spool:
    """Holds what was piped in, unpacked or split: in memory at first, then in one nameless file."""

    def __init__(self) -> None:
        self._file: IO[bytes] = io.BytesIO()
        self.size = 0

    def close(self) -> None:
        self._file.close()

    def keep(self, chunks: Iterable[bytes]) -> Region:
        start = self.size
        for chunk in chunks:
            check_size(self.size - start + len(chunk))
            self.append(chunk)
        return self.since(start)

    def since(self, start: int) -> Region:
        return Region(self._read_at, start, self.size - start)

    def append(self, data: bytes | memoryview) -> None:
        size = self.size + len(data)
        if size > limits.MAX_SPOOLED_BYTES:
            limit = limits.in_words(limits.MAX_SPOOLED_BYTES)
            raise InputError(f"too large: it unpacks to more than {limit} in all")
        try:
            if size > SPOOL_MEMORY_BYTES and isinstance(self._file, io.BytesIO):
                self._file = _moved_to_disk(self._file)
            self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise InputError(f"cannot be kept in a temporary file: {error.strerror}") from error
        self.size = size

    def _read_at(self, offset: int, count: int) -> bytes:
        if hasattr(os, "pread") and not isinstance(self._file, io.BytesIO):
            # Forked workers share the file's position.
            return os.pread(self._file.fileno(), count, offset)
        self._file.seek(offset)
        return self._file.read(count)


def _moved_to_disk(memory: io.BytesIO) -> IO[bytes]:
    import tempfile

    file = tempfile.TemporaryFile(prefix="triage-")  # noqa: SIM115 - the spool closes it
    file.write(memory.getvalue())
    return file
