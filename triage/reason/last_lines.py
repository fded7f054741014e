"""Choose the line that explains a step, when no format recognised the error that ended it."""

from triage.core.failure import Failure
from triage.reason.scoring import Score, ScoredLine
from triage.reason.tail import Tail

# In lines: how near the end the reason is looked for first, and how much ordinary output may
# follow an infra error before the step has gone on.
_NEAR_END, AFTER_LINE = 60, 8


def usable(tail: Tail, after: int) -> list[ScoredLine]:
    """Return the lines after that one, without the infra errors after which the step continued."""
    lines = tail.after(after)
    return [line for line in lines if line.score is not Score.INFRA or _ended_step(tail, line)]


def likeliest_line(tail: Tail, after: int) -> tuple[ScoredLine | None, list[ScoredLine]]:
    """Return the best line near the end, or else further up, and the lines it was chosen from."""
    for floor in (max(after, tail.last_number - _NEAR_END), after):
        lines = usable(tail, floor)
        line = tail.likeliest(lines)
        if line and line.score >= Score.ERROR and line.number > floor + _NEAR_END // 2:
            break
    return line, lines


def unless_a_check_failed(line: ScoredLine, lines: list[ScoredLine]) -> ScoredLine:
    """Return `line`, unless it is an infra error with a failed check just before it or after it."""
    checks = (each for each in lines if each.number > line.number - 3 and each.is_check_or_bug)
    return next(checks, line) if line.score is Score.INFRA else line


def last_resort(tail: Tail, after: int, surely_failed: bool) -> list[Failure]:
    """Return the likeliest line that no rule excuses, as a failure."""
    lines = [line for line in tail.after(after) if line.score is not Score.INFRA]
    line = tail.likeliest(lines)
    if not surely_failed:
        ends_in_error = any(each.score > Score.ORDINARY for each in lines[-AFTER_LINE:])
        if not (ends_in_error or (line and line.is_check_or_bug)):
            return []
    line = line or tail.last_output()
    return [tail.failure(line)] if line else []


def _ended_step(tail: Tail, line: ScoredLine) -> bool:
    return not (
        tail.output_after(line.number) > AFTER_LINE
        or tail.carried_on(line.number)
        or tail.unrelated_error_after(line.number)
        or tail.is_aftermath(line)
    )
