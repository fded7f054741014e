"""`go test`, with and without -v, and Ginkgo."""

from __future__ import annotations

import re

from triage.readers.log.cursor import Cursor, decode_lines
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import LogMatch, Role, failure_at, first_text, on
from triage.readers.stacks.go import LOGGED, SOUNDS_WRONG, failing_entry, read_stack

_STATUS_LINE = re.compile(rb"\n(?: *+--- [A-Z]{4}: |=== [A-Z]|[^ \t\n])")
_SPEC_END = re.compile(rb"\n-{30}")
_PACKAGE_END = re.compile(r"(?:ok  |FAIL|\?   )\t")
_MAX_OUTPUT = 1 << 20
# Looking back costs up to `_MAX_OUTPUT` each time. Tests past this many stay unexplained, so real.
_MAX_LOOKS = 2000


class GoTest(TestRunner):
    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._package = ""
        self._finished: set[str] = set()
        """The failed tests of packages that have ended."""
        self._seen = 0
        """How many findings there were when the last failed package ended."""
        self._died: list[LogMatch] = []
        """Packages that failed although none of their tests did."""
        self._unbuilt = False

    @on(r"^=== FAIL: (\S+) (\S+) \(")
    def on_listed(self, match: re.Match[str], at: Cursor) -> None:
        """gotestsum's closing list, which may repeat what `go test` has said."""
        if self._package not in ("", match[1]):
            self._end_package()
        self._package = match[1]
        if match[2] in self._finished:
            at.take_until(_STATUS_LINE, 2000)
        else:
            self._read_test(match[2], at)

    @on(r"^--- FAIL: (\S+)")
    def on_failed(self, match: re.Match[str], at: Cursor) -> None:
        self._read_test(match[1], at)

    def _read_test(self, test: str, at: Cursor) -> None:
        lines, first = at.take_until(_STATUS_LINE, 2000), at.number + 1
        if panic := [line for line in at.ahead(1) if line.startswith("panic: ")]:
            lines, first = panic, at.last_number + 1
            at.take(1)
        if first_text(lines) is None and test not in self.tests and len(self.tests) < _MAX_LOOKS:
            lines, first = _verbose_output(test, at)
        entry = failing_entry(lines)
        failure = self.record(test, at, lines[entry], first + entry.start)
        # Show the first complaint, but let only the last one excuse the test.
        if (shown := failing_entry(lines, first=True).start) != entry.start:
            failure.line, failure.line_number = lines[shown].strip(), first + shown
        if panic:
            failure.frames = read_stack(at.ahead(100))
        if place := LOGGED.match(failure.line):
            failure.details["location"] = place[1]

    @on(r"^• \[(?:FAILED|PANICKED|TIMEDOUT)\]", r"^• (?:Failure|Panic)\b")
    def on_spec(self, _: re.Match[str], at: Cursor) -> None:
        lines = at.take_until(_SPEC_END, 200)
        marks = ("[FAILED]", "[PANICKED]", "[TIMEDOUT]", "Expected", "Unexpected")
        start = next((n for n, line in enumerate(lines) if line.strip().startswith(marks)), 2)
        if lines:
            self.record(lines[0].strip(), at, lines[start:], at.number + 1 + start)

    @on(r"^FAIL\t\S+\t[\d.]+s$")
    def on_package(self, _: re.Match[str], at: Cursor) -> None:
        recent = self.findings[self._seen :]
        if self.tests:
            self.mark_tests(True, at)
        elif not any(finding.role is Role.CRASH for finding in recent):
            finding = LogMatch(Role.TEST, failure_at(at, "test"), at.number, at.number)
            before = at.behind(40)
            start = max((n + 1 for n, e in enumerate(before) if _PACKAGE_END.match(e)), default=0)
            output = "\n".join(["", *before[start:]]).encode()
            finding.output = (output, at.number - len(before) + start)
            self._died.append(finding)
        self._finished.update(self.tests)
        self._end_package()
        self._seen = len(self.findings)

    @on(r"^FAIL\t\S+ \[(?:build|setup) failed\]$")
    def on_unbuilt_package(self, _: re.Match[str], at: Cursor) -> None:
        self._died.append(LogMatch(Role.TEST, failure_at(at, "build"), at.number, at.number))
        self._unbuilt = True

    def finish(self) -> None:
        self._end_package()
        if not self._finished:
            return
        # Failed tests take the place of a step's other errors, but not of another package's.
        errors = [
            finding
            for finding in (self.findings if self._unbuilt else ())
            if finding.role is Role.DIAGNOSTIC and ".go:" in finding.failure.line
        ]
        for finding in errors[:1]:
            finding.role = Role.TEST
        self.findings += (f for f in self._died if not (errors and f.failure.kind == "build"))

    def _end_package(self) -> None:
        parents = {test[:at] for test in self.tests for at in range(len(test)) if test[at] == "/"}
        for test in parents & self.tests.keys():
            for finding in self.tests[test].values():
                finding.failure.has_subtests = not SOUNDS_WRONG.search(finding.failure.message)
        self.enter()


def _verbose_output(test: str, at: Cursor) -> tuple[list[str], int]:
    """With -v, a test's output comes earlier, under the last line that handed it the stage."""
    name = f" {test}\n".encode()
    floor, end = max(0, at.start - _MAX_OUTPUT), at.start + 1
    for _ in range(20):
        if (end := at.data.rfind(name, floor, end)) < 0:
            break
        start = end + len(name) - 1
        stop = _STATUS_LINE.search(at.data, start, at.start)
        lines = decode_lines(at.data[start : stop.start() if stop else at.start])
        if first_text(lines) is not None:
            return lines, at.number - at.data.count(b"\n", start, at.start)
        if at.data.endswith(b"=== RUN  ", 0, end):
            break
    return [], at.number
