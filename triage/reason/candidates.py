"""Collect the lines of a failed step that could be shown as the reason for one of its failures."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from triage.core import search
from triage.core.failure import Failure
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.wording import is_wrapper

_SEARCHED_BYTES = 32 << 10
_LAST_LINES, _FIRST_ERRORS, _LAST_ERRORS, _EACH_MARK = 20, 8, 20, 4
# How far from a failure's own line a test's reason may be, and a line that is not error-like.
_TEST_LINES, _NEAR = 15, 3
_ERROR_WORDS = (b"error", b"fail", b"fatal", b"exception", b"expected", b"assert")
# Passing tests have error words in their names, but seldom these, so the search can go further up.
_MARKS = (b"FAIL", b"rror:", b"Exception:", b"\nnot ok", *(sign.encode() for sign in "✗✖❌"))
_FINDING = re.compile(rb"\n *+(?:1\) |[^\s:]++:\d++(?::\d++)?: )")
_NOT_OUTPUT = (b"##[group]", b"##[endgroup]", b"travis_", b"section_")


@dataclass(frozen=True)
class StepOutput:
    """The end of a failed step's output, which is kept until the job's failures are known."""

    text: bytes
    last_number: int
    matches: Sequence[LogMatch]

    @cached_property
    def lines(self) -> dict[int, bytes]:
        """The lines by number."""
        lines = self.text.split(b"\n")[1:]
        return dict(enumerate(lines, self.last_number - len(lines) + 1))


@dataclass(frozen=True, slots=True)
class Choice:
    """The candidates for one failure's reason, as line numbers."""

    failure: Failure
    lines: dict[int, bytes]
    """The lines that may be shown."""
    own: int
    """The failure's own line."""
    parsed: range
    """The lines of the failure's report or traceback. Empty if no parser knows the tool."""
    error_like: set[int]
    other_candidates: Iterable[int]

    def candidates(self) -> list[int]:
        own = self.own
        wanted = {*self.error_like, *self.other_candidates, *range(own - _NEAR, own + _NEAR + 1)}
        return sorted(n for n in wanted if n == own or is_output(self.lines.get(n, b"")))


def choices(output: StepOutput, failures: Sequence[Failure]) -> Iterator[tuple[int, Choice]]:
    """Yield the index of each failure in this output that has a choice of lines, and that choice.

    Of the tests with the same error, the first chooses within its own report. Any line may explain
    the step's first failure, if that is not a test. Other failures keep their line.
    """
    seen: set[str] = set()
    for index, failure in enumerate(failures):
        if failure.document or (own := failure.line_number or 0) not in output.lines:
            continue
        if failure.test and failure.line not in seen:
            yield index, _within_test(failure, output, _uncut(failure, output.lines, own))
        elif not seen:
            yield index, within_step(failure, output, own)
        seen.add(failure.line)


def is_output(line: bytes) -> bool:
    return bool(line.strip()) and not line.startswith(_NOT_OUTPUT)


def within_step(failure: Failure, output: StepOutput, own: int) -> Choice:
    text, last = output.text[-2 * _SEARCHED_BYTES :], output.last_number
    findings = [each.end() for each in _FINDING.finditer(text, len(text) - _SEARCHED_BYTES // 2)]
    marks = chain(*(_offsets(text, mark, _EACH_MARK, _EACH_MARK) for mark in _MARKS))
    errors = _error_like(text[-_SEARCHED_BYTES:], last)
    errors |= _numbers(text, [*marks, *findings[:_EACH_MARK], *findings[-_EACH_MARK:]], last)
    others = [each + step for each in errors for step in (-1, 1)]
    others += range(last - _LAST_LINES + 1, last + 1)
    parsed = next((m.lines for m in output.matches if m.failure.line_number == own), range(0))
    return Choice(failure, output.lines, own, parsed, errors, others)


def _within_test(failure: Failure, output: StepOutput, own: int) -> Choice:
    start, end = own - _TEST_LINES, own + _TEST_LINES
    # A crash or an exit code is explained by what was printed before the test's report.
    looks_back = failure.kind == "crash" or not failure.errors or is_wrapper(failure.line)
    for match in (each for each in output.matches if each.role is MatchRole.TEST):
        if match.last_line < own:
            start = max(start, match.last_line + 1)
        elif match.first_line > own:
            end = min(end, match.first_line - 1)
        elif match.failure.test == failure.test:
            start = start if looks_back else max(start, match.first_line)
            end = min(end, match.last_line)
    lines = {n: output.lines[n] for n in range(start, end + 1) if n in output.lines}
    errors = _error_like(b"\n".join(lines.values()), max(lines))
    return Choice(failure, lines, own, range(start, end + 1), errors, failure.error_numbers)


def _uncut(failure: Failure, lines: dict[int, bytes], own: int) -> int:
    """Return the line with the whole of a message that pytest's summary has cut short, or `own`."""
    start = failure.line.removesuffix("...").partition(" - ")[2].encode()
    if not (start and failure.line.endswith("...")):
        return own
    whole = {line.strip(): n for n, line in lines.items() if n < own and start in line}
    uncut = [number for line, number in whole.items() if not line.endswith(b"...")]
    # With several such lines, it is unknown which is this test's.
    return uncut[0] if len(uncut) == 1 else own


def _error_like(text: bytes, last: int) -> set[int]:
    """Return the first and the last lines with an error word. The text ends at line `last`."""
    text = text.lower()
    found = (_offsets(text, word, _FIRST_ERRORS, _LAST_ERRORS) for word in _ERROR_WORDS)
    numbers = sorted(_numbers(text, chain(*found), last))
    return {*numbers[:_FIRST_ERRORS], *numbers[-_LAST_ERRORS:]}


def _numbers(text: bytes, offsets: Iterable[int], last: int) -> set[int]:
    return {last - search.count(text, b"\n", offset) for offset in offsets}


def _offsets(text: bytes, word: bytes, from_start: int, from_end: int) -> Iterator[int]:
    """Yield where the word ends, the first and the last few times."""
    start, end = 0, len(text)
    for _ in range(from_end):
        if (end := search.rfind(text, word, 0, end)) < 0:
            return
        yield end + len(word)
    for _ in range(from_start):
        if (start := search.find(text, word, start + 1, end)) < 0:
            return
        yield start + len(word)
