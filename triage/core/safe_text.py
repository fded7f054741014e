"""Makes text from logs safe to store and show: no control characters, no secrets, bounded length.

Text is always redacted before it is truncated, since half of a secret would not be recognised.
"""

import re
import sys
from dataclasses import replace
from functools import lru_cache

from triage.core.failure import Failure, Frame
from triage.core.redact import redact

MAX_LINE = 500
_MAX_ERROR, _MAX_EXCERPT, _MAX_FRAMES = 2000, 3000, 40
# Control characters, and the ones that reorder or hide text.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_GROUP_MARKERS = ("##[group]", "##[endgroup]")


def safe_text(text: str) -> str:
    """Return the text without control characters and secrets. It is not truncated."""
    return redact(_UNSAFE.sub("", text)) if text else text


def safe_line(text: str, max_length: int = MAX_LINE) -> str:
    return _truncate(safe_text(text).replace("\n", " ").strip(), max_length)


def safe_lines(lines: list[str]) -> list[str]:
    """Return each line made safe, with its indentation."""
    return [_truncate(line, MAX_LINE) for line in safe_text("\n".join(lines)).split("\n")]


def make_safe(failure: Failure) -> Failure:
    return replace(
        failure,
        line=safe_line(failure.line),
        test=failure.test and safe_line(failure.test),
        error_type=failure.error_type and _safe_repeated(failure.error_type),
        message=safe_line(failure.message),
        errors=tuple(map(_safe_error, failure.errors)),
        frames=_safe_frames(failure.frames[-_MAX_FRAMES:]),
        statements=tuple(map(_safe_repeated, failure.statements)),
        excerpt=_safe_excerpt(failure.excerpt),
        document=failure.document and _safe_repeated(failure.document),
        step=failure.step and _safe_repeated(failure.step),
        details={name: safe_line(value) for name, value in failure.details.items()},
    )


def _safe_excerpt(excerpt: str) -> str:
    """Also drop the runner's `##[group]` lines, which are not the program's output."""
    lines = (line for line in safe_text(excerpt).split("\n") if not line.startswith(_GROUP_MARKERS))
    text = "\n".join(_truncate(line, MAX_LINE) for line in lines)
    return _truncate(text.strip("\n"), _MAX_EXCERPT)


def _safe_error(line: str) -> str:
    """Keep both ends of a long line, since a rule may match either."""
    line = safe_line(line, sys.maxsize)
    return line if len(line) <= _MAX_ERROR else _truncate(line, _MAX_ERROR - 200) + line[-200:]


@lru_cache(maxsize=1024)
def _safe_repeated(text: str) -> str:
    """Return `safe_line` of a text that many failures of a job share, such as their step."""
    return safe_line(text)


def _safe_frames(frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    # Frames are nearly always clean, and one scan of them all is faster than two for each.
    names = dict.fromkeys(name for frame in frames for name in (frame.file, frame.function))
    text = "\n".join(names)
    if len(text) < 20_000 and safe_text(text) == text:
        return frames
    return tuple(replace(f, file=safe_line(f.file), function=safe_line(f.function)) for f in frames)


def _truncate(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
