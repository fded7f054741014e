"""Reads the members of a zip file. Nothing is ever extracted to the path that a member names."""

import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial

from triage.core.failure import InputError
from triage.inputs import limits
from triage.inputs.storage import ByteRange, ByteRangeFile, RawFile, read_in_chunks

_ENCRYPTED_FLAG = 0x1
# For bzip2 and LZMA, zipfile does not limit how much memory one read takes.
_SUPPORTED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_FORMAT_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, NotImplementedError)
_DAMAGED_ZIP_ERRORS = (*_FORMAT_ERRORS, EOFError, OSError, OverflowError, ValueError)
_DIRECTORY_BYTES_PER_MEMBER = 400
_BOMB = f"zip bomb: it expands more than {limits.MAX_RATIO} times"


class _ArchiveFile(ByteRangeFile):
    """Refuses a huge list of members, which zipfile would load whole before it can be counted."""

    def read(self, size: int = -1) -> bytes:
        if size > max(limits.MAX_MEMBERS * _DIRECTORY_BYTES_PER_MEMBER, 2 * limits.MB):
            raise limits.TooManyFilesError
        return super().read(size)


def zip_members(stored: ByteRange, folder: str) -> list[RawFile]:
    """Return the regular files in a zip, with `folder` in front of their paths."""
    try:
        archive = zipfile.ZipFile(_ArchiveFile(stored))
    except _DAMAGED_ZIP_ERRORS as error:
        raise InputError("damaged zip file: its list of contents is missing or broken") from error
    infos = archive.infolist()
    if len(infos) > limits.MAX_MEMBERS:
        raise limits.TooManyFilesError
    # A member that is a bomb on its own is refused when it is read, so the others stay readable.
    if limits.is_bomb(stored.size, sum(info.file_size for info in infos if not _is_bomb(info))):
        raise InputError(_BOMB)
    return [
        RawFile(_path(folder, info.filename), partial(_chunks, archive, info), info.file_size)
        for info in sorted(infos, key=lambda info: info.filename)
        if not info.filename.endswith("/") and not stat.S_ISLNK(info.external_attr >> 16)
    ]


def _is_bomb(info: zipfile.ZipInfo) -> bool:
    # The declared size can be trusted, since zipfile stops reading there.
    return limits.is_bomb(info.compress_size, info.file_size)


def _path(folder: str, name: str) -> str:
    parts = f"{folder}/{name}".replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise InputError("encrypted zip member: unpack it with its password first")
    if info.compress_type not in _SUPPORTED_METHODS:
        raise InputError("zip member compressed by a method other than deflate: unpack it first")
    if _is_bomb(info):
        raise InputError(_BOMB)
    try:
        with archive.open(info) as member:
            yield from read_in_chunks(member.read)
    except _DAMAGED_ZIP_ERRORS as error:
        raise InputError(f"damaged zip member: {str(error) or 'it is cut off'}") from error
