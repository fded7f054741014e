"""Save and load a model as an `.npz` file of plain arrays.

Loading runs no code from the file, and checks every value. It does without numpy, whose import
would slow down every `triage classify`.
"""

from __future__ import annotations

import io
import math
import os
import re
import sys
import zipfile
import zlib
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from classifiers.learning.model import EXCUSES, Model

FORMAT_VERSION = 1
MAX_TERMS = 100_000
MAX_BYTES = 32 << 20
"""The limit on a file, and on each array in it once unpacked."""

# numpy's name for each typecode of the `array` module that a model uses.
_DTYPES = {"B": "|u1", "i": "<i4", "f": "<f4", "d": "<f8"}
_MAGIC = b"\x93NUMPY\x01\x00"
_HEADER_START = len(_MAGIC) + 2
_ALIGNMENT = 64
_HEADER = re.compile(
    rb"\{'descr': '([^']{1,8})', 'fortran_order': False, 'shape': \(((?:\d{1,10},? ?){0,2})\), \}"
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


class ModelError(Exception):
    """A model file that cannot be used. The message says why."""


def load_model(path: Path) -> Model:
    """Return the model in the file. Raise ModelError or OSError if it cannot be used."""
    with path.open("rb") as stream:
        archive = _NpzReader(stream.read(MAX_BYTES + 1))
    if (version := archive.read("version", "i", ())[0]) != FORMAT_VERSION:
        formats = f"it has format {version}, and this release reads format {FORMAT_VERSION}"
        raise ModelError(f"{formats}: train it again")
    terms = _read_names(archive, "terms", MAX_TERMS)
    excuses = _read_names(archive, "excuses", len(EXCUSES))
    if unknown := [excuse for excuse in excuses if excuse not in EXCUSES]:
        raise ModelError(f"`excuses` has `{unknown[0][:40]}`, which is no verdict or infra cause")
    threshold = archive.read("threshold", "d", ())[0]
    # A text with no known term scores 0.5, and must never be excused.
    if not 0.5 < threshold <= 1:
        raise ModelError(f"its threshold is {threshold}, not above 0.5 and at most 1")
    if not 0 <= (trust := archive.read("trust", "d", ())[0]) < math.inf:
        raise ModelError(f"its trust is {trust}, not a finite number of 0 or more")
    positions = {term: index for index, term in enumerate(terms)}
    weights = _read_weights(archive, "weights", (len(terms),))
    excuse_weights = _read_weights(archive, "excuse_weights", (len(excuses), len(terms)))
    return Model(positions, weights, tuple(excuses), excuse_weights, threshold, trust)


def save_model(model: Model, path: Path) -> None:
    """Write the model atomically: a concurrent reader gets the old file or the new one."""
    shape = (len(model.excuses), len(model.weights))
    members = {
        "version": _as_npy(array("i", [FORMAT_VERSION]), ()),
        "threshold": _as_npy(array("d", [model.threshold]), ()),
        "trust": _as_npy(array("d", [model.trust]), ()),
        "terms": _names_as_npy(model.positions),
        "weights": _as_npy(array("f", model.weights), shape[1:]),
        "excuses": _names_as_npy(model.excuses),
        "excuse_weights": _as_npy(array("f", model.excuse_weights), shape),
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            # Record no time and no operating system, so that one model always gives the same bytes.
            member = zipfile.ZipInfo(f"{name}.npy")
            member.create_system = 0
            archive.writestr(member, data)
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise ModelError("it is not a regular file")
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with temporary.open("xb") as stream:
            stream.write(content.getvalue())
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def may_be_replaced(path: Path) -> bool:
    """Return whether the file is empty, or a model of any format version."""
    with path.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    try:
        return not content or bool(_NpzReader(content).read("version", "i", ()))
    except ModelError:
        return False


def _read_names(archive: _NpzReader, name: str, limit: int) -> list[str]:
    try:
        names = archive.read(name, "B").tobytes().decode().split("\n", limit)
    except UnicodeDecodeError:
        raise ModelError(f"`{name}` is not UTF-8 text") from None
    if len(names) > limit:
        raise ModelError(f"`{name}` has more than {limit:,} entries")
    if "" in names or len(set(names)) < len(names):
        raise ModelError(f"`{name}` has an empty or repeated entry")
    return names


def _read_weights(archive: _NpzReader, name: str, shape: tuple[int, ...]) -> array[float]:
    weights = archive.read(name, "f", shape)
    if not math.isfinite(sum(weights)):
        raise ModelError(f"`{name}` has a value that is not a finite number")
    return weights


class _NpzReader:
    """Reads the arrays of an untrusted `.npz` file, and raises ModelError for any flaw."""

    def __init__(self, content: bytes) -> None:
        if len(content) > MAX_BYTES:
            raise ModelError(f"it is larger than {MAX_BYTES >> 20} MB")
        if not content:
            raise ModelError("it is empty")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except _ZIP_ERRORS:
            raise ModelError("it is not an .npz file, or it was cut short") from None

    def read(self, name: str, typecode: str, shape: tuple[int, ...] | None = None) -> array[Any]:
        """Return an array, which must have this type and shape (by default, one dimension)."""
        content = self._unpack(name)
        start = _HEADER_START + int.from_bytes(content[len(_MAGIC) : _HEADER_START], "little")
        header = _HEADER.match(content, _HEADER_START, start)
        if not (header and content.startswith(_MAGIC)):
            raise ModelError(f"`{name}` is not a plain array")
        if (dtype := header[1].decode("ascii", "replace")) != _DTYPES[typecode]:
            raise ModelError(f"`{name}` has the dtype {dtype}, not {_DTYPES[typecode]}")
        found = tuple(map(int, re.findall(rb"\d+", header[2])))
        if found != (expected := (math.prod(found),) if shape is None else shape):
            raise ModelError(f"`{name}` has the shape {found}, not {expected}")
        values = array(typecode)
        if len(content) - start != math.prod(found) * values.itemsize:
            raise ModelError(f"`{name}` does not hold as many values as its shape says")
        values.frombytes(content[start:])
        return _little_endian(values)

    def _unpack(self, name: str) -> bytes:
        try:
            member = self._zip.getinfo(f"{name}.npy")
        except KeyError:
            raise ModelError(f"it has no array `{name}`") from None
        if member.file_size > MAX_BYTES:
            raise ModelError(f"`{name}` unpacks to more than {MAX_BYTES >> 20} MB")
        # With other methods, zipfile does not limit how much it unpacks at once.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ModelError(f"`{name}` is packed by a method other than deflate")
        try:
            with self._zip.open(member) as stream:
                return stream.read(member.file_size + 1)
        except _ZIP_ERRORS:
            raise ModelError(f"`{name}` is damaged") from None


def _names_as_npy(names: Iterable[str]) -> bytes:
    encoded = "\n".join(names).encode()
    return _as_npy(array("B", encoded), (len(encoded),))


def _as_npy(values: array[Any], shape: tuple[int, ...]) -> bytes:
    dtype = _DTYPES[values.typecode]
    header = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}"
    header += " " * (-(_HEADER_START + len(header) + 1) % _ALIGNMENT) + "\n"
    size = len(header).to_bytes(2, "little")
    return _MAGIC + size + header.encode() + _little_endian(values).tobytes()


def _little_endian(values: array[Any]) -> array[Any]:
    if sys.byteorder == "big":
        values = values[:]
        values.byteswap()
    return values
