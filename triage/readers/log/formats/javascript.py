"""Parse the output of Jest, Vitest, Mocha, Playwright, Deno and Node's test runner."""

import re
from dataclasses import replace
from itertools import dropwhile

from triage.readers.error_text import parse_error_lines
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import TestRunner, first_nonblank, on
from triage.readers.log.matches import MatchRole
from triage.readers.stacks.exceptions import read_managed_chain

_NOT_TESTS = ("Console", "Validation Warning", "Deprecation Warning", "Cannot log after")
_JEST_END = re.compile(
    r"\n(?: {0,4}● | ?(?:PASS|FAIL) |Test Suites:|Summary of all| › \d)".encode()
)
_VITEST_END = re.compile(r"\n(?: FAIL |⎯)".encode())
_NUMBERED_END = re.compile(rb"\n(?:  \d++\) |\S|  \d++ (?:failed|flaky|passed))")
_DENO_END = re.compile(rb"\n(?:[^\n]* => \S+:\d++:\d++\n| FAILURES )")
_TAP_END = re.compile(rb"\n *+(?:\.\.\.\n|(?:not )?ok \d|# )")


class JavaScriptTests(TestRunner):
    _file = ""
    _listing_failures = False
    _list_indent = 2
    """Mocha indents every line by two, which is removed if its step prints nothing else."""

    @on(r"^FAIL +(?:\|?[\w:@/-]+\|? +)?(\S+\.[cm]?[jt]sx?)( > .*| \[ .* \])?(?: \(.*\))?$")
    def on_file(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._file = match[1]
        self.enter_suite(self._file)
        if not match[2]:
            return
        # Vitest lists all tests that share an error above it.
        tests = [match[1] + match[2].partition(" [ ")[0]]
        while (following := cursor.lines_after(1)) and following[0].startswith(" FAIL "):
            tests.append(cursor.take(1)[0].removeprefix(" FAIL ").strip().partition(" [ ")[0])
        first = cursor.last_number + 1
        lines = cursor.take_until(_VITEST_END, 200)
        for test in tests:
            self.record(test, cursor, lines, first)

    @on(r"^(?:⎯)+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception|Startup Error) ⎯")
    def on_vitest_error(self, _: re.Match[str], cursor: LogCursor) -> None:
        """Read an error outside any test, which fails the run even if all tests pass."""
        lines = cursor.take_until(_VITEST_END, 60)
        if (start := first_nonblank(lines)) is not None:
            failure = parse_error_lines(lines[start:], cursor.number + 1 + start)
            self.add(MatchRole.TEST, replace(failure, kind="test"), cursor)

    @on(r"^✓ (.+?)(?: \d+ms)? \(retry x\d+\)")
    def on_vitest_flake(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.enter_suite()
        self.record(match[1].strip(), cursor).mark_passed_on_retry()

    @on(r"^● (\S.*)")
    def on_jest_failure(self, match: re.Match[str], cursor: LogCursor) -> bool:
        # systemd and others print such bullets too.
        if not (self._file or " › " in match[1]) or cursor.indent < 2:
            return False
        lines = cursor.take_until(_JEST_END, 300)
        if match[1].startswith(_NOT_TESTS):
            return True
        whole_file = match[1].startswith("Test suite failed to run")
        failed = self.record(self._file if whole_file else match[1], cursor, lines)
        # Show the test's title, which says more than "expect(received).toBe(expected)".
        if failed.failure.line.startswith("expect("):
            start = first_nonblank(lines) or 0
            message = " ".join(line.strip() for line in lines[start : start + 4])
            failed.failure = replace(
                failed.failure, message=message, line=cursor.text, line_number=cursor.number
            )
        return True

    @on(r"^(?:Error: )?expect\(.*\)\.\w")
    def on_untitled_matcher(self, _: re.Match[str], cursor: LogCursor) -> bool:
        """Read a failure from the Jest reporters that print its title without a bullet."""
        title = [line for line in cursor.lines_before(2) if line.strip()]
        if not (self._file and title):
            return False
        lines = [cursor.text, *cursor.take(8)]
        self.record(f"{self._file} > {title[-1].strip()}", cursor, lines, cursor.number)
        return True

    @on(r"^\d+ passing \(\d+m?s?\)$")
    def on_mocha_passing(self, _: re.Match[str], cursor: LogCursor) -> None:
        if not any(line.endswith(" failing") for line in cursor.lines_after(2)):
            self.add_test_summary(False, cursor)

    @on(r"^(?:Test Suites:|Test Files|Errors) +\d+ (?:failed|errors?$)")
    def on_failed_files(self, _: re.Match[str], cursor: LogCursor) -> None:
        """Count the session as failed even if no test did, as when a file cannot be loaded."""
        self.add_test_summary(True, cursor)

    @on(r"^\d+ failing$", r"^✖ failing tests:", r"^ERRORS$")
    def on_list(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._listing_failures = True
        if match[0].endswith("failing"):
            self._list_indent = min(cursor.indent, 2)
            self.add_test_summary(True, cursor)

    @on(r"^\d+\)( \S.*|$)")
    def on_numbered(self, match: re.Match[str], cursor: LogCursor) -> bool:
        is_playwright = " › " in match[1]
        if cursor.indent != self._list_indent or not (self._listing_failures or is_playwright):
            return False
        lines = [match[1], *cursor.take_until(_NUMBERED_END, 300)]
        # Only the first line of a message is indented, so the stack may be further down.
        if "[ERR_ASSERTION]" in (text := "\n".join(lines)) and "    at " not in text:
            below = enumerate(cursor.lines_after(100), 1)
            lines += cursor.take(next((n for n, e in below if "    at " in e), 0))
            lines += cursor.take_until(_NUMBERED_END, 300)
        ends = (n for n, line in enumerate(lines[:10]) if line.endswith(":"))
        depth = 1 if is_playwright else next(ends, 0) + 1
        test = " ".join(line.strip() for line in lines[:depth]).strip(":─ ")
        self.record(test, cursor, lines[depth:], cursor.number + depth)
        return True

    @on(r"^\d+ flaky$")
    def on_playwright_flakes(self, _: re.Match[str], cursor: LogCursor) -> None:
        for line in cursor.take_indented(500):
            self.mark_passed_on_retry(line.strip().rstrip("─ "))

    @on(r"^(\S.*) => \S+:\d+:\d+$")
    def on_deno_failure(self, match: re.Match[str], cursor: LogCursor) -> bool:
        if not any(line.startswith("error: ") for line in cursor.lines_after(1)):
            return False
        self.record(match[1], cursor, cursor.take_until(_DENO_END, 200))
        return True

    @on(r"^✖ (.+) \([\d.]+ms\)$")
    def on_node_failure(self, match: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.take_indented(200)
        if self._listing_failures:
            self.record(match[1], cursor, lines)

    @on(r"^not ok \d+ (?:- )?([^#]+)$")
    def on_tap_failure(self, match: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.take_until(_TAP_END, 100)
        if not any("subtestsFailed" in line for line in lines):
            errors = (n for n, line in enumerate(lines) if line.strip().startswith("error:"))
            start = next(errors, len(lines))
            if start < len(lines) and lines[start].endswith("|-"):
                start += 1
            # The message ends at the next key, and Node's may hold a diff.
            keys = (n for n in range(start + 4, len(lines)) if re.match(r" *[a-z]+: ", lines[n]))
            error = lines[start : next(keys, start + 4)]
            failed = self.record(match[1], cursor, error, cursor.number + 1 + start)
            # Node lists the stack under a key of its own, without "at".
            stack = dropwhile(lambda line: line.strip() != "stack: |-", lines)
            if chain := read_managed_chain([f"at {line.strip()}" for line in stack]):
                failed.failure = replace(failed.failure, frames=tuple(chain[0].frames))

    @on(
        r"^Tests:? +(\d.* total|\d.*\(\d+\))$", r"^(?:ℹ|#) (fail \d+)$", r"^(?:ok|(FAILED)) \| \d+ "
    )
    def on_summary(self, match: re.Match[str], cursor: LogCursor) -> None:
        counts = (match[1] or "").lower()
        self.add_test_summary("fail" in counts and counts != "fail 0", cursor)
        self._listing_failures = False
