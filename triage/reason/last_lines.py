"""The line that explains a step, where no format found what ended it."""

from __future__ import annotations

from triage.core.failure import Failure
from triage.reason.scoring import Line, Score
from triage.reason.tail import Tail

# In lines: how near the end the reason is looked for first, and how much ordinary output may
# follow an infra error before the step has gone on.
_NEAR_END, AFTER_LINE = 60, 8


def usable(tail: Tail, after: int) -> list[Line]:
    """The lines after that one, without infra errors that the step outlived."""
    lines = tail.after(after)
    return [line for line in lines if line.score is not Score.KNOWN or _ended_step(tail, line)]


def likeliest_line(tail: Tail, after: int) -> tuple[Line | None, list[Line]]:
    """The best line near the end, or else further up, and the lines that it was chosen from."""
    for floor in (max(after, tail.last_number - _NEAR_END), after):
        lines = usable(tail, floor)
        line = tail.likeliest(lines)
        if line and line.score >= Score.ERROR and line.number > floor + _NEAR_END // 2:
            break
    return line, lines


def unless_a_check_failed(line: Line, lines: list[Line]) -> Line:
    """An infra error gives way to a failed check just before it, or anywhere after it."""
    checks = (each for each in lines if each.number > line.number - 3 and each.stands_alone)
    return next(checks, line) if line.score is Score.KNOWN else line


def last_resort(tail: Tail, after: int, surely_failed: bool) -> list[Failure]:
    """The likeliest line that excuses nothing."""
    lines = [line for line in tail.after(after) if line.score is not Score.KNOWN]
    line = tail.likeliest(lines)
    if not surely_failed:
        said_so = any(each.score > Score.ORDINARY for each in lines[-AFTER_LINE:])
        if not (said_so or (line and line.stands_alone)):
            return []
    line = line or tail.last_output()
    return [tail.failure(line)] if line else []


def _ended_step(tail: Tail, line: Line) -> bool:
    return not (
        tail.output_after(line.number) > AFTER_LINE
        or tail.carried_on(line.number)
        or tail.unrelated_error_after(line.number)
        or tail.is_aftermath(line)
    )
