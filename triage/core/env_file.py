"""Reads a file of variables, such as the triage.env that `triage setup` writes."""

import os
import sys
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from triage.core.failure import InputError
from triage.core.text import decode_text

_MAX_BYTES = 100_000


def read_env_file(path: Path) -> dict[str, str]:
    """Return the variables that have a value. A `$NAME` in a value stays as it is."""
    try:
        with path.open("rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"cannot read {path}: it is over 100 kB")
    values = dotenv_values(stream=StringIO(decode_text(content), newline=None), interpolate=False)
    return {name: value for name, value in values.items() if value}


def check_encodable(path: Path, name: str, value: str) -> None:
    """Raise `InputError` if the system cannot take the value as a variable or as a file name."""
    if "\0" in value:
        raise InputError(f"{name} in {path} has a NUL character")
    try:
        os.fsencode(value)
    except UnicodeEncodeError:
        raise InputError(
            f"{name} in {path} has characters that the locale's encoding "
            f"({sys.getfilesystemencoding()}) lacks. Use a UTF-8 locale, or set PYTHONUTF8=1"
        ) from None
