"""The failed tests of a step, with the retries and crashes that belong to them."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from triage.core.failure import Failure
from triage.readers.log.matches import LogMatch, Role
from triage.readers.log.retries import got_over_by_retry
from triage.readers.wording import REFERS_BACK, SERVER_GONE, asks_for_a_cause, is_wrapper
from triage.reason.causes import Recogniser, deciding, likeliest_cause

Explainer = Callable[[bytes, int], Failure | None]
"""Finds the error in what a test printed."""

_MAX_CAUSES = 20
_ERROR_FIELDS = (
    "line",
    "line_number",
    "error_type",
    "message",
    "errors",
    "error_numbers",
    "frames",
    "excerpt",
)


def failed_tests(
    findings: list[LogMatch], succeeded: bool, explain: Explainer, is_known: Recogniser
) -> list[Failure]:
    tests = [finding for finding in findings if finding.role is Role.TEST]
    if not tests:
        return []
    if succeeded and got_over_by_retry(findings):
        for test in tests:
            test.failure.passed_on_retry = True
    _attach_crashes(findings, tests)
    asking = [test for test in tests if asks_for_a_cause(test.failure.line)]
    for test, printed in _with_printed_errors(findings, asking):
        cause = explain(*test.output) if test.output else None
        cause = cause or likeliest_cause([each.failure for each in deciding(printed)], is_known)
        if cause is not None:
            _take_error(test.failure, cause)
            test.failure.kind = "crash" if cause.kind == "crash" else test.failure.kind
    return [test.failure for test in tests]


def _with_printed_errors(
    findings: list[LogMatch], tests: list[LogMatch]
) -> Iterator[tuple[LogMatch, list[LogMatch]]]:
    """Each test that only says that another process failed, with the errors printed as it ran."""
    during: dict[str | None, list[LogMatch]] = defaultdict(list)
    unclaimed: dict[int, list[LogMatch]] = defaultdict(list)
    run_ends = [f.first for f in findings if f.role in (Role.TESTS_FAILED, Role.TESTS_PASSED)]
    for finding in findings if tests else ():
        is_error = finding.role in (Role.EXCEPTION, Role.CRASH) and not finding.handled
        if is_error and not is_wrapper(finding.failure.line):
            if finding.during:
                during[finding.during].append(finding)
            else:
                unclaimed[bisect_left(run_ends, finding.first)].append(finding)
    # Where the log does not say which test printed what, "see above" must have one meaning.
    askers = Counter(bisect_left(run_ends, test.first) for test in tests)
    for run, errors in unclaimed.items():
        if askers[run] > 1 and len({each.failure.error_type for each in errors}) > 1:
            errors.clear()
    for test in tests:
        above = unclaimed[bisect_left(run_ends, test.first)]
        line = test.failure.line
        points_up = REFERS_BACK.found_in(line) or SERVER_GONE.found_in(line)
        is_meant = points_up and above and above[0].first < test.first
        yield test, during.get(test.failure.test) or (above[-_MAX_CAUSES:] if is_meant else [])


def _attach_crashes(findings: list[LogMatch], tests: list[LogMatch]) -> None:
    """A dump and the test whose process died are one failure.

    Workers print in any order, so a test gets a signal or a stack only where all dumps agree.
    """
    dumps = [finding for finding in findings if finding.role is Role.CRASH]
    crashed = [test.failure for test in tests if test.failure.kind == "crash"]
    if not (dumps and crashed):
        return
    for dump in dumps:
        dump.settled = dump.settled or dump.first < tests[-1].last
    first = dumps[0].failure
    if any(dump.failure.error_type != first.error_type for dump in dumps):
        return
    same_stack = all(dump.failure.frames[-3:] == first.frames[-3:] for dump in dumps)
    for failure in crashed:
        failure.details = first.details | failure.details
        if same_stack and not failure.frames:
            _take_error(failure, first)


def _take_error(failure: Failure, cause: Failure) -> None:
    for name in _ERROR_FIELDS:
        setattr(failure, name, getattr(cause, name))
    failure.details = cause.details | failure.details
