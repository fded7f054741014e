"""Parse Bazel's build errors and test targets."""

import re
from collections import defaultdict
from dataclasses import replace

from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import LogFormat, failure_at, on
from triage.readers.log.matches import LogMatch, MatchRole


class Bazel(LogFormat):
    reports_tests = True

    def __init__(self, matches: list[LogMatch]) -> None:
        super().__init__(matches)
        self._open: tuple[str, int] | None = None
        """The target whose output is being printed, and how many matches came before it."""
        self._printed: dict[str, list[LogMatch]] = defaultdict(list)
        """The matches in each target's output."""

    @on(
        r"^ERROR: (?:\S+(?:BUILD|WORKSPACE|\.bzl|\.bazel)\S*:\d+:\d+: |no such (?:package|target)"
        r"|Error computing the main|Analysis of target|Skipping ')"
    )
    def on_error(self, _: re.Match[str], cursor: LogCursor) -> None:
        if not cursor.text.endswith(":"):
            self.add_error(MatchRole.TOOL, cursor, "build")

    @on(r"^=+ Test output for (\S*//\S+?)(?: \(.*\))?:$")
    def on_output(self, match: re.Match[str], _: LogCursor) -> None:
        self._end_output()
        self._open = (match[1], len(self.matches))

    @on(r"^(@*[\w.~+-]*//\S+) +(FAILED|TIMEOUT|FLAKY)(?:,| in) ")
    def on_target(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._end_output()
        printed = self._printed.pop(match[1], [])
        tests = [log_match for log_match in printed if log_match.role is MatchRole.TEST]
        # Prefer the tests that the target's own runner named, if it got as far as its summary.
        has_summary = any(log_match.role is MatchRole.TESTS_FAILED for log_match in printed)
        if not (tests and has_summary) or match[2] == "TIMEOUT":
            failure = replace(failure_at(cursor, "test"), test=match[1], errors=())
            tests.append(self.add(MatchRole.TEST, failure, cursor))
        if match[2] == "FLAKY":
            for test in tests:
                test.mark_passed_on_retry()

    @on(r"^(@*[\w.~+-]*//\S+) +FAILED TO BUILD$")
    def on_unbuilt_target(self, match: re.Match[str], cursor: LogCursor) -> None:
        """Report the target as a test, since `--keep_going` runs tests that would hide it."""
        self._end_output()
        if any(log_match.role is MatchRole.TESTS_FAILED for log_match in self.matches[-200:]):
            failure = replace(failure_at(cursor, "build"), test=match[1], errors=())
            self.add(MatchRole.TEST, failure, cursor)

    @on(r"^Executed \d+ out of \d+ tests?: (.*)")
    def on_summary(self, match: re.Match[str], cursor: LogCursor) -> None:
        if "to build" not in match[1] and "skipped" not in match[1]:
            self.add_test_summary("fail" in match[1], cursor)

    def _end_output(self) -> None:
        if self._open:
            target, start = self._open
            self._printed[target] += self.matches[start:]
        self._open = None
