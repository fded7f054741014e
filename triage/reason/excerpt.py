"""Cut the excerpt of a failure out of its step's output, by the ranking of the candidates."""

from itertools import pairwise

from triage.core.safe_text import safe_lines
from triage.readers.log.cursor import decode_lines
from triage.reason.candidates import Choice, is_output

MAX_LINES, GAP = 15, "…"
# How far below the best score a candidate may be and still get a line.
_MAX_DEFICIT = 4.0


def excerpt(choice: Choice, ranking: list[tuple[int, float]]) -> str:
    """Return the best line in its context, and the next best, in log order with gaps marked."""
    failure, (best, best_score) = choice.failure, ranking[0]
    if failure.test and best + choice.first_number == failure.line_number:
        return failure.excerpt
    own_lines = failure.excerpt.split("\n")
    position = next((n for n, line in enumerate(own_lines) if failure.line in line), None)
    if position is not None and best == choice.own and choice.is_parsed:
        # The parser knows where a report or a traceback begins and ends.
        offsets = sorted(range(-position, len(own_lines) - position), key=abs)
        near, further = offsets[:10], offsets[10:]
    else:
        near, further = [0, 1, -1, 2], [-2, 3, -3, 4, -4, 5, 6]
    others = (index for index, score in ranking[1:MAX_LINES] if best_score - score < _MAX_DEFICIT)
    indexes: list[int] = []
    for index in (*(best + each for each in near), *others, *(best + each for each in further)):
        if index not in indexes and index in choice.span and is_output(choice.lines[index]):
            wider = sorted([*indexes, index])
            if len(wider) * 2 <= MAX_LINES or len(_with_gaps(choice.lines, wider)) <= MAX_LINES:
                indexes = wider
    return "\n".join(readable(_with_gaps(choice.lines, indexes)))


def readable(lines: list[bytes]) -> list[str]:
    """Return lines of a log as they may be shown."""
    return safe_lines(decode_lines(b"\n".join([b"", *lines])))


def _with_gaps(lines: list[bytes], indexes: list[int]) -> list[bytes]:
    """Return these lines, with a mark wherever output between two of them is left out."""
    shown = [lines[index] for index in indexes[:1]]
    for previous, index in pairwise(indexes):
        if index - previous == 2 and is_output(lines[previous + 1]):
            shown.append(lines[previous + 1])
        elif index - previous > 2:
            shown.append(GAP.encode())
        shown.append(lines[index])
    return shown
