"""Lists the members of a zip. Their names are labels: nothing is extracted to them."""

from __future__ import annotations

import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial

from triage.core.failure import InputError
from triage.inputs import limits
from triage.inputs.budget import TooManyFilesError
from triage.inputs.entry import Entry
from triage.inputs.storage import Region, RegionFile, read_in_chunks

_ENCRYPTED_FLAG = 0x1
# zipfile unpacks bzip2 and LZMA with no bound on the output of one read.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OSError,
    OverflowError,
    ValueError,
)
_DIRECTORY_BYTES_PER_MEMBER = 400


class _ArchiveFile(RegionFile):
    """zipfile reads its whole directory at once, and makes objects of it before we can count."""

    def read(self, size: int = -1) -> bytes:
        if size > max(limits.MAX_MEMBERS * _DIRECTORY_BYTES_PER_MEMBER, 2 * limits.MB):
            raise TooManyFilesError
        return super().read(size)


def members(region: Region, folder: str) -> list[Entry]:
    try:
        archive = zipfile.ZipFile(_ArchiveFile(region))
    except _DAMAGE as error:
        raise InputError("damaged zip file: its list of contents is missing or broken") from error
    infos = archive.infolist()
    if len(infos) > limits.MAX_MEMBERS:
        raise TooManyFilesError
    # A member that is a bomb by itself is refused by itself, and spares the rest.
    if limits.is_bomb(region.size, sum(info.file_size for info in infos if not _is_bomb(info))):
        raise _bomb()
    return [
        Entry(_label(folder, info.filename), partial(_chunks, archive, info), size=info.file_size)
        for info in sorted(infos, key=lambda info: info.filename)
        if not info.filename.endswith("/") and not stat.S_ISLNK(info.external_attr >> 16)
    ]


def _is_bomb(info: zipfile.ZipInfo) -> bool:
    # The declared size can be trusted, since zipfile stops reading there.
    return limits.is_bomb(info.compress_size, info.file_size)


def _bomb() -> InputError:
    return InputError(f"zip bomb: it expands more than {limits.MAX_RATIO} times")


def _label(folder: str, name: str) -> str:
    parts = f"{folder}/{name}".replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise InputError("encrypted zip member: unpack it with its password first")
    if info.compress_type not in _BOUNDED_METHODS:
        raise InputError("zip member compressed by a method other than deflate: unpack it first")
    if _is_bomb(info):
        raise _bomb()
    try:
        with archive.open(info) as member:
            yield from read_in_chunks(member.read)
    except _DAMAGE as error:
        raise InputError(f"damaged zip member: {str(error) or 'it is cut off'}") from error
