"""Choose the line that explains a failed step, for tools that no format recognises."""

from functools import cached_property
from itertools import pairwise

from triage.core.failure import Failure
from triage.core.patterns import Phrases
from triage.readers.log.cursor import ERROR_MARK, decode_lines
from triage.readers.log.matches import PROGRESS_ROLES
from triage.readers.log.scan import StepScan
from triage.readers.wording import CARRIES_ON
from triage.reason.features import FOLLOW_UP, GAVE_UP, InfraRules
from triage.reason.scoring import Score, ScoredLine, score

_LINES, _LAST_LINES = 300, 30
_BURST_GAP = 12
# In lines: how near the end the reason is looked for first, and how much ordinary output may
# follow an infra error before the step has gone on.
_NEAR_END, AFTER_LINE = 60, 8
# This many ordinary lines between two errors show that the program worked on after the first.
_WORKED_ON = 2

_SUCCEEDED = Phrases(r"^\W*(pass|PASS|PASSED|OK|SUCCESS)\W*$", r"\bsaved \[\d+/\d+\]")
_HOUSEKEEPING = Phrases(r"(?i)upload|cache|telemetry|metric|codecov|report|artifact|clean")
_STARTS_UPLOAD = Phrases(r"(?i)^(\++ .*(upload|codecov|notify)|(uploading|sending|posting) )")


