"""Parse a Go test's output: log entries that start with `file.go:12:`, and a panic's stack."""

from triage.core.failure import Frame
from triage.core.patterns import Pattern

LOG_ENTRY = Pattern(r"\s*(\S+\.go:\d+):(?: |$)")
ERROR_WORDS = Pattern(r"(?i)error|fail|expect|want|wrong|got\b|panic|not |timed? ?out")
_PLACE = Pattern(r"\t(\S+\.(?:go|s)):(\d{1,9})")
_PANICKING = ("panic", "runtime.", "testing.", "created by ")


def read_stack(lines: list[str]) -> tuple[Frame, ...]:
    """Return the first goroutine's frames, outermost first, without those of the runtime."""
    frames = []
    start = next((n for n, line in enumerate(lines) if line.startswith("goroutine ")), len(lines))
    for call, line in zip(lines[start + 1 :: 2], lines[start + 2 :: 2], strict=False):
        if not (place := _PLACE.match(line)):
            break
        if not call.startswith(_PANICKING):
            frames.append(Frame(place[1], call.rpartition("(")[0], int(place[2])))
    return tuple(reversed(frames))


def is_test_output(lines: list[str]) -> bool:
    return any(LOG_ENTRY.match(line) for line in lines[:5])


def failing_entry(lines: list[str], first: bool = False) -> slice:
    """Return the range of the last entry that reads like an error, or of the `first` one.

    `t.Log` and `t.Error` print alike, so only the wording differs. `t.Fatal` always comes last.
    """
    starts = [n for n, line in enumerate(lines) if LOG_ENTRY.match(line)] or [0]
    entries = list(zip(starts, [*starts[1:], len(lines)], strict=True))
    errors = (
        (start, end)
        for start, end in (entries if first else reversed(entries))
        if ERROR_WORDS.search(" ".join(lines[start:end][:4]))
    )
    start, end = next(errors, entries[-1])
    if start < end and lines[start].rstrip().endswith(":"):
        # testify opens with a bare location and a trace.
        start = next((n for n in range(start, end) if lines[n].strip().startswith("Error:")), start)
    return slice(start, end)
