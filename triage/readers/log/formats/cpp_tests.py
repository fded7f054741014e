"""GoogleTest and CTest."""

from __future__ import annotations

import re

from triage.core.patterns import Pattern
from triage.readers.log.cursor import Cursor, decode_lines
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import LogMatch, on

# `ctest -V` puts the test's number in front of each line.
_NUMBER = r"(\d+: )?"
_FAILURE = Pattern(r"(?:(\S+?)[:(](\d+)\)?|unknown file): (?:Failure$|error: )")
_NEXT_TEST = re.compile(rb"\n *+(?:Start +\d|\d++/\d++ Test +#|\d++% tests passed)")
_PASSED = re.compile(rb"Test +#\d++: (\S[^\n]{0,500}?) \.*+ +Passed")
_LISTED = Pattern(r"\s*\d+ - (.*) \(")
_MAX_OUTPUT, _MAX_OUTPUT_LINES = 1 << 18, 2000


class GoogleTest(TestRunner):
    @on(rf"^{_NUMBER}\[  FAILED  \] ([\w/]+\.[\w/]+)")
    def on_failed(self, match: re.Match[str], at: Cursor) -> None:
        prefix, test = match[1] or "", match[2]
        if test in self.tests and not at.line.endswith(" ms)"):
            return
        # `--gtest_brief` announces no test, so the output may begin at the previous failure.
        began = max(0, at.start - _MAX_OUTPUT)
        for mark in ("[  FAILED  ] ", "[ RUN      ] "):
            began = max(began, at.data.rfind((prefix + mark).encode(), began, at.start))
        lines = _own_lines(prefix, decode_lines(at.data[at.data.find(b"\n", began) : at.start]))
        start = next((n for n, line in enumerate(lines) if _FAILURE.match(line)), len(lines))
        place = _FAILURE.match(lines[start]) if start < len(lines) else None
        # "file:12: Failure" says only where. What failed is on the next line.
        start += bool(place and lines[start].endswith("Failure"))
        end = next((n for n in range(start + 1, len(lines)) if _FAILURE.match(lines[n])), None)
        # Each run of a test is a failure of its own, even one that says nothing.
        self.tests.pop(test, None)
        failure = self.record(test, at, lines[start:end], at.number - len(lines) + start)
        if place and place[1]:
            failure.details["location"] = f"{place[1]}:{place[2]}"
        if failure.line.endswith(":"):
            failure.message = " ".join(line.strip() for line in lines[start : start + 5])

    @on(rf"^{_NUMBER}\[==========\] \d+ tests? from .* ran")
    def on_summary(self, _: re.Match[str], at: Cursor) -> None:
        self.mark_tests(any("[  FAILED  ]" in line for line in at.ahead(200)), at)

    @on(rf"^{_NUMBER} *\d+ FAILED TESTS?$")
    def on_end(self, _: re.Match[str], __: Cursor) -> None:
        self.enter()


class CTest(TestRunner):
    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._began: dict[str, int] = {}
        """With -V: the line at which each test, by number, began to print."""
        self._first_line = 0

    @on(r"^(\d+): Test timeout computed to be: ")
    def on_verbose_start(self, match: re.Match[str], at: Cursor) -> None:
        self._began[match[1]] = at.number

    @on(r"^(?:\d+/\d+ )?Test +#(\d+): (\S.*?) \.*(?:\*\*\*(\w+)|(Subprocess \w+|Child aborted))")
    def on_failed(self, match: re.Match[str], at: Cursor) -> None:
        number, test, status = match[1], match[2], match[3] or "Exception"
        if status == "Skipped" or "(Disabled)" in at.line:
            return
        self._first_line = self._first_line or at.number
        if is_verbose := number in self._began:
            before = at.behind(min(at.number - self._began.pop(number) - 1, _MAX_OUTPUT_LINES))
            output = "\n".join(["", *_own_lines(f"{number}: ", before)]).encode()
            first = at.number - len(before)
        else:
            end = _NEXT_TEST.search(at.data, at.end, at.end + _MAX_OUTPUT)
            output, first = at.data[at.end : end.start() if end else at.end], at.number + 1
        by_gtest = b"[  FAILED  ]" in output
        if by_gtest and status == "Failed":
            return
        self.record(test, at).kind = "crash" if status == "Exception" else "test"
        if output.strip() and not by_gtest:
            at.take(0 if is_verbose else output.count(b"\n"))
            finding = self.tests[test][""]
            finding.output, finding.last = (output, first), at.last_number

    @on(r"^\d+% tests passed(?:, (\d+) tests? failed| out of)")
    def on_summary(self, match: re.Match[str], at: Cursor) -> None:
        all_passed = match[1] in (None, "0")
        if self.tests:
            self._credit_repeats(at, all_passed)
        self.enter()
        self._first_line = 0
        self.mark_tests(not all_passed, at)

    def _credit_repeats(self, at: Cursor, all_passed: bool) -> None:
        """`--repeat until-pass` leaves a test that passed in the end out of the final list."""
        after = at.ahead(len(self.tests) + 40)
        listed = {found[1] for line in after if not all_passed and (found := _LISTED.match(line))}
        if all_passed or "The following tests FAILED:" in after:
            since = "\n".join(at.behind(at.number - self._first_line)).encode()
            for test in {name.decode() for name in _PASSED.findall(since)} - listed:
                self.credit_retry(test)


def _own_lines(prefix: str, lines: list[str]) -> list[str]:
    """Tests that run side by side print in between. Their lines become blank."""
    return [line.removeprefix(prefix) if line.startswith(prefix) else "" for line in lines]
