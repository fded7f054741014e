"""The base classes and helpers with which a log format is written."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar, TypeVar

from triage.core.failure import Failure, FailureKind
from triage.readers.error_text import parse_error_lines
from triage.readers.log.cursor import LogCursor
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.wording import error_lines

MAVEN_PREFIX = r"(?:[\d:.,]+ )?"  # Maven can be set to put a time in front of each line.
_EXCERPT_LINES = 12
_RUNNING_TEST_LOOK_BACK = 1 << 18
_PYTEST_STARTED = re.compile(rb"([^\s:]++::[^\s\[]++(?:\[[^\]\n]*+\])?)(?: |\n|\Z)")
_ENDED_AT_ONCE = re.compile(rb" (?:PASSED|FAILED|SKIPPED|XFAIL|XPASS|ERROR +\[)")
# Python 3.11 began to repeat the method after its class. A docstring's first line may follow.
_UNITTEST_STARTED = re.compile(rb"\n(test\w*+) \(([\w.]+?)(?:\.\1)?\)(?:\n.*?)? \.\.\.")
_UNITTEST_ENDED = re.compile(
    rb"(?:\.\.\. |\n)(?:ok|FAIL|ERROR|skipped ['\"].*|expected failure|unexpected success)(?![^\n])"
    rb"|\nRan \d++ test"
)
_ENDED_LATER = re.compile(rb"\n(?:PASSED|FAILED|SKIPPED|\[gw\d|=====)")

Handler = TypeVar("Handler", bound=Callable[..., object])


def on(*patterns: str) -> Callable[[Handler], Handler]:
    """Call the method, with the regex match and a cursor, for each line that matches a pattern.

    `^` matches after the line's indentation. Write patterns in the syntax that `re` and RE2
    share, with no bounded gaps such as `.{0,80}` and no non-ASCII character inside brackets.
    A method that returns False leaves the line to the later formats.

    All logs are read more slowly if a pattern without `^` starts with a common word, or if a `.*`
    follows a start that many lines have. Match a rare word instead, and let the method check more.
    """

    def register(method: Handler) -> Handler:
        method.__dict__["triggers"] = (*patterns, *getattr(method, "triggers", ()))
        return method

    return register


class LogFormat:
    """Parses one tool's output with its `@on` methods. Each step gets a new instance."""

    reports_tests: ClassVar[bool] = False
    """Whether to also read successful steps, to find retried tests and ignored test failures."""
    reads_commands: ClassVar[bool] = False
    """Whether to also read the commands that a shell echoes, such as `+ pytest`."""

    def __init__(self, matches: list[LogMatch]) -> None:
        self.matches = matches
        """The step's matches so far, shared by all formats."""

    def finish(self) -> None:
        """Add any matches that are still pending when the step ends."""

    def add(self, role: MatchRole, failure: Failure, cursor: LogCursor) -> LogMatch:
        self.matches.append(match_at(role, failure, cursor))
        return self.matches[-1]

    def add_error(
        self,
        role: MatchRole,
        cursor: LogCursor,
        kind: FailureKind,
        body: Sequence[str] = (),
        shown: int = 0,
    ) -> LogMatch:
        """Add a match for the failure that `failure_at` builds from these arguments."""
        return self.add(role, failure_at(cursor, kind, body, shown), cursor)

    def add_line(self, role: MatchRole, cursor: LogCursor) -> LogMatch:
        return self.add(role, Failure(cursor.text, line_number=cursor.number), cursor)

    def add_test_summary(self, failed: bool, cursor: LogCursor) -> LogMatch:
        return self.add_line(MatchRole.TESTS_FAILED if failed else MatchRole.TESTS_PASSED, cursor)


