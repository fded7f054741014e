"""Jest, Vitest, Mocha, Playwright, Deno and Node's own runner."""

from __future__ import annotations

import re

from triage.readers.error_text import describe_lines
from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import LogMatch, Role, first_text, on

_NOT_TESTS = ("Console", "Validation Warning", "Deprecation Warning", "Cannot log after")
_JEST_END = re.compile(
    r"\n(?: {0,4}● | ?(?:PASS|FAIL) |Test Suites:|Summary of all| › \d)".encode()
)
_VITEST_END = re.compile(r"\n(?: FAIL |⎯)".encode())
_NUMBERED_END = re.compile(rb"\n(?:  \d++\) |\S|  \d++ (?:failed|flaky|passed))")
_DENO_END = re.compile(rb"\n(?:[^\n]* => \S+:\d++:\d++\n| FAILURES )")
_TAP_END = re.compile(rb"\n *+(?:\.\.\.\n|(?:not )?ok \d|# )")


class JavaScriptTests(TestRunner):
    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._file = ""
        self._listing_failures = False

    @on(r"^FAIL +(?:\|?[\w:@/-]+\|? +)?(\S+\.[cm]?[jt]sx?)( > .*| \[ .* \])?(?: \(.*\))?$")
    def on_file(self, match: re.Match[str], at: Cursor) -> None:
        self._file = match[1]
        self.enter(self._file)
        if not match[2]:
            return
        # Vitest lists all tests that share an error above it.
        tests = [match[1] + match[2].partition(" [ ")[0]]
        while (following := at.ahead(1)) and following[0].startswith(" FAIL "):
            tests.append(at.take(1)[0].removeprefix(" FAIL ").strip().partition(" [ ")[0])
        first = at.last_number + 1
        lines = at.take_until(_VITEST_END, 200)
        for test in tests:
            self.record(test, at, lines, first)

    @on(r"^(?:⎯)+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception|Startup Error) ⎯")
    def on_vitest_error(self, _: re.Match[str], at: Cursor) -> None:
        """It fails the run although every test may pass."""
        lines = at.take_until(_VITEST_END, 60)
        if (start := first_text(lines)) is not None:
            failure = describe_lines(lines[start:], at.number + 1 + start)
            failure.kind = "test"
            self.add(Role.TEST, failure, at)

    @on(r"^✓ (.+?)(?: \d+ms)? \(retry x\d+\)")
    def on_vitest_flake(self, match: re.Match[str], at: Cursor) -> None:
        self.enter()
        self.record(match[1].strip(), at).passed_on_retry = True

    @on(r"^● (\S.*)")
    def on_jest_failure(self, match: re.Match[str], at: Cursor) -> bool:
        # systemd and others print such bullets too.
        if not (self._file or " › " in match[1]) or at.indent < 2:
            return False
        lines = at.take_until(_JEST_END, 300)
        if not match[1].startswith(_NOT_TESTS):
            whole_file = match[1].startswith("Test suite failed to run")
            self._record_matcher(self._file if whole_file else match[1], at, lines)
        return True

    @on(r"^(?:Error: )?expect\(.*\)\.\w")
    def on_untitled_matcher(self, _: re.Match[str], at: Cursor) -> bool:
        """Jest's other reporters print the title with no bullet."""
        title = [line for line in at.behind(2) if line.strip()]
        if not (self._file and title):
            return False
        self.record(f"{self._file} > {title[-1].strip()}", at, [at.text, *at.take(8)], at.number)
        return True

    @on(r"^\d+ passing \(\d+m?s?\)$")
    def on_mocha_passing(self, _: re.Match[str], at: Cursor) -> None:
        if not any(line.endswith(" failing") for line in at.ahead(2)):
            self.mark_tests(False, at)

    @on(r"^(?:Test Suites:|Test Files|Errors) +\d+ (?:failed|errors?$)")
    def on_failed_files(self, _: re.Match[str], at: Cursor) -> None:
        """A file that cannot be loaded has no tests to count as failed."""
        self.mark_tests(True, at)

    @on(r"^\d+ failing$", r"^✖ failing tests:", r"^ERRORS$")
    def on_list(self, match: re.Match[str], at: Cursor) -> None:
        self._listing_failures = True
        if match[0].endswith("failing"):
            self.mark_tests(True, at)

    @on(r"^\d+\)( \S.*|$)")
    def on_numbered(self, match: re.Match[str], at: Cursor) -> bool:
        is_playwright = " › " in match[1]
        if at.indent != 2 or not (self._listing_failures or is_playwright):
            return False
        lines = [match[1], *at.take_until(_NUMBERED_END, 300)]
        ends = (n for n, line in enumerate(lines[:10]) if line.endswith(":"))
        depth = 1 if is_playwright else next(ends, 0) + 1
        test = " ".join(line.strip() for line in lines[:depth]).strip(":─ ")
        self.record(test, at, lines[depth:], at.number + depth)
        return True

    @on(r"^\d+ flaky$")
    def on_playwright_flakes(self, _: re.Match[str], at: Cursor) -> None:
        for line in at.take_indented(500):
            self.credit_retry(line.strip().rstrip("─ "))

    @on(r"^(\S.*) => \S+:\d+:\d+$")
    def on_deno_failure(self, match: re.Match[str], at: Cursor) -> bool:
        if not any(line.startswith("error: ") for line in at.ahead(1)):
            return False
        self.record(match[1], at, at.take_until(_DENO_END, 200))
        return True

    @on(r"^✖ (.+) \([\d.]+ms\)$")
    def on_node_failure(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.take_indented(200)
        if self._listing_failures:
            self.record(match[1], at, lines)

    @on(r"^not ok \d+ (?:- )?([^#]+)$")
    def on_tap_failure(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.take_until(_TAP_END, 100)
        if not any("subtestsFailed" in line for line in lines):
            told = (n for n, line in enumerate(lines) if line.strip().startswith("error:"))
            start = next(told, len(lines))
            start += start < len(lines) and lines[start].endswith("|-")
            self.record(match[1], at, lines[start : start + 4], at.number + 1 + start)

    @on(
        r"^Tests:? +(\d.* total|\d.*\(\d+\))$", r"^(?:ℹ|#) (fail \d+)$", r"^(?:ok|(FAILED)) \| \d+ "
    )
    def on_summary(self, match: re.Match[str], at: Cursor) -> None:
        said = (match[1] or "").lower()
        self.mark_tests("fail" in said and said != "fail 0", at)
        self._listing_failures = False

    def _record_matcher(self, test: str, at: Cursor, lines: list[str]) -> None:
        failure = self.record(test, at, lines)
        # "expect(received).toBe(expected)" tells less than the test's title does.
        if failure.line.startswith("expect("):
            start = first_text(lines) or 0
            failure.message = " ".join(line.strip() for line in lines[start : start + 4])
            failure.line, failure.line_number = at.text, at.number
