"""The vocabulary that readers, fingerprints and renderers share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

# What a reader can tell from the shape of an error. Rules may name a better cause.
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


@dataclass(slots=True)
class Failure:
    """One thing that went wrong: a failed test, a crash, a compiler error, a dead step."""

    line: str
    """The one line that best explains it."""
    kind: FailureKind = "other"
    test: str | None = None
    error_type: str | None = None
    """The class of the first exception in the chain, or the signal."""
    message: str = ""
    """That exception's message. Fingerprints use `line` where this is empty."""
    errors: tuple[str, ...] = ()
    """The failure's own error lines, first cause first. Rules see these and nothing else."""
    error_numbers: tuple[int, ...] = ()
    """The line number of each of `errors`, where they are known."""
    frames: tuple[Frame, ...] = ()
    """Outermost first."""
    excerpt: str = ""
    line_number: int | None = None
    """Where `line` is, in the job's log or else in `document`."""
    document: str | None = None
    """The artifact that told of it, when the log did not."""
    step: str | None = None
    passed_on_retry: bool = False
    has_subtests: bool = False
    """It failed only because its subtests did, and takes their verdict."""
    details: dict[str, str] = field(default_factory=dict)
    """Named facts: `op`, `status`, `signal`, `location`, `reproduce`, `versions`, `report`."""


@dataclass(slots=True)
class ParsedJob:
    """What one job's log and artifacts say, before any verdict."""

    source: str
    name: str | None = None
    failures: list[Failure] = field(default_factory=list)
    swallowed: bool = False
    """Tests failed although the job is green."""
    passed_tests: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
