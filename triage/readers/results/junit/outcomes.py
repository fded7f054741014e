"""Settles each test's outcome from all the `<testcase>` elements that bear its name."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from triage.core.document import Document
from triage.core.failure import Failure, InputError
from triage.readers.results.junit.attempt import Attempt, Outcome, attempt_of, one_per_cause
from triage.readers.results.junit.elements import CaseReader, Suite
from triage.readers.results.junit.names import name_of
from triage.readers.results.junit.reason import from_output
from triage.readers.results.model import Results

MAX_CASES = 500_000
MAX_FAILED_CASES = 100_000

# Display names such as "[1] true" repeat from one parameterised method to the next.
_JVM_METHOD = re.compile(r"[\w$]+|[^\[(]+\(\)")
_PASSED_ON_RERUN = "failed, then passed when pytest ran it again"


@dataclass(slots=True)
class _Test:
    """The elements of one suite that share a name: attempts at one test, or namesakes."""

    name: str | None
    suite: Suite
    line: int
    outcomes: list[Outcome] = field(default_factory=list)
    failed: Attempt | None = None
    repeats_are_retries: bool = False

    def add(self, attempt: Attempt) -> None:
        self.outcomes.append(attempt.outcome)
        if self.failed:
            self.failed.failures = one_per_cause(self.failed.failures + attempt.failures)
        elif attempt.failures:
            self.failed = attempt


def read_outcomes(document: Document) -> Results:
    reader = CaseReader(document)
    tests = _gather(reader)
    results = Results()
    parents = _go_parents(tests)
    for test in tests:
        _settle(test, results, reader.damage is None, (test.suite, test.name) in parents)
    results.failures = [replace(failure, document=document.name) for failure in results.failures]
    if reader.damage and not (results.failures or any(test.name for test in tests)):
        raise InputError(f"{reader.damage}, and no test result could be saved from it")
    if reader.damage:
        results.note_gap(document, f"{reader.damage}; some of its results may be missing")
    elif reader.declares_failures and not results.failures:
        results.note_gap(document, "its header counts failures, but it lists none")
    return results


def _gather(reader: CaseReader) -> list[_Test]:
    tests: dict[tuple[Suite, str | None], _Test] = {}
    failed_cases = 0
    for count, case in enumerate(reader.cases(), 1):
        name, attempt = name_of(case), attempt_of(case)
        test = tests.setdefault((case.suite, name), _Test(name, case.suite, case.element.line))
        test.add(attempt)
        if attempt.failures:
            failed_cases += 1
            method = case.element.get("name", "")
            test.repeats_are_retries = _repeats_are_retries(case.suite, method, attempt)
        if count > MAX_CASES or failed_cases > MAX_FAILED_CASES:
            reader.damage = (
                f"past the limit of {MAX_CASES:,} test cases or {MAX_FAILED_CASES:,} failed ones"
            )
            break
    return list(tests.values())


def _repeats_are_retries(suite: Suite, method: str, attempt: Attempt) -> bool:
    """Only where a name is sure to mean one test: Jest, RSpec and TestNG allow namesakes."""
    if suite.by_go:
        return method.startswith(("Test", "Example", "Fuzz"))
    # Surefire has its own elements for retries, so what it repeats is something else.
    by_surefire = any("surefire" in value for value in suite.attributes.values())
    return attempt.by_junit_on_jvm and not by_surefire and bool(_JVM_METHOD.fullmatch(method))


def _settle(test: _Test, results: Results, intact: bool, is_parent: bool) -> None:
    if test.failed:
        results.failures += _failures(test, test.failed, intact, is_parent)
    if test.name is None:
        return
    if test.failed is None and "expected failure" in test.outcomes:
        results.expected_failures.add(test.name)
    elif set(test.outcomes) == {"passed"}:
        results.passed.add(test.name)
        if intact and _was_rerun_by_pytest(test):
            results.failures.append(_silent_rerun(test))


def _failures(test: _Test, failed: Attempt, intact: bool, is_parent: bool) -> list[Failure]:
    failures = failed.failures
    # Bazel writes one test to a suite, and its log as the suite's output.
    if failed.unexplained and test.suite.cases == 1 and test.suite.output.strip():
        failures = [replace(from_output(test.suite.output), line_number=test.line)]
    return [
        replace(
            failure,
            test=test.name,
            line=failure.line or f"{test.name or 'A test suite'} failed",
            passed_on_retry=_passed_on_retry(test, intact),
            # A parent with an error of its own is classified by that error.
            has_subtests=is_parent and failed.unexplained,
        )
        for failure in failures
    ]


def _passed_on_retry(test: _Test, intact: bool) -> bool:
    if "failed" not in test.outcomes:
        return True
    if not (intact and test.repeats_are_retries and "passed" in test.outcomes):
        return False
    return set(test.outcomes[test.outcomes.index("passed") :]) == {"passed"}


def _was_rerun_by_pytest(test: _Test) -> bool:
    """pytest-rerunfailures writes a failed attempt as an empty element, and does not count it.

    A test that simply ran twice, as under `--dist each`, is counted twice.
    """
    counted = test.suite.attributes.get("tests", "")
    return (
        test.suite.by_pytest
        and len(test.outcomes) > 1
        and bool(re.fullmatch("[0-9]{1,9}", counted))
        and int(counted) < test.suite.cases
    )


def _silent_rerun(test: _Test) -> Failure:
    return Failure(
        line=f"{test.name} {_PASSED_ON_RERUN}",
        kind="test",
        test=test.name,
        line_number=test.line,
        passed_on_retry=True,
    )


def _go_parents(tests: list[_Test]) -> set[tuple[Suite, str]]:
    return {
        (test.suite, test.name[: slash.start()])
        for test in tests
        if test.name and test.failed and test.suite.by_go
        for slash in re.finditer("/", test.name[:1000])
    }
