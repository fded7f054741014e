"""Parse the test output of Maven's Surefire, Gradle and `dotnet test`."""

import re

from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import MAVEN_PREFIX, TestRunner, on

_STACK_END = re.compile(
    rb"\n(?:[\d:.,]++ )?(?:\[(?:INFO|WARN|ERROR)|Running |Tests run: |Results )"
)
_DOTNET_END = re.compile(rb"\n *+(?:Failed|Passed|Skipped|Standard Output)[ !]")


class JvmTests(TestRunner):
    _class = ""

    @on(rf"^{MAVEN_PREFIX}(?:\[\w+\] )?Tests run: \d+, .*<<< (?:FAILURE|ERROR)!(?: -+ in (\S+))?")
    def on_class(self, match: re.Match[str], _: LogCursor) -> None:
        self._class = match[1] or ""

    @on(rf"^{MAVEN_PREFIX}(?:\[ERROR\] )?(\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!")
    def on_surefire_failure(self, match: re.Match[str], cursor: LogCursor) -> None:
        test = match[1]
        if old_style := re.fullmatch(r"([^(]+)\(([\w$]+(?:\.[\w$]+)+)\)", test):
            test = f"{old_style[2]}.{old_style[1]}"
        elif self._class and self._class.rpartition(".")[0] not in test:
            test = f"{self._class}.{test}"
        self.record(test, cursor, cursor.take_until(_STACK_END, 400))

    @on(rf"^{MAVEN_PREFIX}\[WARNING\] Flakes:")
    def on_flakes(self, _: re.Match[str], cursor: LogCursor) -> None:
        for line in cursor.take_until(re.compile(rb"\n[^\n]*Tests run: "), 2000):
            name = line.partition("[WARNING] ")[2].strip()
            self.mark_passed_on_retry(name if name in self.tests else name.partition("(")[0])

    @on(rf"^{MAVEN_PREFIX}(?:\[\w+\] )?Tests run: \d+, Failures: (\d+), Errors: (\d+), [\w:, ]+$")
    def on_surefire_summary(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.add_test_summary(match[1] != "0" or match[2] != "0", cursor)
        self.enter_suite()

    @on(r"^([^>\s].* > .+) FAILED(?: \(.*\))?$")
    def on_gradle_failure(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.record(match[1], cursor, cursor.take_indented(400))

    @on(r"^\d+ tests? completed, \d+ failed", r"^Failed! +- Failed: ")
    def on_failed_summary(self, _: re.Match[str], cursor: LogCursor) -> None:
        self.add_test_summary(True, cursor)

    @on(r"^Failed (\S.*) \[[<\d].*s\]$")
    def on_dotnet_failure(self, match: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.take_until(_DOTNET_END, 100)
        self.record(match[1], cursor, lines[1:], cursor.number + 2)
