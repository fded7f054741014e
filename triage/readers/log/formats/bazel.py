"""Bazel's build errors and test targets."""

from __future__ import annotations

import re
from collections import defaultdict

from triage.readers.log.cursor import Cursor
from triage.readers.log.matches import Format, LogMatch, Role, failure_at, on


class Bazel(Format):
    reports_tests = True

    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._open: tuple[str, int] | None = None
        """The target whose output is being printed, and how many findings came before it."""
        self._printed: dict[str, list[LogMatch]] = defaultdict(list)

    @on(
        r"^ERROR: (?:\S+(?:BUILD|WORKSPACE|\.bzl|\.bazel)\S*:\d+:\d+: |no such (?:package|target)"
        r"|Error computing the main|Analysis of target|Skipping ')"
    )
    def on_error(self, _: re.Match[str], at: Cursor) -> None:
        if not at.text.endswith(":"):
            self.add(Role.TOOL, failure_at(at, "build"), at)

    @on(r"^=+ Test output for (\S*//\S+?)(?: \(.*\))?:$")
    def on_output(self, match: re.Match[str], _: Cursor) -> None:
        self._end_output()
        self._open = (match[1], len(self.findings))

    @on(r"^(@*[\w.~+-]*//\S+) +(FAILED|TIMEOUT|FLAKY)(?:,| in) ")
    def on_target(self, match: re.Match[str], at: Cursor) -> None:
        self._end_output()
        printed = self._printed.pop(match[1], [])
        tests = [finding.failure for finding in printed if finding.role is Role.TEST]
        # The target's own runner says it better, if it got as far as its summary.
        summed_up = any(finding.role is Role.TESTS_FAILED for finding in printed)
        if not (tests and summed_up) or match[2] == "TIMEOUT":
            failure = failure_at(at, "test")
            failure.test, failure.errors = match[1], ()
            tests.append(self.add(Role.TEST, failure, at).failure)
        for failure in tests:
            failure.passed_on_retry |= match[2] == "FLAKY"

    @on(r"^(@*[\w.~+-]*//\S+) +FAILED TO BUILD$")
    def on_unbuilt_target(self, match: re.Match[str], at: Cursor) -> None:
        """With `--keep_going`, other targets' tests run after the compiler's error."""
        self._end_output()
        if any(finding.role is Role.TESTS_FAILED for finding in self.findings[-200:]):
            failure = failure_at(at, "build")
            failure.test, failure.errors = match[1], ()
            self.add(Role.TEST, failure, at)

    @on(r"^Executed \d+ out of \d+ tests?: (.*)")
    def on_summary(self, match: re.Match[str], at: Cursor) -> None:
        if "to build" not in match[1] and "skipped" not in match[1]:
            self.mark_tests("fail" in match[1], at)

    def _end_output(self) -> None:
        if self._open:
            target, start = self._open
            self._printed[target] += self.findings[start:]
        self._open = None
