"""Replace the parts of a message that change from run to run."""

import re
import unicodedata
from functools import lru_cache

# Patterns by placeholder. Where two could start at the same place, the earlier one wins.
_MASKS = {
    "id": r"\(Request ID: [^)]*\)|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "time": r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[\d.,]+)?Z?|\b\d\d:\d\d:\d\d(?:\.\d+)?",
    "url": r"(?<=://)(?P<host>[\w.-]++)[^\s'\")\]>]*",
    "path": r"(?<![\w/:.>])(?:[A-Za-z]:|\.{1,2}|~)?(?:[/\\]++[\w.@+~-]++){2,}+[/\\]?",
    "address": r"\b0x[0-9a-fA-F]++",
    "ip": r"\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?",
    "hash": r"\b(?=[a-f]*+\d)(?=\d*+[a-f])[0-9a-f]{7,}+\b",
    "node": r"(?<=Name:')[^']*+|(?<=with name ')[^']*+|(?<=Node \()[^)]*+|(?<=node name: )[^)]*+",
    "shape": r"[\[({](?:-?\d++,? ?)++[\])}]|\{\}",
    "dtype": r"\b(?:b?float|u?int|complex)(?:8|16|32|64|128)\b|(?<=tensor\()\w++",
    "size": r"\b\d++(?:\.\d++)? ?(?:[KMGT]i?B|bytes)\b",
    "n": r"(?<![A-Za-z\d])-?\d++(?:\.\d++)*+(?:e[+-]?\d++)?|(?<=[a-z_])\d{3,}+",
}
# Version 2 also masks upper-case ids, and those after `-` or `_`, as in `group-3CDF3EC888C5`.
_HEX_IDS = {
    "id": r"\(Request ID: [^)]*\)|-?\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
    "hash": r"-?(?<![A-Za-z\d])(?=[a-fA-F]*+\d)(?=\d*+[a-fA-F])[0-9a-fA-F]{7,}+(?![A-Za-z\d])",
}
_PATTERN_OF_VERSION = {
    version: "|".join(f"(?P<{name}>{pattern})" for name, pattern in masks.items())
    for version, masks in {1: _MASKS, 2: _MASKS | _HEX_IDS}.items()
}


@lru_cache(maxsize=4096)
def mask(message: str, version: int = 2) -> str:
    """Return the message on one line, as that version of the fingerprint masks it."""
    # macOS spells an accented letter in a file name as two characters.
    message = unicodedata.normalize("NFC", message)
    return " ".join(re.sub(_PATTERN_OF_VERSION[version], _placeholder, message).split())


def _placeholder(match: re.Match[str]) -> str:
    # Keep the host and the file name: they tell one failure from another.
    if match.lastgroup == "url":
        return "<ip>" if match["host"][0].isdigit() else f"{match['host']}/<path>"
    if match.lastgroup == "path":
        name = re.split(r"[/\\]", match[0].rstrip("/\\"))[-1]
        return "<path>" if name.startswith("tmp") or re.search(r"\d", name) else f"<path>/{name}"
    return f"<{match.lastgroup}>"
