"""The last thing that readers do to text: redact it, disarm it, and only then cut it."""

from __future__ import annotations

import re
import sys
from dataclasses import replace

from triage.core.failure import Failure, Frame
from triage.core.redact import redact

MAX_LINE = 500
_MAX_ERROR, _MAX_EXCERPT, _MAX_FRAMES = 2000, 3000, 40
# Control characters, and the ones that reorder or hide text.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_GROUP_MARKS = ("##[group]", "##[endgroup]")


def safe_text(text: str) -> str:
    return redact(_UNSAFE.sub("", text)) if text else text


def safe_line(text: str, most: int = MAX_LINE) -> str:
    return _cut(safe_text(text).replace("\n", " ").strip(), most)


def make_safe(failure: Failure) -> Failure:
    return replace(
        failure,
        line=safe_line(failure.line),
        test=failure.test and safe_line(failure.test),
        error_type=failure.error_type and safe_line(failure.error_type),
        message=safe_line(failure.message),
        errors=tuple(map(_safe_error, failure.errors)),
        frames=_safe_frames(failure.frames[-_MAX_FRAMES:]),
        excerpt=_safe_excerpt(failure.excerpt),
        document=failure.document and safe_line(failure.document),
        step=failure.step and safe_line(failure.step),
        details={name: safe_line(value) for name, value in failure.details.items()},
    )


def _safe_excerpt(excerpt: str) -> str:
    """Without the lines by which the runner folds a log: they are no part of the output."""
    lines = (line for line in safe_text(excerpt).split("\n") if not line.startswith(_GROUP_MARKS))
    return _cut("\n".join(_cut(line, MAX_LINE) for line in lines).strip("\n"), _MAX_EXCERPT)


def _safe_error(line: str) -> str:
    """Rules must see the end of a long line too."""
    line = safe_line(line, sys.maxsize)
    return line if len(line) <= _MAX_ERROR else _cut(line, _MAX_ERROR - 200) + line[-200:]


def _safe_frames(frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    text = "\n".join(f"{frame.file}\n{frame.function}" for frame in frames)
    if len(text) < 20_000 and safe_text(text) == text:
        return frames
    return tuple(replace(f, file=safe_line(f.file), function=safe_line(f.function)) for f in frames)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
