"""Makes one account out of the result files of a job."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from triage.core.failure import Failure
from triage.readers.results.model import Expectation, Results


def merge(parts: Iterable[Results]) -> Results:
    merged = Results()
    for part in parts:
        merged.failures += part.failures
        merged.passed |= part.passed
        merged.reports += part.reports
        merged.expected_failures |= part.expected_failures
        merged.warnings += part.warnings
        merged.unreadable += part.unreadable
        merged.baseline += part.baseline
    merged.failures = _without_repeats(merged.failures)
    _apply_baseline(merged)
    # A pass in another file is another configuration, and no excuse for a failure in this one.
    failed = {f.test for f in merged.failures if f.test and not f.passed_on_retry}
    merged.failures = [f for f in merged.failures if not (f.passed_on_retry and f.test in failed)]
    merged.passed -= failed
    merged.expected_failures -= failed
    return merged


def _without_repeats(failures: list[Failure]) -> list[Failure]:
    """Summary files tell the rows of other files again, at times without naming their run."""
    told_with_run = {
        (f.details["model"], f.line) for f in failures if f.details.get("model", f.test) != f.test
    }
    distinct: dict[object, Failure] = {}
    for failure in failures:
        if (failure.test, failure.line) not in told_with_run:
            key = (failure.test, failure.line, failure.errors, failure.passed_on_retry)
            distinct.setdefault(key, failure)
    return list(distinct.values())


def _apply_baseline(results: Results) -> None:
    by_model: defaultdict[str | None, list[Expectation]] = defaultdict(list)
    for expectation in results.baseline:
        by_model[expectation.model].append(expectation)
    unexpected = []
    for failure in results.failures:
        if failure.test and _is_expected(failure, by_model[failure.details.get("model")]):
            results.expected_failures.add(failure.test)
        else:
            unexpected.append(failure)
    results.failures = unexpected


def _is_expected(failure: Failure, expectations: list[Expectation]) -> bool:
    """Where a setting is unknown, every entry that might apply has to expect the failure."""
    applicable = [
        expectation.fails
        for expectation in expectations
        if "scenario" in failure.details
        and all(failure.details.get(k, v) == v for k, v in expectation.settings.items())
    ]
    return bool(applicable) and all(applicable)
