"""Redacts text that was split into lines and truncated while it still held its secrets."""

import re
from typing import Any

from triage.core.redact import mask_private_keys, redact
from triage.core.redact.by_name import looks_generated

_BASE64 = re.compile(r"(?<![\w./+-])[A-Za-z0-9+/]{64,}+={0,2}(?![\w.-])")
# Fewer characters of a secret give little away, and cannot be told from the start of a word.
_TRUNCATED_LINE = re.compile(r"^.*[\w+/-]{8}(?=…$)", re.MULTILINE)
# Stands in for the part of a word that was cut off. It looks like the rest of a token.
_REST = "Zq7Xk2Vw9Jp4Rt6Bn8Md3Fh5Ls1Cg0Yx"


def redact_stored(value: Any) -> Any:
    """Return a JSON value with its strings redacted."""
    return _redacted(value, has_key="PRIVATE KEY" in repr(value))


def _redacted(value: Any, has_key: bool) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(each, has_key) for name, each in value.items()}
    if isinstance(value, list):
        if has_key and value and all(isinstance(each, str) and "\n" not in each for each in value):
            value = mask_private_keys("\n".join(value)).split("\n")
        return [_redacted(each, has_key) for each in value]
    if not isinstance(value, str):
        return value
    text = redact(value)
    if "…" in text:
        text = _TRUNCATED_LINE.sub(_mask_start_of_secret, text)
    # A line of a private key may be stored apart from the key's first and last lines.
    return _BASE64.sub(_mask_key_line, text) if has_key or _BASE64.fullmatch(text) else text


def _mask_start_of_secret(line: re.Match[str]) -> str:
    redacted = redact(line[0] + _REST)
    return line[0] if _REST in redacted else redacted


def _mask_key_line(match: re.Match[str]) -> str:
    """Leave alone what is as long as a key's line, but is a name, a path or a hash."""
    is_hash = re.fullmatch("[0-9a-fA-F]+", match[0])
    return "***" if not is_hash and looks_generated(match[0].lstrip("/").encode()) else match[0]
