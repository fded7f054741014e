"""Tests run by Maven's Surefire, by Gradle, and by `dotnet test`."""

from __future__ import annotations

import re

from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import LogMatch, on

# Maven can be set to put a time in front of each line.
MAVEN_PREFIX = r"(?:[\d:.,]+ )?"
_STACK_END = re.compile(
    rb"\n(?:[\d:.,]++ )?(?:\[(?:INFO|WARN|ERROR)|Running |Tests run: |Results )"
)
_DOTNET_END = re.compile(rb"\n *+(?:Failed|Passed|Skipped|Standard Output)[ !]")


class JvmTests(TestRunner):
    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._class = ""

    @on(rf"^{MAVEN_PREFIX}(?:\[\w+\] )?Tests run: \d+, .*<<< (?:FAILURE|ERROR)!(?: -+ in (\S+))?")
    def on_class(self, match: re.Match[str], _: Cursor) -> None:
        self._class = match[1] or ""

    @on(rf"^{MAVEN_PREFIX}(?:\[ERROR\] )?(\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!")
    def on_surefire_failure(self, match: re.Match[str], at: Cursor) -> None:
        test = match[1]
        if old_style := re.fullmatch(r"([^(]+)\(([\w$]+(?:\.[\w$]+)+)\)", test):
            test = f"{old_style[2]}.{old_style[1]}"
        elif self._class and self._class.rpartition(".")[0] not in test:
            test = f"{self._class}.{test}"
        self.record(test, at, at.take_until(_STACK_END, 400))

    @on(rf"^{MAVEN_PREFIX}\[WARNING\] Flakes:")
    def on_flakes(self, _: re.Match[str], at: Cursor) -> None:
        for line in at.take_until(re.compile(rb"\n[^\n]*Tests run: "), 2000):
            name = line.partition("[WARNING] ")[2].strip()
            self.credit_retry(name if name in self.tests else name.partition("(")[0])

    @on(rf"^{MAVEN_PREFIX}(?:\[\w+\] )?Tests run: \d+, Failures: (\d+), Errors: (\d+), [\w:, ]+$")
    def on_surefire_summary(self, match: re.Match[str], at: Cursor) -> None:
        self.mark_tests(match[1] != "0" or match[2] != "0", at)
        self.enter()

    @on(r"^([^>\s].* > .+) FAILED(?: \(.*\))?$")
    def on_gradle_failure(self, match: re.Match[str], at: Cursor) -> None:
        self.record(match[1], at, at.take_indented(400))

    @on(r"^\d+ tests? completed, \d+ failed", r"^Failed! +- Failed: ")
    def on_failed_summary(self, _: re.Match[str], at: Cursor) -> None:
        self.mark_tests(True, at)

    @on(r"^Failed (\S.*) \[[<\d].*s\]$")
    def on_dotnet_failure(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.take_until(_DOTNET_END, 100)
        self.record(match[1], at, lines[1:], at.number + 2)
