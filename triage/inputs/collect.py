"""Lists the logs and result files in an input, opening the folders and archives on the way."""

import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from triage.core.document import Document
from triage.core.failure import InputError
from triage.inputs import limits, roles
from triage.inputs.gzips import GZIP_MAGIC, gunzip
from triage.inputs.roles import FileRole, InputFile
from triage.inputs.storage import (
    ByteRange,
    NoSpaceError,
    RawFile,
    Spool,
    read_error,
    read_in_chunks,
    whole_file,
)
from triage.inputs.text import BLANK, BlankError, NotTextError, as_utf8, text_encoding

_ARCHIVE_MAGICS = (GZIP_MAGIC, b"PK\x03\x04", b"PK\x05\x06")
_LINK_LEADS_OUT = "a symbolic link that leads out of the folder was not followed"


class FileCollector:
    """Fills `files` and `warnings` for one input. `nesting` counts the archives around a file."""

    def __init__(self, spool: Spool) -> None:
        self.files: list[InputFile] = []
        self.warnings: dict[tuple[str, str], None] = {}
        """An ordered set of (path, message), since each read of a file repeats its warnings."""
        self.container: str | None = None
        """Either "folder" or "zip file", or None if the input is a single file."""
        self._spool = spool
        self._member_count = 0
        self._unpack_bytes_left = 0

    def collect(self, path: str) -> None:
        try:
            stored = self._file_content(path)
        except FileNotFoundError as error:
            raise InputError("no such file or folder") from error
        except OSError as error:
            raise read_error(error) from error
        if stored is not None:
            self._open(RawFile.from_range(Path(path).name, stored), nesting=0)
            return
        self.container = "folder"
        for file in self._walk(path):
            self._open_member(file, nesting=0)

    def _file_content(self, path: str) -> ByteRange | None:
        """Return the bytes of a file, a pipe or standard input, or None for a folder."""
        if path == "-":
            if sys.stdin is None:
                raise InputError("standard input is closed")
            return self._store_stream(sys.stdin.buffer)
        if "\0" in path:
            raise FileNotFoundError(path)
        status = os.stat(path)  # noqa: PTH116 - Path would take "" for the working folder
        if stat.S_ISDIR(status.st_mode):
            return None
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return whole_file(path, status.st_size)
        with Path(path).open("rb") as stream:
            return self._store_stream(stream)

    def _store_stream(self, stream: BinaryIO) -> ByteRange:
        chunks = read_in_chunks(stream.read)
        head = next(chunks, b"")
        if not head.startswith(_ARCHIVE_MAGICS):
            text_encoding(head)  # Raises for binary content now, since the stream may never end.
        return self._spool.store(chain([head], chunks))

    def _walk(self, root: str) -> Iterator[RawFile]:
        """Yield the regular files below a folder, without following symbolic links."""
        real_root = os.path.realpath(root)  # Path.resolve would raise on a loop of links.
        pending = [(root, "")]
        while pending:
            folder, prefix = pending.pop()
            try:
                children = self._list_folder(folder)
            except OSError as error:
                if not prefix:
                    raise read_error(error) from error
                self._warn(prefix, str(read_error(error)))
                continue
            for child in children:
                path = prefix + child.name
                try:
                    if child.is_symlink():
                        # A target inside the folder is read under its own name.
                        if not Path(os.path.realpath(child.path)).is_relative_to(real_root):
                            self._warn(path, _LINK_LEADS_OUT)
                    elif child.is_dir():
                        pending.append((child.path, f"{path}/"))
                    elif child.is_file():
                        yield RawFile.from_range(path, whole_file(child.path, child.stat().st_size))
                except OSError as error:
                    self._warn(path, str(read_error(error)))

    def _list_folder(self, folder: str) -> list[os.DirEntry[str]]:
        children = []
        with os.scandir(folder) as listing:
            for child in listing:
                self._count_member()
                if not roles.is_ignored(child.name):
                    children.append(child)
        return sorted(children, key=lambda child: child.name)

    def _open_member(self, file: RawFile, nesting: int) -> None:
        """Open one file of a folder or zip. An error in it does not stop the others."""
        try:
            self._open(file, nesting)
        except (limits.TooManyFilesError, NoSpaceError):
            raise
        except InputError as error:
            if isinstance(error, BlankError) and "stderr" in file.path.rpartition("/")[2]:
                return
            if roles.LOG_NAME.search(file.path):
                self._add_unreadable_log(file.path, FileRole.LOG, error)
            elif not isinstance(error, NotTextError):
                self._warn(file.path, str(error))

    def _open(self, file: RawFile, nesting: int) -> None:
        if nesting:
            file = self._with_unpack_limit(file)
        else:
            # Nested archives can each be within MAX_RATIO and still form a bomb together, so
            # all that is unpacked from this file shares one allowance.
            allowance = file.size * limits.MAX_RATIO
            self._unpack_bytes_left = max(allowance, limits.COMPOUND_RATIO_APPLIES_FROM)
        head = next(file.chunks(), b"")
        if not head.startswith(_ARCHIVE_MAGICS):
            self._open_text(file, head)
        elif nesting == limits.MAX_NESTING:
            raise InputError(f"archives nested too deeply: the limit is {nesting} levels")
        elif head.startswith(GZIP_MAGIC):
            self._open(gunzip(file, partial(self._warn, file.path)), nesting + 1)
        elif roles.is_package_or_weights(file.path, head):
            raise NotTextError("binary file, not a log: it is a package or model weights")
        else:
            self._open_zip(file, nesting + 1)

    def _with_unpack_limit(self, file: RawFile) -> RawFile:
        """Return a file whose bytes count against the allowance, once however often it is read."""
        counted = 0

        def chunks() -> Iterator[bytes]:
            nonlocal counted
            size = 0
            for chunk in file.chunks():
                size += len(chunk)
                self._unpack_bytes_left -= max(0, size - counted)
                counted = max(counted, size)
                if self._unpack_bytes_left < 0:
                    ratio = limits.MAX_RATIO
                    raise InputError(f"archive bomb: its layers expand more than {ratio} times")
                yield chunk

        return replace(file, chunks=chunks)

    def _open_zip(self, file: RawFile, nesting: int) -> None:
        # Imported here so that reading a plain log does not load zipfile.
        from triage.inputs.zips import zip_members

        folder = file.path if self.container else ""
        self.container = self.container or "zip file"
        for member in zip_members(file.stored or self._unpack(file), folder):
            self._count_member()
            if not roles.is_ignored(member.path):
                self._open_member(member, nesting)

    def _open_text(self, file: RawFile, head: bytes) -> None:
        encoding = text_encoding(head)
        document = Document(file.path, as_utf8(file.chunks, encoding))
        if not any(chunk.strip(BLANK) for chunk in document.chunks()):
            raise BlankError("empty file: it holds no text")
        role = roles.role_of(document, is_only_file=self.container is None)
        if role is None:
            return
        try:
            stored = self._unpack(file)
        except InputError as error:
            if role is not FileRole.RUNNER_LOG or isinstance(error, NoSpaceError):
                raise
            self._add_unreadable_log(file.path, role, error)
        else:
            document = Document(file.path, as_utf8(stored.chunks, encoding))
            self.files.append(InputFile(document, role))

    def _unpack(self, file: RawFile) -> ByteRange:
        """Store the content if it is in an archive, so that damage shows now and reads are fast."""
        limits.check_file_size(file.size)
        return file.stored or self._spool.store(file.chunks())

    def _add_unreadable_log(self, path: str, role: FileRole, error: InputError) -> None:
        message = f"{path}: {error}"

        def chunks() -> Iterator[bytes]:
            raise InputError(message)

        is_blank = isinstance(error, BlankError)
        self.files.append(InputFile(Document(path, chunks), role, message, is_blank))

    def _count_member(self) -> None:
        self._member_count += 1
        if self._member_count > limits.MAX_MEMBERS:
            raise limits.TooManyFilesError

    def _warn(self, path: str, message: str) -> None:
        self.warnings[path, message] = None
