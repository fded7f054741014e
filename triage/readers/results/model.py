"""The values that the readers of result files return."""

from dataclasses import dataclass, field

from triage.core.document import Document
from triage.core.failure import Failure


@dataclass(frozen=True, slots=True)
class ExpectedStatus:
    """One entry of an inductor baseline CSV: whether a model should fail under some settings."""

    model: str
    settings: dict[str, str]
    """Compared with the `details` of a failure."""
    fails: bool


@dataclass(slots=True)
class Results:
    """The test results in one file, or in all result files of a job."""

    failures: list[Failure] = field(default_factory=list)
    """Includes the tests that failed and then passed on a retry."""
    passed: set[str] = field(default_factory=set)
    reports: list[Failure] = field(default_factory=list)
    """Error reports. They do not prove that a test failed, as expected failures write them too."""
    expected_failures: set[str] = field(default_factory=set)
    """Tests that a baseline or the test runner says are expected to fail."""
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """The names of files that were refused or only partly read, and so may hide failures."""
    baseline: list[ExpectedStatus] = field(default_factory=list)
    """Applied to `failures` when the files of a job are merged."""

    def mark_incomplete(self, document: Document, problem: str) -> None:
        """Warn that some of a file's results may be missing, and list the file as unreadable."""
        self.warnings.append(f"{document.name}: {problem}")
        if document.name not in self.unreadable:
            self.unreadable.append(document.name)
