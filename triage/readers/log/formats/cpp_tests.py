"""Parse the output of GoogleTest and CTest."""

import re
from dataclasses import replace

from triage.core.patterns import Pattern
from triage.readers.error_text import with_details
from triage.readers.log.cursor import LogCursor, decode_lines
from triage.readers.log.formats.base import TestRunner, on
from triage.readers.log.matches import LogMatch

# `ctest -V` puts the test's number in front of each line.
_NUMBER = r"(\d+: )?"
_FAILURE = Pattern(r"(?:(\S+?)[:(](\d+)\)?|unknown file): (?:Failure$|error: )")
_NEXT_TEST = re.compile(rb"\n *+(?:Start +\d|\d++/\d++ Test +#|\d++% tests passed)")
_PASSED = re.compile(rb"Test +#\d++: (\S[^\n]{0,500}?) \.*+ +Passed")
_LISTED = Pattern(r"\s*\d+ - (.*) \(")
_MAX_OUTPUT, _MAX_OUTPUT_LINES = 1 << 18, 2000
_MAX_CHECKS = 5


class GoogleTest(TestRunner):
    @on(rf"^{_NUMBER}\[  FAILED  \] ([\w/]+\.[\w/]+)")
    def on_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        prefix, test = match[1] or "", match[2]
        if test in self.tests and not cursor.line.endswith(" ms)"):
            return
        # `--gtest_brief` announces no test, so the output may begin at the previous failure.
        began = max(0, cursor.start - _MAX_OUTPUT)
        for mark in ("[  FAILED  ] ", "[ RUN      ] "):
            began = max(began, cursor.data.rfind((prefix + mark).encode(), began, cursor.start))
        output = cursor.data[cursor.data.find(b"\n", began) : cursor.start]
        lines = _own_lines(prefix, decode_lines(output))
        start = next((n for n, line in enumerate(lines) if _FAILURE.match(line)), len(lines))
        place = _FAILURE.match(lines[start]) if start < len(lines) else None
        # "file:12: Failure" says only where. What failed is on the next line.
        if place and lines[start].endswith("Failure"):
            start += 1
        end = next((n for n in range(start + 1, len(lines)) if _FAILURE.match(lines[n])), None)
        # Each run of a test is a separate failure, even if it printed no error.
        self.tests.pop(test, None)
        failed = self.record(test, cursor, lines[start:end], cursor.number - len(lines) + start)
        if place and place[1]:
            failed.failure = with_details(failed.failure, location=f"{place[1]}:{place[2]}")
        if others := _other_failures(lines):
            failed.failure = with_details(failed.failure, also_failed=others)
        if failed.failure.line.endswith(":"):
            message = " ".join(line.strip() for line in lines[start : start + 5])
            failed.failure = replace(failed.failure, message=message)

    @on(rf"^{_NUMBER}\[==========\] \d+ tests? from .* ran")
    def on_summary(self, _: re.Match[str], cursor: LogCursor) -> None:
        failed = any("[  FAILED  ]" in line for line in cursor.lines_after(200))
        self.add_test_summary(failed, cursor)

    @on(rf"^{_NUMBER} *\d+ FAILED TESTS?$")
    def on_end(self, _: re.Match[str], __: LogCursor) -> None:
        self.enter_suite()


class CTest(TestRunner):
    def __init__(self, matches: list[LogMatch]) -> None:
        super().__init__(matches)
        self._began: dict[str, int] = {}
        """With -V: the line at which each test, by number, began to print."""
        self._first_line = 0
        """The line of the current run's first failed test, or 0."""

    @on(r"^(\d+): Test (?:command|timeout computed to be): ")
    def on_verbose_start(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._began[match[1]] = cursor.number

    @on(r"^(?:\d+/\d+ )?Test +#(\d+): (\S.*?) \.*(?:\*\*\*(\w+)|(Subprocess \w+|Child aborted))")
    def on_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        number, test, status = match[1], match[2], match[3] or "Exception"
        if status == "Skipped" or "(Disabled)" in cursor.line:
            return
        self._first_line = self._first_line or cursor.number
        if is_verbose := number in self._began:
            line_count = cursor.number - self._began.pop(number) - 1
            before = cursor.lines_before(min(line_count, _MAX_OUTPUT_LINES))
            output = "\n".join(["", *_own_lines(f"{number}: ", before)]).encode()
            first = cursor.number - len(before)
        else:
            end = _NEXT_TEST.search(cursor.data, cursor.end, cursor.end + _MAX_OUTPUT)
            output = cursor.data[cursor.end : end.start()] if end else b""
            first = cursor.number + 1
        by_gtest = b"[  FAILED  ]" in output
        if by_gtest and status == "Failed":
            return
        failed = self.record(test, cursor)
        failed.failure = replace(failed.failure, kind="crash" if status == "Exception" else "test")
        if output.strip() and not by_gtest:
            cursor.take(0 if is_verbose else output.count(b"\n"))
            failed.output, failed.last_line = (output, first), cursor.last_number

    @on(r"^\d+% tests passed(?:, (\d+) tests? failed| out of)")
    def on_summary(self, match: re.Match[str], cursor: LogCursor) -> None:
        all_passed = match[1] in (None, "0")
        if self.tests:
            self._mark_repeats_that_passed(cursor, all_passed)
        self.enter_suite()
        self._first_line = 0
        self.add_test_summary(not all_passed, cursor)

    def _mark_repeats_that_passed(self, cursor: LogCursor, all_passed: bool) -> None:
        """Mark the tests that passed under `--repeat until-pass`: the final list omits them."""
        after = cursor.lines_after(len(self.tests) + 40)
        listed = {found[1] for line in after if not all_passed and (found := _LISTED.match(line))}
        if all_passed or "The following tests FAILED:" in after:
            since = "\n".join(cursor.lines_before(cursor.number - self._first_line)).encode()
            for test in {name.decode() for name in _PASSED.findall(since)} - listed:
                self.mark_passed_on_retry(test)


def _other_failures(lines: list[str]) -> str:
    """Return the start of each check that failed after the first, once for each place."""
    by_place: dict[str, str] = {}
    for number, line in enumerate(lines):
        if place := _FAILURE.match(line):
            text = " ".join([line[len(place[0]) :], *lines[number + 1 : number + 3]])
            by_place.setdefault(place[0], " ".join(text.split()))
    return "; ".join(list(by_place.values())[1:_MAX_CHECKS])


def _own_lines(prefix: str, lines: list[str]) -> list[str]:
    """Strip one test's prefix from its lines, and blank the lines of tests running in parallel."""
    return [line.removeprefix(prefix) if line.startswith(prefix) else "" for line in lines]
