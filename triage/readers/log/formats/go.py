"""Parse the output of `go test`, with and without -v, and of gotestsum and Ginkgo."""

import re
from dataclasses import replace

from triage.readers.error_text import with_details
from triage.readers.log.cursor import LogCursor, decode_lines
from triage.readers.log.formats.base import TestRunner, failure_at, first_nonblank, match_at, on
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.stacks.go import ERROR_WORDS, LOG_ENTRY, failing_entry, read_stack
from triage.readers.wording import COMPARISON

_STATUS_LINE = re.compile(rb"\n(?: *+--- [A-Z]{4}: |=== [A-Z]|[^ \t\n])")
_SPEC_END = re.compile(rb"\n-{30}")
_PACKAGE_END = re.compile(r"(?:ok  |FAIL|\?   )\t")
_MAX_OUTPUT = 1 << 20
# Each search for a test's earlier output reads up to `_MAX_OUTPUT` bytes. Tests beyond this many
# get no error lines, so no rule can excuse them.
_MAX_SEARCHES = 2000


class GoTest(TestRunner):
    def __init__(self, matches: list[LogMatch]) -> None:
        super().__init__(matches)
        self._package = ""
        self._finished: set[str] = set()
        """The failed tests of packages that have ended."""
        self._seen = 0
        """How many matches there were when the last failed package ended."""
        self._broken_packages: list[LogMatch] = []
        """Packages that failed although none of their tests did."""
        self._build_failed = False

    @on(r"^=== FAIL: (\S+) (\S+) \(")
    def on_listed(self, match: re.Match[str], cursor: LogCursor) -> None:
        """Read an entry of gotestsum's final list, which may repeat the output of `go test`."""
        if self._package not in ("", match[1]):
            self._end_package()
        self._package = match[1]
        if match[2] in self._finished:
            cursor.take_until(_STATUS_LINE, 2000)
        else:
            self._read_test(match[2], cursor)

    @on(r"^--- FAIL: (\S+)")
    def on_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._read_test(match[1], cursor)

    def _read_test(self, test: str, cursor: LogCursor) -> None:
        lines, first = cursor.take_until(_STATUS_LINE, 2000), cursor.number + 1
        if panic := [line for line in cursor.lines_after(1) if line.startswith("panic: ")]:
            lines, first = panic, cursor.last_number + 1
            cursor.take(1)
        is_new = test not in self.tests
        if is_new and first_nonblank(lines) is None and len(self.tests) < _MAX_SEARCHES:
            lines, first = _verbose_output(test, cursor)
        entry = failing_entry(lines)
        log_match = self.record(test, cursor, lines[entry], first + entry.start)
        failure = log_match.failure
        # Show the first error, but let rules see only the last one, which ended the test.
        if (shown := failing_entry(lines, first=True).start) != entry.start:
            failure = replace(failure, line=lines[shown].strip(), line_number=first + shown)
            # A failed comparison is no log line, so the last error does not explain it.
            if COMPARISON.found_in(failure.line) and not panic:
                failure = replace(failure, errors=(), error_numbers=())
                failure = with_details(failure, also_failed=failure.line)
        if panic:
            failure = replace(failure, frames=read_stack(cursor.lines_after(100)))
        if place := LOG_ENTRY.match(failure.line):
            failure = with_details(failure, location=place[1])
        log_match.failure = failure

    @on(r"^• \[(?:FAILED|PANICKED|TIMEDOUT)\]", r"^• (?:Failure|Panic)\b")
    def on_spec(self, _: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.take_until(_SPEC_END, 200)
        marks = ("[FAILED]", "[PANICKED]", "[TIMEDOUT]", "Expected", "Unexpected")
        start = next((n for n, line in enumerate(lines) if line.strip().startswith(marks)), 2)
        if lines:
            self.record(lines[0].strip(), cursor, lines[start:], cursor.number + 1 + start)

    @on(r"^FAIL\t\S+\t[\d.]+s$")
    def on_package(self, _: re.Match[str], cursor: LogCursor) -> None:
        recent = self.matches[self._seen :]
        if self.tests:
            self.add_test_summary(True, cursor)
        elif not any(log_match.role is MatchRole.CRASH for log_match in recent):
            log_match = match_at(MatchRole.TEST, failure_at(cursor, "test"), cursor)
            before = cursor.lines_before(40)
            ends = (n for n, line in enumerate(before, 1) if _PACKAGE_END.match(line))
            start = max(ends, default=0)
            output = "\n".join(["", *before[start:]]).encode()
            log_match.output = (output, cursor.number - len(before) + start)
            self._broken_packages.append(log_match)
        self._finished.update(self.tests)
        self._end_package()
        self._seen = len(self.matches)

    @on(r"^FAIL\t\S+ \[(?:build|setup) failed\]$")
    def on_unbuilt_package(self, _: re.Match[str], cursor: LogCursor) -> None:
        failure = failure_at(cursor, "build")
        self._broken_packages.append(match_at(MatchRole.TEST, failure, cursor))
        self._build_failed = True

    def finish(self) -> None:
        self._end_package()
        if not self._finished:
            return
        # Failed tests replace a step's other errors, so report broken packages as tests too.
        # For a package that did not build, its first compiler error says more than its name.
        broken = self._broken_packages
        if self._build_failed:
            for log_match in self.matches:
                if log_match.role is MatchRole.DIAGNOSTIC and ".go:" in log_match.failure.line:
                    log_match.role = MatchRole.TEST
                    broken = [package for package in broken if package.failure.kind != "build"]
                    break
        self.matches += broken

    def _end_package(self) -> None:
        """Mark the tests that failed only because of their subtests, and start a new suite."""
        parents = {test[:n] for test in self.tests for n, char in enumerate(test) if char == "/"}
        for test in parents & self.tests.keys():
            for log_match in self.tests[test].values():
                has_own_error = ERROR_WORDS.search(log_match.failure.message)
                log_match.failure = replace(log_match.failure, has_subtests=not has_own_error)
        self.enter_suite()


def _verbose_output(test: str, cursor: LogCursor) -> tuple[list[str], int]:
    """Return what a test printed under -v, and the number of its first line.

    The output precedes the result, under the last `=== RUN`, `CONT` or `NAME` line of the test.
    """
    name = f" {test}\n".encode()
    floor, end = max(0, cursor.start - _MAX_OUTPUT), cursor.start + 1
    for _ in range(20):
        if (end := cursor.data.rfind(name, floor, end)) < 0:
            break
        start = end + len(name) - 1
        stop = _STATUS_LINE.search(cursor.data, start, cursor.start)
        lines = decode_lines(cursor.data[start : stop.start() if stop else cursor.start])
        if first_nonblank(lines) is not None:
            return lines, cursor.number - cursor.data.count(b"\n", start, cursor.start)
        if cursor.data.endswith(b"=== RUN  ", 0, end):
            break
    return [], cursor.number
