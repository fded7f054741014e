"""What a Go test printed: entries that each begin with a file and line, and a panic's stack."""

from __future__ import annotations

from triage.core.failure import Frame
from triage.core.patterns import Pattern

LOGGED = Pattern(r"\s*(\S+\.go:\d+):(?: |$)")
SOUNDS_WRONG = Pattern(r"(?i)error|fail|expect|want|wrong|got\b|panic|not |timed? ?out")
_PLACE = Pattern(r"\t(\S+\.(?:go|s)):(\d{1,9})")
_PANICKING = ("panic", "runtime.", "testing.", "created by ")


def read_stack(lines: list[str]) -> tuple[Frame, ...]:
    """The first goroutine's own frames, outermost first."""
    frames = []
    start = next((n for n, line in enumerate(lines) if line.startswith("goroutine ")), len(lines))
    for call, line in zip(lines[start + 1 :: 2], lines[start + 2 :: 2], strict=False):
        if not (place := _PLACE.match(line)):
            break
        if not call.startswith(_PANICKING):
            frames.append(Frame(place[1], call.rpartition("(")[0], int(place[2])))
    return tuple(reversed(frames))


def is_test_output(lines: list[str]) -> bool:
    return any(LOGGED.match(line) for line in lines[:5])


def failing_entry(lines: list[str], first: bool = False) -> slice:
    """Go prints logs and errors alike, and `t.Fatal` last: take the last that sounds wrong."""
    starts = [n for n, line in enumerate(lines) if LOGGED.match(line)] or [0]
    entries = list(zip(starts, [*starts[1:], len(lines)], strict=True))
    wrong = (
        e
        for e in entries[:: 1 if first else -1]
        if SOUNDS_WRONG.search(" ".join(lines[e[0] : e[1]][:4]))
    )
    start, end = next(wrong, entries[-1])
    if start < end and lines[start].rstrip().endswith(":"):
        # testify opens with a bare location and a trace.
        start = next((n for n in range(start, end) if lines[n].strip().startswith("Error:")), start)
    return slice(start, end)
