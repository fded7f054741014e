"""What formats find in a step's output, before it is known which of it counts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, TypeVar

from triage.core.failure import Failure, FailureKind
from triage.readers.log.cursor import Cursor
from triage.readers.wording import own_errors

_EXCERPT_LINES = 12


class Role(Enum):
    TEST = auto()
    CRASH = auto()
    DIAGNOSTIC = auto()
    """A compiler's or linter's error, which counts however far from the end it is."""
    EXCEPTION = auto()
    TOOL = auto()
    """A tool's closing account of why it failed. Diagnostics and tests say it better."""
    SIGNAL = auto()
    """A shell's word that a process was killed. Whatever the process said comes first."""
    MODEL_ERROR = auto()
    """Why a model did not run. Only its row in a table says whether that was unexpected."""
    TESTS_FAILED = auto()
    TESTS_PASSED = auto()
    SUCCESS = auto()
    """Something finished well, so errors before it were got over."""
    RETRY = auto()


MILESTONES = (Role.TESTS_FAILED, Role.TESTS_PASSED, Role.SUCCESS, Role.RETRY)


@dataclass(slots=True)
class LogMatch:
    role: Role
    failure: Failure
    first: int
    last: int
    """The numbers of the lines that it covers."""
    fatal: bool = True
    """It ended its process, as opposed to being logged by one that may have gone on."""
    settled: bool = False
    """It was handled, or printed inside a test run whose own results are known."""
    handled: bool = False
    """The program printed it as a warning, or said that it ignored it."""
    environment: str = ""
    """For a test run's summary: the platform and interpreter, where the runner names them."""
    during: str | None = None
    """The test that was running."""
    output: tuple[bytes, int] | None = None
    """What a test printed and the number of its first line, where its error explains nothing."""


Handler = TypeVar("Handler", bound=Callable[..., object])


def on(*patterns: str) -> Callable[[Handler], Handler]:
    """Call the method, with the match and a Cursor, for each line that matches a pattern.

    `^` stands after the line's indentation. Write patterns in the syntax that `re` and RE2
    share, with no bounded gaps and no non-ASCII character inside brackets. A method that
    returns False leaves the line to the formats after it.
    """

    def mark(method: Handler) -> Handler:
        method.__dict__["triggers"] = (*patterns, *getattr(method, "triggers", ()))
        return method

    return mark


class Format:
    """Reads one tool's output. An instance lasts for one step."""

    reports_tests: ClassVar[bool] = False
    """Whether it also reads steps that succeeded, for retries and swallowed failures."""

    def __init__(self, findings: list[LogMatch]) -> None:
        self.findings = findings

    def finish(self) -> None:
        """Called at the end of the step."""

    def add(self, role: Role, failure: Failure, at: Cursor) -> LogMatch:
        finding = LogMatch(role, failure, at.number, at.last_number)
        self.findings.append(finding)
        return finding

    def mark(self, role: Role, at: Cursor) -> LogMatch:
        return self.add(role, Failure(at.text, line_number=at.number), at)

    def mark_tests(self, failed: bool, at: Cursor) -> LogMatch:
        return self.mark(Role.TESTS_FAILED if failed else Role.TESTS_PASSED, at)


def failure_at(
    at: Cursor, kind: FailureKind, body: list[str] | None = None, shown: int = 0
) -> Failure:
    """The failure told by the cursor's line and its `body`. `shown` picks the headline."""
    lines = [at.text, *(body or [])]
    errors = own_errors(lines, at.number)
    return Failure(
        line=lines[shown].strip(),
        kind=kind,
        errors=tuple(errors.values()),
        error_numbers=tuple(errors),
        excerpt="\n".join(lines[max(0, shown - 3) :][:_EXCERPT_LINES]).rstrip(),
        line_number=at.number + shown,
    )


def first_text(lines: list[str], start: int = 0) -> int | None:
    return next((n for n in range(start, len(lines)) if lines[n].strip()), None)
