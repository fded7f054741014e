"""Parse the output of `cargo test` and nextest."""

import re
from dataclasses import replace

from triage.core.failure import FailureKind
from triage.readers.error_text import with_details
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import TestRunner, first_nonblank, on
from triage.readers.log.matches import LogMatch, MatchRole

_OUTPUT_END = re.compile(rb"\n *+(?:---- [^\n]* stdout ----|failures:|test result: )")
_LIST_END = re.compile(rb"\n(?! {4,}+\S)")
_NEXTEST = r"\[ *[\d.]+s\] (?:\(.*?\) )?(\S+) (\S+)$"
_PANIC_END = re.compile(rb"\n *+(?:note: |stack backtrace:|thread '|(?=\n))")
_PANIC_LOCATION = re.compile(r" panicked at (\S+:\d+):\d+:$")


class CargoTest(TestRunner):
    def __init__(self, matches: list[LogMatch]) -> None:
        super().__init__(matches)
        self._nextest_run = 0
        """The line at which the current nextest run started, or 0 under `cargo test`."""
        self._in_failures = False
        self._panics: dict[str, tuple[LogMatch, str, list[str], int]] = {}
        """Each thread's panic, with its opening line, its message and the message's line number.

        With `--nocapture`, a test's panic is printed before the test is reported as failed.
        """

    @on(r"^test (\S.*?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED")
    @on(r"^(\S+) --- FAILED$")
    def on_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._record_with_panic(match[1], cursor)

    @on(r"^failures:$")
    def on_failures(self, _: re.Match[str], cursor: LogCursor) -> None:
        """Read the test names under the second `failures:`. With `-q` they appear only there."""
        if self._in_failures:
            for name in cursor.take_until(_LIST_END, 100_000):
                self._record_with_panic(name.strip(), cursor)
        self._in_failures = not self._in_failures and cursor.lines_after(1) == [""]

    @on(r"^Starting \d+ tests? across \d+ binar")
    def on_nextest_start(self, _: re.Match[str], cursor: LogCursor) -> None:
        self._nextest_run = cursor.number

    @on(rf"^(?:TRY \d+ )?(FAIL|SIG[A-Z]+|ABORT|TIMEOUT) {_NEXTEST}")
    def on_nextest_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._nextest_run = self._nextest_run or cursor.number
        self.enter_suite(f"{self._nextest_run} {match[2]}")
        test = self.record(match[3], cursor)
        kind: FailureKind = "test" if match[1] in ("FAIL", "TIMEOUT") else "crash"
        test.failure = replace(test.failure, kind=kind)

    @on(rf"^(?:TRY \d+ PASS|FLAKY \d+/\d+) {_NEXTEST}")
    def on_nextest_flaky(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.enter_suite(f"{self._nextest_run} {match[1]}")
        self.record(match[2], cursor)
        self.mark_passed_on_retry(match[2])

    @on(r"^---- (\S.*) stdout ----$")
    def on_output(self, match: re.Match[str], cursor: LogCursor) -> bool:
        if match[1] not in self.tests and not self._in_failures:
            return False
        lines = cursor.take_until(_OUTPUT_END, 3000)
        panic = next((n for n, line in enumerate(lines) if " panicked at " in line), None)
        errors = (n for n, line in enumerate(lines) if re.search(r"(^|: )[Ee]rror\b", line))
        start = next(errors, first_nonblank(lines) or 0) if panic is None else panic
        if panic is not None and lines[start].endswith(":"):
            start += 1
        error = [line for line in lines[start : start + 12] if "RUST_BACKTRACE" not in line]
        failed = self.record(match[1], cursor, error, cursor.number + 1 + start)
        if panic is not None:
            _add_location(failed, lines[panic])
        return True

    @on(r"^thread '(.*?)'(?: \(\d+\))? panicked at (.*)")
    def on_panic(self, match: re.Match[str], cursor: LogCursor) -> None:
        body = cursor.take_until(_PANIC_END, 12)
        shown = 1 if match[2].endswith(":") and body else 0
        lines, first = [cursor.text, *body][shown:], cursor.number + shown
        if match[1] in self.tests:
            _add_location(self.record(match[1], cursor, lines, first), cursor.text)
        else:
            log_match = self.add_error(MatchRole.EXCEPTION, cursor, "crash", body, shown)
            log_match.fatal = match[1] == "main"
            self._panics[match[1]] = (log_match, cursor.text, lines, first)

    @on(r"^test result: (ok|FAILED)\. ")
    def on_result(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.add_test_summary(match[1] == "FAILED", cursor)
        self._in_failures, self._panics = False, {}
        # nextest prints a test's panic after this line.
        if not self._nextest_run:
            self.enter_suite()

    @on(r"^(?:Running .*\(\S+\)|Doc-tests \S+)$")
    def on_cargo_binary(self, _: re.Match[str], __: LogCursor) -> None:
        self._nextest_run = 0
        self.enter_suite()

    @on(r"^Summary \[ *[\d.]+s\] .* run: (.*)")
    def on_nextest_summary(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.add_test_summary("failed" in match[1] or "timed out" in match[1], cursor)

    def _record_with_panic(self, test: str, cursor: LogCursor) -> None:
        if test in self._panics:
            log_match, opening, lines, first = self._panics.pop(test)
            log_match.accounted_for = True
            _add_location(self.record(test, cursor, lines, first), opening)
        else:
            self.record(test, cursor)


def _add_location(failed: LogMatch, panic_line: str) -> None:
    if found := _PANIC_LOCATION.search(panic_line):
        failed.failure = with_details(failed.failure, location=found[1])
