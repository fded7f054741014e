"""The failures that readers parse out of a job's logs and artifacts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# The kind of failure, as far as the error's format shows it. A rule may give a more exact cause.
FailureKind = Literal[
    "test",
    "crash",
    "build",
    "lint",
    "dependency",
    "config",
    "other",
    "timeout",
    "cancelled",
    "downstream",
    "silent",  # A step failed and printed nothing.
]
Conclusion = Literal["success", "failure"]


class InputError(Exception):
    """An input that cannot be read. The message names the cause, for the user."""


@dataclass(frozen=True, slots=True)
class Frame:
    """One call in a stack. For a native frame, `file` is its source file or its library."""

    file: str
    function: str
    line: int | None = None
    native: bool = False


@dataclass(frozen=True, slots=True)
class Failure:
    """One parsed failure: a failed test, a crash, a compiler error or a failed step.

    The field names are also the keys of stored JSON.
    """

    line: str
    """The one line that best explains it."""
    kind: FailureKind = "other"
    test: str | None = None
    error_type: str | None = None
    """The class of the first exception in the chain, or the signal."""
    message: str = ""
    """That exception's message. Fingerprints use `line` where this is empty."""
    errors: tuple[str, ...] = ()
    """The failure's own error lines, root cause first. Rules are matched against these alone."""
    error_numbers: tuple[int, ...] = ()
    """The line number of each of `errors`, where they are known."""
    frames: tuple[Frame, ...] = ()
    """Outermost first."""
    statements: tuple[str, ...] = ()
    """The source lines of the last few `frames`, innermost first. "" for one that is not shown."""
    excerpt: str = ""
    line_number: int | None = None
    """Where `line` is, in the job's log or else in `document`."""
    document: str | None = None
    """The name of the artifact that reported the failure, or None if the log did."""
    step: str | None = None
    passed_on_retry: bool = False
    has_subtests: bool = False
    """The test failed only because its subtests did, so it gets their verdict."""
    in_doubt: bool = False
    """The step went on after it, or a mistake stands beside it, so no model may call it infra."""
    details: Mapping[str, str] = field(default_factory=dict)
    """Extra facts by name, such as `op`, `status`, `signal`, `location` and `reproduce`."""

    @property
    def lacks_whole_error(self) -> bool:
        """Whether it is known only from a summary line, which cut its error short or has none."""
        has_error = self.error_type or self.message or self.errors
        return not self.frames and (self.line.endswith("...") or not has_error)


@dataclass(slots=True)
class ParsedJob:
    """The failures and passed tests in one job's log and artifacts, before any verdict."""

    source: str
    name: str | None = None
    failures: list[Failure] = field(default_factory=list)
    swallowed: bool = False
    """Tests failed although the job is green."""
    passed_tests: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    finished_sessions: int = 0
    """How often it ran a test runner, if all ran to their end and only tests or uploads failed.

    Otherwise 0, also if that is unknown. Only a job that is recorded has this.
    """

    @property
    def ran_to_end(self) -> bool:
        """Whether its log shows that no failure kept a test runner from its other tests."""
        return self.finished_sessions > 0