class Tail:
    """The last lines of a step's output, each with its score."""

    def __init__(self, scan: StepScan, rules: InfraRules) -> None:
        self._text = scan.text
        self._matches = scan.matches
        self._rules = rules
        self._scored: dict[int, ScoredLine] = {}
        self.last_number = scan.last_number

    @cached_property
    def _raw(self) -> dict[int, str]:
        """Lines by number. The runner's error mark stays, since it says that a line is an error."""
        pieces = self._text[-(1 << 20) :].rsplit(b"\n", _LINES)[1:]
        lines = decode_lines(b"".join(b"\n " + piece for piece in pieces))
        return dict(enumerate(lines, self.last_number - len(lines) + 1))

    @cached_property
    def _unmatched(self) -> dict[int, str]:
        """The lines that no match covers."""
        first = next(iter(self._raw), 0)
        covered = {
            number
            for match in self._matches
            if match.last_line >= first and match.role not in PROGRESS_ROLES
            for number in range(max(first, match.first_line), match.last_line + 1)
        }
        return {n: text for n, text in self._raw.items() if n not in covered and not text.isspace()}

    def after(self, number: int) -> list[ScoredLine]:
        return [self._line(each) for each in self._unmatched if each > number]

    def _line(self, number: int) -> ScoredLine:
        """Score a line on first use: most queries concern only the last few lines."""
        if number not in self._scored:
            marked = self._unmatched[number].strip()
            text = marked.removeprefix(ERROR_MARK).strip()
            is_marked, is_near_end = text != marked, self.last_number - number < _LAST_LINES
            scored = score(text, self._rules, is_marked, is_near_end)
            self._scored[number] = ScoredLine(number, text, scored)
        return self._scored[number]

    def output_after(self, number: int) -> int:
        """Count the ordinary lines between a line and the next wrapper error."""
        count = max(0, next(iter(self._raw), 0) - number)
        margin = _indent(self._raw.get(number, ""))
        for line in (self._line(each) for each in self._unmatched if each > number):
            if line.score is Score.WRAPPER:
                break
            # What is indented further elaborates on something, and is no progress.
            if line.score is Score.ORDINARY and _indent(self._raw[line.number]) <= margin:
                count += 1
        return count

    def carried_on(self, number: int) -> bool:
        """Return whether the program said that it would continue, or soon reported success."""
        soon = [self._raw.get(each, "") for each in range(number + 1, number + _BURST_GAP)]
        commands = [text.strip(" +") for text in soon if text.lstrip().startswith(("+ ", "++ "))]
        # The trace of `command || true`.
        if commands[:1] in (["true"], [":"]) or any(map(_SUCCEEDED.found_in, soon)):
            return True
        near = (self._raw.get(each, "") for each in range(number, number + 3))
        if not any(CARRIES_ON.found_in(text) for text in near):
            return False
        return not any(GAVE_UP.found_in(text) for n, text in self._raw.items() if n >= number)

    def unrelated_error_after(self, number: int) -> ScoredLine | None:
        """Return an error that came after more work, and does not read like a result of this."""
        work, margin = 0, _indent(self._raw.get(number, ""))
        for line in self.after(number):
            if line.score in (Score.WRAPPER, Score.INFRA):
                break
            if line.score is Score.ERROR:
                return line if work >= _WORKED_ON and not FOLLOW_UP.found_in(line.text) else None
            if line.score is Score.ORDINARY and _indent(self._raw[line.number]) <= margin:
                work += 1
        return None

    def error_before_upload(self, number: int) -> ScoredLine | None:
        """Return the error that a script printed just before starting the upload that failed."""
        near = range(number - _LAST_LINES, number)
        starts = (n for n in near if _STARTS_UPLOAD.found_in(self._unmatched.get(n, "").strip()))
        if not (start := next(starts, 0)):
            return None
        before = [line for line in self.after(start - _BURST_GAP) if line.number < start]
        line = self.likeliest(before)
        return line if line and line.score is Score.ERROR else None

    def _follows_other_failure(self, line: ScoredLine) -> bool:
        """Return whether the line is about an upload or the like, after something else failed."""
        if not _HOUSEKEEPING.found_in(line.text):
            return False
        before = [each.score for each in self.after(0) if each.number < line.number - 2]
        return Score.WRAPPER in before and Score.INFRA not in before

    def likeliest(self, lines: list[ScoredLine]) -> ScoredLine | None:
        """Return the first of the best-scoring lines in the last group of errors."""
        for least in (Score.ERROR, Score.SUSPECT):
            if least is Score.SUSPECT:
                # A suspect line is the reason if a wrapper error follows it.
                for line, following in pairwise(each for each in lines if each.score):
                    if (line.score, following.score) == (Score.SUSPECT, Score.WRAPPER):
                        return line
            burst: list[ScoredLine] = []
            for line in reversed([line for line in lines if line.score >= least]):
                if burst and burst[-1].number - line.number > _BURST_GAP:
                    break
                burst.append(line)
            if burst:
                return max(reversed(burst), key=lambda line: line.score)
        return None

    def line_before_exit(self) -> ScoredLine | None:
        """Return what a traced script printed just before its `exit`."""
        numbers = [n for n, text in self._raw.items() if text.strip().startswith("+ exit ")]
        exit_line = max(numbers, default=0)
        for number in range(exit_line - 1, 0, -1):
            text = self._raw.get(number, "+").strip()
            if text.startswith("+") and not text.startswith(("+ echo", "+ printf", "+ cat")):
                printed = (line for line in self.after(number) if line.score is not Score.NOISE)
                line = next(printed, None)
                return line if line and line.number < exit_line else None
        return None

    def usable(self, after: int) -> list[ScoredLine]:
        """Return the later lines, without the infra errors after which the step continued."""
        lines = self.after(after)
        return [line for line in lines if line.score is not Score.INFRA or self._ended_step(line)]

    def likeliest_line(self, after: int) -> tuple[ScoredLine | None, list[ScoredLine]]:
        """Return the best line near the end, or else further up, and those it was chosen from."""
        for floor in (max(after, self.last_number - _NEAR_END), after):
            lines = self.usable(floor)
            line = self.likeliest(lines)
            if line and line.score >= Score.ERROR and line.number > floor + _NEAR_END // 2:
                break
        return line, lines

    def last_resort(self, after: int, surely_failed: bool) -> list[Failure]:
        """Return the likeliest line that no rule excuses, as a failure."""
        lines = [line for line in self.after(after) if line.score is not Score.INFRA]
        line = self.likeliest(lines)
        if not surely_failed:
            ends_in_error = any(each.score > Score.ORDINARY for each in lines[-AFTER_LINE:])
            if not (ends_in_error or (line and line.is_check_or_bug)):
                return []
        if line is None:
            line = next((e for e in reversed(self.after(0)) if e.score is Score.ORDINARY), None)
        return [self.failure(line)] if line else []

    def _ended_step(self, line: ScoredLine) -> bool:
        return not (
            self.output_after(line.number) > AFTER_LINE
            or self.carried_on(line.number)
            or self.unrelated_error_after(line.number)
            or self._follows_other_failure(line)
        )

    def failure(self, line: ScoredLine) -> Failure:
        around = (self._raw.get(number) for number in range(line.number - 4, line.number + 6))
        excerpt = "\n".join(text[1:].removeprefix(ERROR_MARK) for text in around if text)
        errors = (line.text,) if line.score > Score.ORDINARY else ()
        return Failure(line.text, errors=errors, excerpt=excerpt.strip(), line_number=line.number)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
