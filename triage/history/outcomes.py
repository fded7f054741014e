"""Decides whether a test passed in a job. Verdicts, issues and reports all ask `outcome_in_job`.

Passes are not stored one by one. A stored job has its failures and, if its log or result files
name the tests that passed, a test set: the names of all the tests that it ran.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from triage.analysis.results import Diagnosis
from triage.core.context import Repository
from triage.core.names import name_parts, same_test
from triage.fingerprint.version_1 import is_same_failure
from triage.store import jobs, test_sets
from triage.store.database import Connection

OutcomeInJob = Literal["passed", "failed", "passed-on-retry", "not-run"]
PASSING: frozenset[OutcomeInJob] = frozenset({"passed", "passed-on-retry"})


def outcome_in_job(
    *,
    job_is_green: bool,
    in_test_set: bool | None,
    failed: bool = False,
    passed_on_retry: bool = False,
) -> OutcomeInJob:
    """Return what a test did in a job. "not-run" also covers "nothing shows that it ran".

    `in_test_set` is None if the job has no test set, or if the question is about a failure
    outside any test. Only then does a green job count as a pass. `failed` means that the test
    has a failure in the job that did not pass on a retry.

    The arguments name no test or job, so one call can answer for all that share a test set.
    """
    if failed:
        return "failed"
    if passed_on_retry:
        return "passed-on-retry"
    passed = job_is_green if in_test_set is None else in_test_set
    return "passed" if passed else "not-run"


def suggests_a_pass(finished_sessions: int, sessions_with_test: int) -> bool:
    """Return whether a red job that names no passes probably passed a test that it does not list.

    This only counts how often a failure came and went: it never proves a flake. The job must have
    got as far as one in which the test failed, since a failed step skips the steps after it.
    """
    return 0 < sessions_with_test <= finished_sessions


def is_same_test(one: str | None, other: str | None) -> bool:
    """Return whether two names mean one test. None, for "outside any test", equals only None."""
    return one == other or bool(one and other and same_test(name_parts(one), name_parts(other)))


class ExecutedTests:
    """A job's test set. `name in tests` holds however the log or report spells the name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)

    def __contains__(self, test: str) -> bool:
        if test in self._names:
            return True
        candidates = self._by_last_part.get(_last_part(test), ())
        return any(is_same_test(test, name) for name in candidates)

    @cached_property
    def _by_last_part(self) -> dict[str | None, list[str]]:
        index = defaultdict(list)
        for name in self._names:
            index[_last_part(name)].append(name)
        return index


class JobOutcomes:
    """One stored job, indexed by test. A test of None stands for failures outside any test."""

    def __init__(self, connection: Connection, repo: Repository, job_id: int) -> None:
        self._connection, self._repo = connection, repo
        self.stored = jobs.load(connection, job_id)
        self.context = self.stored.context
        self._by_last_part: dict[str | None, list[Diagnosis]] = defaultdict(list)
        for diagnosis in self.stored.result.failures:
            self._by_last_part[_last_part(diagnosis.failure.test)].append(diagnosis)

    def outcome_of(self, test: str | None, trust_green: bool = True) -> OutcomeInJob:
        """Return what the test did. Do not `trust_green` if the job hides its tests' failures."""
        failures = [each.failure for each in self._diagnoses_of(test)]
        failed = any(not each.passed_on_retry for each in failures)
        is_green = self.stored.state == "green"
        if test is None:
            return outcome_in_job(job_is_green=is_green, in_test_set=None, failed=failed)
        in_test_set = None
        if self.stored.test_set and not failures:
            in_test_set = test in self._test_set
        return outcome_in_job(
            job_is_green=is_green and trust_green,
            in_test_set=in_test_set,
            failed=failed,
            passed_on_retry=any(each.passed_on_retry for each in failures),
        )

    def has_passed(self, test: str | None, trust_green: bool = True) -> bool:
        """Return whether the test passed here, at once or on a retry."""
        return self.outcome_of(test, trust_green) in PASSING

    def failures_of(self, test: str | None) -> list[Diagnosis]:
        """Return the test's failures, except those that passed on a retry within the job."""
        return [each for each in self._diagnoses_of(test) if not each.failure.passed_on_retry]

    def has_same_failure(self, diagnosis: Diagnosis) -> bool:
        """Return whether the same test failed here with a matching error."""
        failures = self.failures_of(diagnosis.failure.test)
        return any(is_same_failure(diagnosis, each) for each in failures)

    def has_infra_cause(self, cause: str | None) -> bool:
        return any(each.infra_cause == cause for each in self.stored.result.failures)

    @cached_property
    def _test_set(self) -> ExecutedTests:
        digest = self.stored.test_set or ""
        return ExecutedTests(test_sets.load(self._connection, self._repo, digest))

    def _diagnoses_of(self, test: str | None) -> list[Diagnosis]:
        candidates = self._by_last_part.get(_last_part(test), ())
        return [each for each in candidates if is_same_test(test, each.failure.test)]


def _last_part(test: str | None) -> str | None:
    """Return the function name with its parameters, the one part that all formats spell alike."""
    return name_parts(test)[-1] if test else None
