"""What another job says about one failure."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from sqlalchemy import Connection

from triage.analysis.results import Diagnosis
from triage.core.context import Repository
from triage.core.names import name_parts, same_test
from triage.fingerprint.match import match
from triage.store import jobs, test_sets


def is_same_subject(one: str | None, other: str | None) -> bool:
    return same_test(name_parts(one), name_parts(other)) if one and other else one == other


class JobOutcomes:
    def __init__(self, connection: Connection, repo: Repository, job_id: int) -> None:
        self._connection, self._repo = connection, repo
        self.stored = jobs.load(connection, job_id)
        self.context = self.stored.context
        self._failures: dict[str | None, list[Diagnosis]] = defaultdict(list)
        for judged in self.stored.result.failures:
            self._failures[_last_part(judged.failure.test)].append(judged)

    def failures_of(self, test: str | None) -> list[Diagnosis]:
        """Those that no retry within the job made good."""
        return [each for each in self._of(test) if not each.failure.passed_on_retry]

    def has_same_failure(self, judged: Diagnosis) -> bool:
        others = self.failures_of(judged.failure.test)
        return any(match(judged.signature, other.signature) for other in others)

    def has_cause(self, cause: str | None) -> bool:
        return any(each.infra_cause == cause for each in self.stored.result.failures)

    def shows_pass_of(self, test: str | None, by_name: bool = False) -> bool:
        """Where the job names the tests that it ran, a test that it leaves out did not pass.

        `by_name` is for a job that is green whatever its tests do.
        """
        if test is None or self.failures_of(test):
            return test is None and self.stored.state == "green"
        if self._of(test):
            return True
        if self.stored.test_set is None:
            return self.stored.state == "green" and not by_name
        return any(is_same_subject(test, ran) for ran in self._ran.get(_last_part(test), ()))

    def _of(self, test: str | None) -> list[Diagnosis]:
        candidates = self._failures.get(_last_part(test), ())
        return [each for each in candidates if is_same_subject(test, each.failure.test)]

    @cached_property
    def _ran(self) -> dict[str | None, list[str]]:
        ran = defaultdict(list)
        for test in test_sets.load(self._connection, self._repo, self.stored.test_set or ""):
            ran[_last_part(test)].append(test)
        return ran


def _last_part(test: str | None) -> str | None:
    return name_parts(test)[-1] if test else None
