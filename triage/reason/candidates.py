"""Collect the lines of a failed step that could be shown as the reason for one of its failures."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from triage.core import search
from triage.core.failure import Failure
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.wording import is_wrapper

_KEPT_BYTES, _SEARCHED_BYTES = 256 << 10, 32 << 10
_LAST_LINES, _FIRST_ERRORS, _LAST_ERRORS, _MATCHES = 20, 8, 20, 6
# How far from a failed test's error line its reason may be, and how far if it is not error-like.
_TEST_LINES, _NEAR = 15, 3
_ERROR_WORDS = (b"error", b"fail", b"fatal", b"exception", b"expected", b"assert")
# Passing tests have error words in their names, but seldom these, so the search can go further up.
_MARKS = (b"FAIL", b"rror:", b"Exception:", b"\nnot ok", *(sign.encode() for sign in "✗✖❌"))
_FINDING = re.compile(rb"\n *+(?:1\) |[^\s:]++:\d++(?::\d++)?: )")
_EACH_MARK = 2
_NOT_OUTPUT = (b"##[group]", b"##[endgroup]", b"travis_", b"section_")


@dataclass(frozen=True, slots=True)
class StepOutput:
    """The end of a failed step's output, which is kept until the job's failures are known."""

    text: bytes
    last_number: int
    matches: Sequence[LogMatch]

    @classmethod
    def of(cls, scan: StepScan) -> "StepOutput":
        return cls(scan.text[-_KEPT_BYTES:], scan.last_number, scan.matches)


@dataclass(frozen=True, slots=True)
class Choice:
    """The candidates for one failure's reason. Each int but `first_number` indexes `lines`."""

    failure: Failure
    lines: list[bytes]
    first_number: int
    own: int
    """The failure's own line."""
    span: range
    """The lines that may be shown with it."""
    candidates: list[int]
    error_like: list[int]
    matches: list[LogMatch]
    """What the parsers found around the candidates."""

    @property
    def is_parsed(self) -> bool:
        """Whether a parser that knows the tool's format gave the failure its line."""
        return any(each.failure.line_number == self.failure.line_number for each in self.matches)


def choices(output: StepOutput, failures: Sequence[Failure]) -> Iterator[tuple[int, Choice]]:
    """Yield the index of each failure in this output that has a choice of lines, and that choice.

    Of the tests with the same error, the first chooses within its own report. Any line may explain
    the step's first failure, if that is not a test. Other failures keep their line.
    """
    if not failures:
        return
    lines = output.text.split(b"\n")[1:]
    first = output.last_number - len(lines) + 1
    seen: set[str] = set()
    for index, failure in enumerate(failures):
        own = (failure.line_number or 0) - first
        if failure.document or not 0 <= own < len(lines):
            continue
        if failure.test and failure.line not in seen:
            yield index, _within_test(failure, output, lines, first, _uncut(failure, lines, own))
        elif not seen:
            yield index, _within_step(failure, output, lines, first, own)
        seen.add(failure.line)


def without_parsers(output: StepOutput) -> Choice:
    """Return the choice that this output would give if no parser knew its tool, to train on."""
    lines = output.text.split(b"\n")[1:]
    first, unparsed = output.last_number - len(lines) + 1, replace(output, matches=())
    return _within_step(Failure(""), unparsed, lines, first, len(lines) - 1)


def _uncut(failure: Failure, lines: list[bytes], own: int) -> int:
    """Return the line with the whole of a message that pytest's summary has cut short, or `own`."""
    if not failure.line.endswith("..."):
        return own
    start = failure.line.removesuffix("...").partition(" - ")[2].encode()
    whole = {line.strip(): n for n, line in enumerate(lines[:own]) if start and start in line}
    uncut = [index for line, index in whole.items() if not line.endswith(b"...")]
    # With several such lines, it is unknown which is this test's.
    return uncut[0] if len(uncut) == 1 else own


def is_output(line: bytes) -> bool:
    return bool(line.strip()) and not line.startswith(_NOT_OUTPUT)


