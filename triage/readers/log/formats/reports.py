"""What the readers of test runners share."""

from __future__ import annotations

from triage.core.failure import Failure
from triage.readers.error_text import describe_lines
from triage.readers.log.cursor import Cursor
from triage.readers.log.matches import Format, LogMatch, Role, first_text


class TestRunner(Format):
    """A runner that may name a failed test several times, with or without its error."""

    reports_tests = True

    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self.tests: dict[str, dict[str, LogMatch]] = {}
        """The current suite's failed tests, each by the first line of its error, or by ""."""
        self._suites: dict[str, dict[str, dict[str, LogMatch]]] = {}

    def enter(self, suite: str | None = None) -> None:
        """Go on in the named suite or a new one: a name means the same test only within one."""
        self.tests = {} if suite is None else self._suites.setdefault(suite, {})

    def record(
        self, test: str, at: Cursor, lines: list[str] | None = None, first: int | None = None
    ) -> Failure:
        """Note a failed test. `lines` are its error, from line `first` or else the next one.

        Another error under the same name is another failure, or one could excuse the other.
        """
        start = first_text(lines or [])
        told = self.tests.setdefault(test, {})
        if lines and start is not None:
            error = lines[start].strip()
            if error in told:
                return told[error].failure
            failure = describe_lines(lines[start:], (first or at.number + 1) + start)
        elif told:
            return next(reversed(told.values())).failure
        else:
            error, failure = "", Failure(at.text, excerpt=at.text, line_number=at.number)
        failure.test, failure.kind = test, "test"
        told[error] = finding = told.pop("", None) or self.add(Role.TEST, failure, at)
        finding.failure, finding.last = failure, at.last_number
        return failure

    def credit_retry(self, test: str) -> None:
        for finding in self.tests.get(test, {}).values():
            finding.failure.passed_on_retry = True
