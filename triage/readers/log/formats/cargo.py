"""`cargo test` and nextest."""

from __future__ import annotations

import re

from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import LogMatch, Role, failure_at, first_text, on

_OUTPUT_END = re.compile(rb"\n *+(?:---- [^\n]* stdout ----|failures:|test result: )")
_LIST_END = re.compile(rb"\n(?! {4,}+\S)")
_NEXTEST = r"\[ *[\d.]+s\] (?:\(.*?\) )?(\S+) (\S+)$"
_PANIC_END = re.compile(rb"\n *+(?:note: |stack backtrace:|thread '|(?=\n))")
_PANIC = r"^thread '(.*?)'(?: \(\d+\))? panicked at (.*)"


class CargoTest(TestRunner):
    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._nextest_run = 0
        self._in_failures = False
        self._panics: dict[str, tuple[LogMatch, list[str], int]] = {}
        """By thread. With `--nocapture`, a test panics before it is known to have failed."""

    @on(r"^test (\S.*?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED")
    @on(r"^(\S+) --- FAILED$")
    def on_failed(self, match: re.Match[str], at: Cursor) -> None:
        self._record_with_panic(match[1], at)

    @on(r"^failures:$")
    def on_failures(self, _: re.Match[str], at: Cursor) -> None:
        """It heads the tests' output, and then their names, which `-q` may give nowhere else."""
        if self._in_failures:
            for name in at.take_until(_LIST_END, 100_000):
                self._record_with_panic(name.strip(), at)
        self._in_failures = not self._in_failures and at.ahead(1) == [""]

    @on(r"^Starting \d+ tests? across \d+ binar")
    def on_nextest_start(self, _: re.Match[str], at: Cursor) -> None:
        self._nextest_run = at.number

    @on(rf"^(?:TRY \d+ )?(FAIL|SIG[A-Z]+|ABORT|TIMEOUT) {_NEXTEST}")
    def on_nextest_failed(self, match: re.Match[str], at: Cursor) -> None:
        self._nextest_run = self._nextest_run or at.number
        self.enter(f"{self._nextest_run} {match[2]}")
        failure = self.record(match[3], at)
        failure.kind = "test" if match[1] in ("FAIL", "TIMEOUT") else "crash"

    @on(rf"^(?:TRY \d+ PASS|FLAKY \d+/\d+) {_NEXTEST}")
    def on_nextest_flaky(self, match: re.Match[str], at: Cursor) -> None:
        self.enter(f"{self._nextest_run} {match[1]}")
        self.record(match[2], at)
        self.credit_retry(match[2])

    @on(r"^---- (\S.*) stdout ----$")
    def on_output(self, match: re.Match[str], at: Cursor) -> bool:
        if match[1] not in self.tests and not self._in_failures:
            return False
        lines = at.take_until(_OUTPUT_END, 3000)
        panic = next((n for n, line in enumerate(lines) if " panicked at " in line), None)
        errors = (n for n, line in enumerate(lines) if re.search(r"(^|: )[Ee]rror\b", line))
        start = next(errors, first_text(lines) or 0) if panic is None else panic
        start += panic is not None and lines[start].endswith(":")
        told = [line for line in lines[start : start + 12] if "RUST_BACKTRACE" not in line]
        self.record(match[1], at, told, at.number + 1 + start)
        return True

    @on(_PANIC)
    def on_panic(self, match: re.Match[str], at: Cursor) -> None:
        body = at.take_until(_PANIC_END, 12)
        on_next_line = match[2].endswith(":") and bool(body)
        lines, first = (body, at.number + 1) if on_next_line else ([at.text, *body], at.number)
        if match[1] in self.tests:
            self.record(match[1], at, lines, first)
        else:
            finding = self.add(Role.EXCEPTION, failure_at(at, "crash", body, first - at.number), at)
            finding.fatal = match[1] == "main"
            self._panics[match[1]] = (finding, lines, first)

    @on(r"^test result: (ok|FAILED)\. ")
    def on_result(self, match: re.Match[str], at: Cursor) -> None:
        self.mark_tests(match[1] == "FAILED", at)
        self._in_failures, self._panics = False, {}
        # nextest prints a test's panic after this line.
        if not self._nextest_run:
            self.enter()

    @on(r"^(?:Running .*\(\S+\)|Doc-tests \S+)$")
    def on_cargo_binary(self, _: re.Match[str], __: Cursor) -> None:
        self._nextest_run = 0
        self.enter()

    @on(r"^Summary \[ *[\d.]+s\] .* run: (.*)")
    def on_nextest_summary(self, match: re.Match[str], at: Cursor) -> None:
        self.mark_tests("failed" in match[1] or "timed out" in match[1], at)

    def _record_with_panic(self, test: str, at: Cursor) -> None:
        if test in self._panics:
            finding, lines, first = self._panics.pop(test)
            finding.settled = True
            self.record(test, at, lines, first)
        else:
            self.record(test, at)