def _within_step(
    failure: Failure, output: StepOutput, lines: list[bytes], first: int, own: int
) -> Choice:
    error_like = _error_like(output.text[-_SEARCHED_BYTES:], len(lines))
    errors = [*error_like[:_FIRST_ERRORS], *error_like[-_LAST_ERRORS:]]
    errors += _marked(output.text[-2 * _SEARCHED_BYTES :], len(lines))
    matches = [*output.matches[:-_MATCHES][:_MATCHES], *output.matches[-_MATCHES:]]
    parsed = [(match.failure.line_number or 0) - first for match in matches]
    wanted = {*errors, *(each + 1 for each in errors), *parsed}
    wanted.update(range(len(lines) - _LAST_LINES, len(lines)), range(own - _NEAR, own + _NEAR + 1))
    span = range(len(lines))
    candidates = _usable(wanted, span, lines, own)
    return Choice(failure, lines, first, own, span, candidates, error_like, matches)


def _within_test(
    failure: Failure, output: StepOutput, lines: list[bytes], first: int, own: int
) -> Choice:
    start, stop = max(0, own - _TEST_LINES), min(len(lines), own + _TEST_LINES + 1)
    # A crash or an exit code is explained by what was printed before the test's report.
    looks_back = failure.kind == "crash" or not failure.errors or is_wrapper(failure.line)
    matches = [
        m for m in output.matches if m.last_line >= first + start and m.first_line < first + stop
    ]
    for match in matches:
        begins, ends = match.first_line - first, match.last_line - first + 1
        if match.role is not MatchRole.TEST:
            continue
        if match.failure.test == failure.test and begins <= own < ends:
            start, stop = start if looks_back else max(start, begins), min(stop, ends)
        elif ends <= own:
            start = max(start, ends)
        elif begins > own:
            stop = min(stop, begins)
    error_like = _error_like(b"\n".join([b"", *lines[start:stop]]), stop)
    wanted = {*error_like, *range(own - _NEAR, own + _NEAR + 1)}
    wanted.update(number - first for number in failure.error_numbers)
    span = range(start, stop)
    candidates = _usable(wanted, span, lines, own)
    return Choice(failure, lines, first, own, span, candidates, error_like, matches)


def _usable(wanted: set[int], span: range, lines: list[bytes], own: int) -> list[int]:
    return sorted({own, *(n for n in wanted if n in span and is_output(lines[n]))})


def _error_like(text: bytes, stop: int) -> list[int]:
    """Return the indexes of the lines with an error word. The text ends before index `stop`."""
    text = text.lower()
    found = (_offsets(text, word, _FIRST_ERRORS, _LAST_ERRORS) for word in _ERROR_WORDS)
    return _indexes(text, chain(*found), stop)


def _marked(text: bytes, stop: int) -> list[int]:
    """Return the indexes of the first and last lines with each mark, or that start as findings."""
    findings = [each.end() for each in _FINDING.finditer(text, len(text) - _SEARCHED_BYTES // 2)]
    found = (_offsets(text, mark, _EACH_MARK, _EACH_MARK) for mark in _MARKS)
    return _indexes(text, chain(findings[:_EACH_MARK], findings[-_EACH_MARK:], *found), stop)


def _indexes(text: bytes, offsets: Iterable[int], stop: int) -> list[int]:
    found, index, end = set(), stop - 1, len(text)
    for offset in sorted(offsets, reverse=True):
        index, end = index - search.count(text, b"\n", offset, end), offset
        found.add(index)
    return sorted(found)


def _offsets(text: bytes, word: bytes, first: int, last: int) -> Iterator[int]:
    """Yield where the word ends, the first and the last few times."""
    start, end = 0, len(text)
    for _ in range(last):
        if (end := search.rfind(text, word, 0, end)) < 0:
            return
        yield end + len(word)
    for _ in range(first):
        if (start := search.find(text, word, start + 1, end)) < 0:
            return
        yield start + len(word)
