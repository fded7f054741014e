"""Parse the output of XCTest and Swift Testing, from xcodebuild and `swift test`."""

import re

from triage.readers.error_text import with_details
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import TestRunner, on

_NAME = r"(-\[[\w.]+ \w+\]|[\w.]+(?:\(\))?)"


class XCTest(TestRunner):
    _running = ""
    """The test whose first failed assertion has been read. Later ones follow from it."""
    _any_failed = False

    @on(rf"^(\S.*?:\d+|<unknown>:0): error: {_NAME} : (.*)")
    def on_assertion(self, match: re.Match[str], cursor: LogCursor) -> None:
        if (test := _dotted(match[2])) != self._running:
            self._running = test
            self._record_assertion(test, match[3], match[1], cursor)

    @on(rf"^Test [Cc]ase '{_NAME}' failed")
    def on_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        test, self._running = _dotted(match[1]), ""
        self.record(test, cursor)
        # With `-retry-tests-on-failure`, the next iteration follows at once.
        lines = cursor.lines_after(200)
        following = [line for line in lines if line.lower().startswith("test case ")][:2]
        repeated = following and f"'{match[1]}' started (Iteration " in following[0]
        if repeated and f"'{match[1]}' passed" in following[-1]:
            self.mark_passed_on_retry(test)

    @on(r"^\S+ +Test (.+?) recorded an issue (?:with .* )?at (\S+?:\d+):\d+: (.*)")
    def on_issue(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._record_assertion(match[1].strip('"'), match[3], match[2], cursor)

    @on(
        r"^Test Suite '(?:All|Selected) tests' (passed|failed)",
        r"^\*\* TEST (?:EXECUTE )?(SUCCEEDED|FAILED)",
        r"^\S+ +Test run with \d+ tests? .*(passed|failed) after ",
    )
    def on_summary(self, match: re.Match[str], cursor: LogCursor) -> None:
        failed = match[1].lower() == "failed"
        self._any_failed |= bool(self.tests)
        # xcodebuild also says "TEST FAILED" when the build did.
        if self._any_failed or not failed:
            self.add_test_summary(failed, cursor)
        self.enter_suite()

    def _record_assertion(self, test: str, message: str, location: str, cursor: LogCursor) -> None:
        failed = self.record(test, cursor, [message], cursor.number)
        if "location" not in failed.failure.details:
            failed.failure = with_details(failed.failure, location=location)


def _dotted(name: str) -> str:
    return name.strip("-[]()").replace(" ", ".")
