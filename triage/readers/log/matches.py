"""What the formats find in a step's output, before it is decided which matches are failures."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from triage.core.failure import Failure


class MatchRole(Enum):
    """What a match contributes to explaining its step."""

    TEST = auto()
    """A failed test, including one that passed on a retry."""
    CRASH = auto()
    DIAGNOSTIC = auto()
    """A compiler or linter error. It counts however far from the step's end it is."""
    EXCEPTION = auto()
    TOOL = auto()
    """A tool's final error message. Diagnostics and failed tests are preferred to it."""
    SIGNAL = auto()
    """A report that a signal killed a process. The process's own error is preferred to it."""
    LINE = auto()
    """A line that no format knows, but that reads like an error."""
    MODEL_ERROR = auto()
    """Why an ML model did not run. It counts only if a result file lists the model as failed."""
    TESTS_FAILED = auto()
    """The summary line of a test session with failures."""
    TESTS_PASSED = auto()
    SUCCESS = auto()
    """A build or an installation succeeded, so the step recovered from earlier errors."""
    RETRY = auto()
    """A script announced that it will try again."""


TEST_SUMMARIES = (MatchRole.TESTS_FAILED, MatchRole.TESTS_PASSED)
PROGRESS_ROLES = (*TEST_SUMMARIES, MatchRole.SUCCESS, MatchRole.RETRY)


@dataclass(slots=True)
class LogMatch:
    """A range of log lines that a format recognised.

    Later lines can add to what is known, so formats may change a match until the step ends.
    """

    role: MatchRole
    failure: Failure
    """For the `PROGRESS_ROLES`, which are not errors, this only holds the line."""
    first_line: int
    last_line: int
    fatal: bool = True
    """The error ended its process. False if it was logged by a process that may have continued."""
    accounted_for: bool = False
    """The error was handled, or was printed in a test session that reported its own results."""
    handled: bool = False
    """The program printed the error as a warning, or said that it ignored it."""
    environment: str = ""
    """For a test summary: the platform and interpreter, if the test runner prints them."""
    during_test: str | None = None
    """The test that was running when the error was printed."""
    output: tuple[bytes, int] | None = None
    """A test's output and the number of its first line, kept if the test's error gives no cause."""

    @property
    def lines(self) -> range:
        return range(self.first_line, self.last_line + 1)

    def mark_passed_on_retry(self) -> None:
        self.failure = replace(self.failure, passed_on_retry=True)
