"""What a reader of result files gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from triage.core.document import Document
from triage.core.failure import Failure


@dataclass(frozen=True, slots=True)
class Expectation:
    """What a baseline says of one model under some settings."""

    model: str
    settings: dict[str, str]
    """Compared with the `details` of a failure."""
    fails: bool


@dataclass(slots=True)
class Results:
    failures: list[Failure] = field(default_factory=list)
    """Failed tests, one entry each, with those that passed on a retry."""
    passed: set[str] = field(default_factory=set)
    reports: list[Failure] = field(default_factory=list)
    """Accounts of errors that prove no failure, since expected failures write them too."""
    expected_failures: set[str] = field(default_factory=set)
    """Tests that a baseline or the runner says are expected to fail."""
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """Files of test results that were refused or only partly read, and so may hide failures."""
    baseline: list[Expectation] = field(default_factory=list)
    """Applied when the files of a job are merged."""

    def note_gap(self, document: Document, problem: str) -> None:
        """Record that a file tells less than the whole outcome."""
        self.warnings.append(f"{document.name}: {problem}")
        if document.name not in self.unreadable:
            self.unreadable.append(document.name)


@dataclass(frozen=True, slots=True)
class ResultFormat:
    name: str
    recognises: Callable[[str, bytes], bool]
    """Given a file's name and first bytes."""
    read: Callable[[Document], Results]
    holds_tests: bool = True
    """Whether it says which tests failed, so that a job cannot be called green without it."""
