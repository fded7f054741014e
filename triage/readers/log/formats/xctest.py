"""XCTest and Swift Testing, from xcodebuild and `swift test`."""

from __future__ import annotations

import re

from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import LogMatch, on

_NAME = r"(-\[[\w.]+ \w+\]|[\w.]+(?:\(\))?)"


class XCTest(TestRunner):
    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._running = ""
        """The test whose first failed assertion has been read. Later ones follow from it."""
        self._any_failed = False

    @on(rf"^(\S.*?:\d+|<unknown>:0): error: {_NAME} : (.*)")
    def on_assertion(self, match: re.Match[str], at: Cursor) -> None:
        if (test := _dotted(match[2])) != self._running:
            self._running = test
            self.record(test, at, [match[3]], at.number).details.setdefault("location", match[1])

    @on(rf"^Test [Cc]ase '{_NAME}' failed")
    def on_failed(self, match: re.Match[str], at: Cursor) -> None:
        test, self._running = _dotted(match[1]), ""
        self.record(test, at)
        # With `-retry-tests-on-failure`, the next iteration follows at once.
        following = [line for line in at.ahead(200) if line.lower().startswith("test case ")][:2]
        repeated = following and f"'{match[1]}' started (Iteration " in following[0]
        if repeated and f"'{match[1]}' passed" in following[-1]:
            self.credit_retry(test)

    @on(r"^\S+ +Test (.+?) recorded an issue (?:with .* )?at (\S+?:\d+):\d+: (.*)")
    def on_issue(self, match: re.Match[str], at: Cursor) -> None:
        failure = self.record(match[1].strip('"'), at, [match[3]], at.number)
        failure.details.setdefault("location", match[2])

    @on(
        r"^Test Suite '(?:All|Selected) tests' (passed|failed)",
        r"^\*\* TEST (?:EXECUTE )?(SUCCEEDED|FAILED)",
        r"^\S+ +Test run with \d+ tests? .*(passed|failed) after ",
    )
    def on_summary(self, match: re.Match[str], at: Cursor) -> None:
        failed = match[1].lower() == "failed"
        self._any_failed |= bool(self.tests)
        # xcodebuild also says "TEST FAILED" when the build did.
        if self._any_failed or not failed:
            self.mark_tests(failed, at)
        self.enter()


def _dotted(name: str) -> str:
    return name.strip("-[]()").replace(" ", ".")
