"""The last lines of a failed step, scored: the fallback for tools that no format knows."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from triage.core.failure import Failure
from triage.core.patterns import Phrases
from triage.readers.log.cursor import ERROR_MARK, decode_lines
from triage.readers.log.matches import MILESTONES, LogMatch
from triage.readers.wording import CARRIES_ON, FOLLOW_UP, GAVE_UP
from triage.reason.causes import Recogniser
from triage.reason.scoring import Line, Score, score

_LINES, _LAST_LINES = 300, 30
_BURST_GAP = 12
# This many ordinary lines between two errors show that the program worked on after the first.
_WORKED_ON = 2

_SUCCEEDED = Phrases(r"^\W*(pass|PASS|PASSED|OK|SUCCESS)\W*$", r"\bsaved \[\d+/\d+\]")
_HOUSEKEEPING = Phrases(r"(?i)upload|cache|telemetry|metric|codecov|report|artifact|clean")
_STARTS_UPLOAD = Phrases(r"(?i)^(\++ .*(upload|codecov|notify)|(uploading|sending|posting) )")


class Tail:
    def __init__(
        self, text: bytes, last_number: int, findings: list[LogMatch], is_known: Recogniser
    ) -> None:
        self._text = text
        self._findings = findings
        self._is_known = is_known
        self._scored: dict[int, Line] = {}
        self.last_number = last_number

    @cached_property
    def _raw(self) -> dict[int, str]:
        """Lines by number. The runner's error mark stays, since it says that a line is an error."""
        pieces = self._text[-(1 << 20) :].rsplit(b"\n", _LINES)[1:]
        lines = decode_lines(b"".join(b"\n " + piece for piece in pieces))
        return dict(enumerate(lines, self.last_number - len(lines) + 1))

    @cached_property
    def _loose(self) -> dict[int, str]:
        """The lines that no finding covers."""
        first = next(iter(self._raw), 0)
        covered = {
            number
            for finding in self._findings
            if finding.last >= first and finding.role not in MILESTONES
            for number in range(max(first, finding.first), finding.last + 1)
        }
        return {n: text for n, text in self._raw.items() if n not in covered and not text.isspace()}

    def after(self, number: int) -> list[Line]:
        return [self._line(each) for each in self._loose if each > number]

    def _line(self, number: int) -> Line:
        """Scored when first asked for: most questions concern only the last few lines."""
        if number not in self._scored:
            marked = self._loose[number].strip()
            text = marked.removeprefix(ERROR_MARK).strip()
            is_marked, is_near_end = text != marked, self.last_number - number < _LAST_LINES
            scored = score(text, self._is_known, is_marked, is_near_end)
            self._scored[number] = Line(number, text, scored)
        return self._scored[number]

    def output_after(self, number: int) -> int:
        """How many ordinary lines came between a line and the next word that the step failed."""
        count = max(0, next(iter(self._raw), 0) - number)
        margin = _indent(self._raw.get(number, ""))
        for line in (self._line(each) for each in self._loose if each > number):
            if line.score is Score.WRAPPER:
                break
            # What is indented further elaborates on something, and is no progress.
            count += line.score is Score.ORDINARY and _indent(self._raw[line.number]) <= margin
        return count

    def carried_on(self, number: int) -> bool:
        """Whether the program said that it would go on, or soon after that it had succeeded."""
        soon = [self._raw.get(each, "") for each in range(number + 1, number + _BURST_GAP)]
        commands = [text.strip(" +") for text in soon if text.lstrip().startswith(("+ ", "++ "))]
        # The trace of `command || true`.
        if commands[:1] in (["true"], [":"]) or any(map(_SUCCEEDED.found_in, soon)):
            return True
        near = (self._raw.get(each, "") for each in range(number, number + 3))
        if not any(CARRIES_ON.found_in(text) for text in near):
            return False
        return not any(GAVE_UP.found_in(text) for n, text in self._raw.items() if n >= number)

    def unrelated_error_after(self, number: int) -> Line | None:
        """An error that came after more work, and does not read like the result of this one."""
        work, margin = 0, _indent(self._raw.get(number, ""))
        for line in self.after(number):
            if line.score in (Score.WRAPPER, Score.KNOWN):
                break
            if line.score is Score.ERROR:
                return line if work >= _WORKED_ON and not FOLLOW_UP.found_in(line.text) else None
            work += line.score is Score.ORDINARY and _indent(self._raw[line.number]) <= margin
        return None

    def error_before_upload(self, number: int) -> Line | None:
        """The error that a script had just printed when it began the upload that fails here."""
        near = range(number - _LAST_LINES, number)
        start = next(
            (n for n in near if _STARTS_UPLOAD.found_in(self._loose.get(n, "").strip())), 0
        )
        before = (
            [line for line in self.after(start - _BURST_GAP) if line.number < start]
            if start
            else []
        )
        line = self.likeliest(before)
        return line if line and line.score is Score.ERROR else None

    def is_aftermath(self, line: Line) -> bool:
        """Whether it is about an upload or the like, after something else had already failed."""
        if not _HOUSEKEEPING.found_in(line.text):
            return False
        before = [each.score for each in self.after(0) if each.number < line.number - 2]
        return Score.WRAPPER in before and Score.KNOWN not in before

    def likeliest(self, lines: list[Line]) -> Line | None:
        """The first of the best lines in the last burst of errors."""
        for least in (Score.ERROR, Score.SUSPECT):
            if least is Score.SUSPECT:
                # A doubtful line is the reason if the word that something failed comes next.
                for line, following in pairwise(each for each in lines if each.score):
                    if (line.score, following.score) == (Score.SUSPECT, Score.WRAPPER):
                        return line
            burst: list[Line] = []
            for line in reversed([line for line in lines if line.score >= least]):
                if burst and burst[-1].number - line.number > _BURST_GAP:
                    break
                burst.append(line)
            if burst:
                return max(reversed(burst), key=lambda line: line.score)
        return None

    def last_words(self) -> Line | None:
        """What a script printed just before its `exit`, or else the last line of output."""
        numbers = [n for n, text in self._raw.items() if text.strip().startswith("+ exit ")]
        for number in range(numbers[-1] - 1, 0, -1) if numbers else ():
            text = self._raw.get(number, "+").strip()
            if text.startswith("+") and not text.startswith(("+ echo", "+ printf", "+ cat")):
                said = (line for line in self.after(number) if line.score is not Score.NOISE)
                if (line := next(said, None)) and line.number < numbers[-1]:
                    return line
                break
        return None

    def last_output(self) -> Line | None:
        output = [line for line in self.after(0) if line.score is Score.ORDINARY]
        return output[-1] if output else None

    def failure(self, line: Line) -> Failure:
        around = (self._raw.get(number) for number in range(line.number - 4, line.number + 6))
        excerpt = "\n".join(text[1:].removeprefix(ERROR_MARK) for text in around if text)
        errors = (line.text,) if line.score > Score.ORDINARY else ()
        return Failure(line.text, errors=errors, excerpt=excerpt.strip(), line_number=line.number)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