class TestRunner(LogFormat):
    """A format that may name a failed test several times, with or without its error."""

    reports_tests = True

    def __init__(self, matches: list[LogMatch]) -> None:
        super().__init__(matches)
        self.tests: dict[str, dict[str, LogMatch]] = {}
        """The current suite's failed tests, by name and then by first error line ("" if none)."""
        self._suites: dict[str, dict[str, dict[str, LogMatch]]] = {}

    def enter_suite(self, suite: str | None = None) -> None:
        """Switch to the named suite, or to a new one. Test names are unique only within a suite."""
        self.tests = {} if suite is None else self._suites.setdefault(suite, {})

    def record(
        self, test: str, cursor: LogCursor, lines: list[str] | None = None, first: int | None = None
    ) -> LogMatch:
        """Add a failed test, or return its match if the same failure was added before.

        `lines` hold its error, and start at line `first` or else after the cursor. A different
        error under the same name is a separate failure, so that one cannot excuse the other.
        """
        start = first_nonblank(lines or [])
        by_error = self.tests.setdefault(test, {})
        if lines and start is not None:
            error = lines[start].strip()
            if error in by_error:
                return by_error[error]
            number = (first or cursor.number + 1) + start
            failure = parse_error_lines(lines[start:], number, "test", test)
            if failure.kind != "test":
                failure = replace(failure, kind="test")
        elif by_error:
            return next(reversed(by_error.values()))
        else:
            error, line = "", cursor.text
            failure = Failure(line, "test", test, excerpt=line, line_number=cursor.number)
        # The error completes an earlier mention of the test that had none.
        log_match = by_error.pop("", None) or self.add(MatchRole.TEST, failure, cursor)
        by_error[error] = log_match
        log_match.failure, log_match.last_line = failure, cursor.last_number
        return log_match

    def mark_passed_on_retry(self, test: str) -> None:
        for log_match in self.tests.get(test, {}).values():
            log_match.mark_passed_on_retry()


def match_at(role: MatchRole, failure: Failure, cursor: LogCursor) -> LogMatch:
    """Return a match that covers the cursor's line and the lines that it has consumed."""
    return LogMatch(role, failure, cursor.number, cursor.last_number)


def failure_at(
    cursor: LogCursor, kind: FailureKind, body: Sequence[str] = (), shown: int = 0
) -> Failure:
    """Build a failure from the cursor's line and the `body` below it.

    `shown` selects the line to show: 0 is the cursor's line, and 1 is the first of `body`.
    """
    lines = [cursor.text, *body]
    errors = error_lines(lines, cursor.number)
    return Failure(
        line=lines[shown].strip(),
        kind=kind,
        errors=tuple(errors.values()),
        error_numbers=tuple(errors),
        excerpt=excerpt_of(lines[max(0, shown - 3) :]),
        line_number=cursor.number + shown,
    )


def excerpt_of(lines: list[str]) -> str:
    return "\n".join(lines[:_EXCERPT_LINES]).rstrip()


def first_nonblank(lines: list[str]) -> int | None:
    return next((n for n, line in enumerate(lines) if line.strip()), None)


def running_test(cursor: LogCursor) -> str | None:
    """Return the last test that a verbose pytest, unittest or GoogleTest started, if unfinished."""
    floor = max(0, cursor.start - _RUNNING_TEST_LOOK_BACK)
    end = cursor.start + 1 + len(cursor.line)
    if (found := cursor.data.rfind(b"[ RUN      ] ", floor, end)) >= 0:
        since = cursor.data[found:end]
        if b"[       OK ]" not in since and b"[  FAILED  ]" not in since:
            name = since.removeprefix(b"[ RUN      ] ").partition(b"\n")[0]
            return name.decode(errors="replace").strip()
    if (found := cursor.data.rfind(b".py::", floor, end)) < 0:
        return _running_unittest(cursor.data, floor, end)
    started = _PYTEST_STARTED.match(cursor.data, cursor.data.rfind(b"\n", 0, found) + 1)
    if not started or _ENDED_AT_ONCE.match(cursor.data, started.end(1)):
        return None
    if _ENDED_LATER.search(cursor.data, started.end(1), cursor.start):
        return None
    return started[1].decode(errors="replace")


def _running_unittest(output: bytes, floor: int, end: int) -> str | None:
    # The test's own output may have lines that start with "test" too.
    start, started = end, None
    for _ in range(20):
        if started or (start := output.rfind(b"\ntest", floor, start)) < 0:
            break
        started = _UNITTEST_STARTED.match(output, start, end)
    if not started or _UNITTEST_ENDED.search(output, started.end() - len(b"..."), end):
        return None
    return f"{started[2].decode()}.{started[1].decode()}"
