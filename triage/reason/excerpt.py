"""Cut the excerpt of a failure out of its step's output, by the ranking of the candidates."""

from triage.core.safe_text import safe_lines
from triage.readers.log.cursor import decode_lines
from triage.reason.candidates import Choice, is_output

MAX_LINES, GAP = 15, "…"
# How far below the best score a candidate may be and still get a line.
_MAX_DEFICIT = 4.0
# The lines around the best one, as offsets from it, the most useful first.
_CONTEXT = (0, 1, -1, 2, -2, 3, -3, 4, -4, 5, 6)


def excerpt(choice: Choice, ranking: list[tuple[int, float]]) -> str:
    """Return the best line in its context, and the next best, in log order with gaps marked."""
    (best, best_score), lines = ranking[0], choice.lines
    if choice.failure.test and best == choice.failure.line_number:
        return choice.failure.excerpt
    context, near = [best + offset for offset in _CONTEXT], 4
    if best == choice.own and choice.parsed:
        # The parser knows where a traceback or a compiler's error begins and ends.
        context, near = sorted({best, *choice.parsed}, key=lambda n: abs(n - best))[:MAX_LINES], 10
    others = (n for n, score in ranking[1:MAX_LINES] if best_score - score < _MAX_DEFICIT)
    shown: set[int] = set()
    # The `near` first lines of context come before the other candidates, and the rest after them.
    for number in (*context[:near], *others, *context[near:]):
        wider = {*shown, number}
        if is_output(lines.get(number, b"")) and len(_with_gaps(lines, wider)) <= MAX_LINES:
            shown = wider
    return "\n".join(readable(_with_gaps(lines, shown)))


def readable(lines: list[bytes]) -> list[str]:
    """Return lines of a log as they may be shown."""
    return safe_lines(decode_lines(b"\n".join([b"", *lines])))


def _with_gaps(lines: dict[int, bytes], numbers: set[int]) -> list[bytes]:
    """Return these lines, with a mark wherever output between two of them is left out."""
    shown: list[bytes] = []
    for number in sorted(numbers):
        if shown and number - 1 not in numbers:
            between = lines[number - 1] if number - 2 in numbers else GAP.encode()
            shown += filter(is_output, [between])
        shown.append(lines[number])
    return shown
