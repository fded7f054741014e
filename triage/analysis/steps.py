"""Turn the matches in one step into its failures: failed tests, and errors outside tests."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from triage.core.failure import Failure
from triage.readers.log.formats.retries import all_retries_passed
from triage.readers.log.formats.seeds import seeds_in
from triage.readers.log.matches import TEST_SUMMARIES, LogMatch, MatchRole
from triage.readers.log.steps import LogStep
from triage.readers.wording import REFERS_BACK, SERVER_GONE, blames_another_process, is_wrapper
from triage.reason.causes import add_causes
from triage.reason.guards import after_kernel_fault
from triage.reason.infra_rules import InfraRules
from triage.reason.step_errors import (
    errors_in_output,
    failures_outside_tests,
    fatal_errors_and_bugs,
    likeliest_cause,
)

_MAX_CAUSES = 20


def failures_in_step(step: LogStep, rules: InfraRules) -> list[Failure]:
    """Return the step's failures. A successful step can only have retried or ignored tests."""
    may_have_failed = step.failed or step.unfinished
    step.scan.finish(tests_only=not may_have_failed)
    if not (may_have_failed or step.scan.matches):
        return []
    add_causes(step.scan, rules)
    failures = _failed_tests(step, rules)
    if may_have_failed:
        others = failures_outside_tests(step, failures, rules)
        # A build that fails after the tests have run is what ended the step.
        last_test = max((each.line_number or 0 for each in failures), default=0)
        builds = [each for each in others if each.kind == "build"]
        ends_in_build = any((each.line_number or 0) > last_test for each in builds)
        failures = others + failures if ends_in_build else failures + others
    elif not any(match.role is MatchRole.TESTS_FAILED for match in step.scan.matches):
        failures = [failure for failure in failures if failure.passed_on_retry]
    distinct: dict[tuple[object, ...], Failure] = {}
    for failure in after_kernel_fault(failures, step.scan):
        key = (failure.test, failure.line, failure.errors, failure.passed_on_retry)
        distinct.setdefault(key, failure)
    return [replace(failure, step=step.title) for failure in distinct.values()]


def _failed_tests(step: LogStep, rules: InfraRules) -> list[Failure]:
    """Return the failed tests, each with the crash or the other process's error that caused it."""
    matches = step.scan.matches
    tests = [match for match in matches if match.role is MatchRole.TEST]
    if not tests:
        return []
    step.scan.add_seeds(seeds_in(f"{step.variables}\n{step.script}"))
    if not step.failed and all_retries_passed(matches):
        for test in tests:
            test.mark_passed_on_retry()
    _attach_crashes(matches, tests)
    unexplained = [test for test in tests if blames_another_process(test.failure)]
    for test, printed in _with_printed_errors(matches, unexplained):
        errors = errors_in_output(*test.output, rules) if test.output else []
        errors = errors or [match.failure for match in fatal_errors_and_bugs(printed)]
        if cause := likeliest_cause(errors, rules):
            test.failure = _with_error_of(test.failure, cause)
    return [test.failure for test in tests]


def _with_printed_errors(
    matches: list[LogMatch], tests: list[LogMatch]
) -> Iterator[tuple[LogMatch, list[LogMatch]]]:
    """Yield each test with the exceptions and crashes that other processes printed as it ran."""
    if not tests:
        return
    summary_lines = [m.first_line for m in matches if m.role in TEST_SUMMARIES]

    def session_of(match: LogMatch) -> int:
        return bisect_left(summary_lines, match.first_line)

    by_test: dict[str | None, list[LogMatch]] = defaultdict(list)
    by_session: dict[int, list[LogMatch]] = defaultdict(list)  # Errors of no known test.
    for match in matches:
        is_error = match.role in (MatchRole.EXCEPTION, MatchRole.CRASH) and not match.handled
        if is_error and not is_wrapper(match.failure.line):
            if match.during_test:
                by_test[match.during_test].append(match)
            else:
                by_session[session_of(match)].append(match)
    # With several tests and several exception types, it is unknown which belongs to which.
    test_counts = Counter(map(session_of, tests))
    for session, errors in by_session.items():
        if test_counts[session] > 1 and len({each.failure.error_type for each in errors}) > 1:
            errors.clear()
    for test in tests:
        errors, line = by_session[session_of(test)], test.failure.line
        refers_back = REFERS_BACK.found_in(line) or SERVER_GONE.found_in(line)
        if not (refers_back and errors and errors[0].first_line < test.first_line):
            errors = []
        yield test, by_test.get(test.failure.test) or errors[-_MAX_CAUSES:]


def _attach_crashes(matches: list[LogMatch], tests: list[LogMatch]) -> None:
    """Give the tests whose process crashed the signal and the stack of the crash dump.

    Workers print in any order, so this is done only if all dumps agree.
    """
    dumps = [match for match in matches if match.role is MatchRole.CRASH]
    crashed = [test for test in tests if test.failure.kind == "crash"]
    if not (dumps and crashed):
        return
    for dump in dumps:
        dump.accounted_for = dump.accounted_for or dump.first_line < tests[-1].last_line
    first = dumps[0].failure
    if any(dump.failure.error_type != first.error_type for dump in dumps):
        return
    same_stack = all(dump.failure.frames[-3:] == first.frames[-3:] for dump in dumps)
    for test in crashed:
        if same_stack and not test.failure.frames:
            test.failure = _with_error_of(test.failure, first)
        else:
            test.failure = replace(test.failure, details={**first.details, **test.failure.details})


def _with_error_of(test: Failure, cause: Failure) -> Failure:
    """Return the failed test with its error replaced by that of `cause`."""
    return replace(
        cause,
        kind="crash" if cause.kind == "crash" else test.kind,
        test=test.test,
        passed_on_retry=test.passed_on_retry,
        has_subtests=test.has_subtests,
        details={**cause.details, **test.details},
    )
