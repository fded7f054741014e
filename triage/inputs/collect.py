"""Opens a PATH, and every archive in it, down to the logs and result files that it holds."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from triage.core.document import Document
from triage.core.failure import InputError
from triage.inputs import limits, roles
from triage.inputs.budget import SizeBudget, TooManyFilesError
from triage.inputs.entry import Entry
from triage.inputs.folders import walk
from triage.inputs.gzips import GZIP_MAGIC, gunzipped
from triage.inputs.roles import FileRole
from triage.inputs.storage import Region, Spool, file_region, read_in_chunks, unreadable
from triage.inputs.text import (
    BlankError,
    NotTextError,
    as_utf8,
    check_not_blank,
    text_encoding,
)

_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")


@dataclass(frozen=True, slots=True)
class Found:
    document: Document
    role: FileRole
    refusal: str | None = None
    """Why this log cannot be read. Its document raises the same."""
    blank: bool = False

    @property
    def path(self) -> str:
        return self.document.name


class FileCollector:
    def __init__(self, spool: Spool) -> None:
        self.found: list[Found] = []
        self.warnings: dict[tuple[str, str], None] = {}
        """Paths and messages, in order and once each although a file is read many times."""
        self.container: str | None = None
        """What the PATH is, unless it is a single file."""
        self._spool = spool
        self._budget = SizeBudget()

    def collect(self, path: str) -> None:
        try:
            region = self._locate(path)
        except FileNotFoundError as error:
            raise InputError("no such file or folder") from error
        except OSError as error:
            raise unreadable(error) from error
        if region is not None:
            self._open(Entry.stored(Path(path).name, region), nesting=0)
            return
        self.container = "folder"
        for entry in walk(path, self._budget.count_member, self._warn):
            self._open_member(entry, nesting=0)

    def _locate(self, path: str) -> Region | None:
        """None for a folder."""
        if path == "-":
            if sys.stdin is None:
                raise InputError("standard input is closed")
            return self._keep_stream(sys.stdin.buffer)
        if "\0" in path:
            raise FileNotFoundError(path)
        status = os.stat(path)  # noqa: PTH116 - Path would take "" for the working folder
        if stat.S_ISDIR(status.st_mode):
            return None
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return file_region(path, status.st_size)
        with Path(path).open("rb") as stream:
            return self._keep_stream(stream)

    def _keep_stream(self, stream: BinaryIO) -> Region:
        chunks = read_in_chunks(stream.read)
        head = next(chunks, b"")
        if not head.startswith((GZIP_MAGIC, *_ZIP_MAGICS)):
            text_encoding(head)  # Refuses binary now, since a stream may never end.
        return self._spool.keep(chain([head], chunks))

    def _open_member(self, entry: Entry, nesting: int) -> None:
        try:
            self._open(entry, nesting)
        except TooManyFilesError:
            raise
        except InputError as error:
            if isinstance(error, BlankError) and "stderr" in entry.path.rpartition("/")[2]:
                return
            if roles.is_named_as_log(entry.path):
                self._refuse_log(entry.path, FileRole.LOG, error)
            elif not isinstance(error, NotTextError):
                self._warn(entry.path, str(error))

    def _open(self, entry: Entry, nesting: int) -> None:
        if nesting:
            entry = self._budget.metered(entry)
        else:
            self._budget.start_archive(entry.size)
        head = entry.head()
        if not head.startswith((GZIP_MAGIC, *_ZIP_MAGICS)):
            self._open_text(entry, head)
        elif nesting == limits.MAX_NESTING:
            raise InputError(f"archives nested too deeply: the limit is {nesting} levels")
        elif head.startswith(GZIP_MAGIC):
            self._open(gunzipped(entry, partial(self._warn, entry.path)), nesting + 1)
        elif roles.is_package_or_weights(entry.path, head):
            raise NotTextError("binary file, not a log: it is a package or model weights")
        else:
            self._open_zip(entry, nesting + 1)

    def _open_zip(self, entry: Entry, nesting: int) -> None:
        from triage.inputs.zips import members

        folder = entry.path if self.container else ""
        self.container = self.container or "zip file"
        for member in members(entry.region or entry.unpacked(self._spool), folder):
            self._budget.count_member()
            if not roles.is_clutter(member.path):
                self._open_member(member, nesting)

    def _open_text(self, entry: Entry, head: bytes) -> None:
        encoding = text_encoding(head)
        packed = Document(entry.path, as_utf8(entry.chunks, encoding))
        check_not_blank(packed.chunks)
        if self.container:
            role = roles.role_of(packed)
        else:
            role = FileRole.RESULT if roles.is_result(packed) else FileRole.LOG
        if role is None:
            return
        try:
            region = entry.unpacked(self._spool)
        except InputError as error:
            if role is not FileRole.RUNNER_LOG:
                raise
            self._refuse_log(entry.path, role, error)
        else:
            self.found.append(Found(Document(entry.path, as_utf8(region.chunks, encoding)), role))

    def _refuse_log(self, path: str, role: FileRole, error: InputError) -> None:
        refusal = f"{path}: {error}"

        def chunks() -> Iterator[bytes]:
            raise InputError(refusal)

        self.found.append(
            Found(Document(path, chunks), role, refusal, isinstance(error, BlankError))
        )

    def _warn(self, path: str, message: str) -> None:
        self.warnings[path, message] = None
