"""Decides whether a test passed in a job. Verdicts, issues and reports all ask `outcome_in_job`.

Passes are not stored one by one. A stored job has its failures and, if its log or result files
name the tests that passed, a test set: the names of all the tests that it ran.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

from triage.analysis.results import Diagnosis
from triage.core.names import NameIndex
from triage.fingerprint.version_1 import is_same_failure
from triage.store.jobs import StoredJob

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


class ExecutedTests:
    """A job's test set. `name in tests` holds however the log or report spells the name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)

    def __contains__(self, test: str) -> bool:
        return test in self._names or bool(self._index.find(test))

    @cached_property
    def _index(self) -> NameIndex[str]:
        return NameIndex((name, name) for name in self._names)


class JobOutcomes:
    """One stored job, indexed by test. A test of None stands for failures outside any test."""

    def __init__(self, stored: StoredJob, load_test_set: Callable[[str], ExecutedTests]) -> None:
        self.stored, self.context, self._load_test_set = stored, stored.context, load_test_set

    def outcome_of(self, test: str | None, trust_green: bool = True) -> OutcomeInJob:
        """Return what the test did. Do not `trust_green` if the job hides its tests' failures."""
        failures = [each.failure for each in self._diagnoses.find(test)]
        failed = any(not each.passed_on_retry for each in failures)
        is_green = self.stored.state == "green"
        if test is None:
            return outcome_in_job(job_is_green=is_green, in_test_set=None, failed=failed)
        in_test_set = None
        if self.stored.test_set and not failures:
            in_test_set = test in self._load_test_set(self.stored.test_set)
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
        return [each for each in self._diagnoses.find(test) if not each.failure.passed_on_retry]

    def has_same_failure(self, diagnosis: Diagnosis) -> bool:
        """Return whether the same test failed here with a matching error."""
        failures = self.failures_of(diagnosis.failure.test)
        return any(is_same_failure(diagnosis, each) for each in failures)

    def has_infra_cause(self, cause: str | None) -> bool:
        return cause in self._infra_causes

    @cached_property
    def _infra_causes(self) -> set[str | None]:
        return {each.infra_cause for each in self.stored.result.failures}

    @cached_property
    def _diagnoses(self) -> NameIndex[Diagnosis]:
        return NameIndex((each.failure.test, each) for each in self.stored.result.failures)
