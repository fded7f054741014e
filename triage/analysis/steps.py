"""The failures of one step, from what the formats found in it and how the runner ended it."""

from __future__ import annotations

from functools import partial

from triage.analysis.failed_tests import failed_tests
from triage.core.failure import Failure
from triage.readers.log.matches import LogMatch, Role
from triage.readers.log.scan import Scan
from triage.readers.log.steps import Step
from triage.readers.wording import STOPPED, is_wrapper
from triage.reason.causes import Recogniser, likeliest_cause
from triage.reason.ending import Ending
from triage.reason.last_word import interruption, with_last_word
from triage.reason.tail import Tail

_JUST_BEFORE = 30


def failures_in_step(step: Step, is_known: Recogniser) -> list[Failure]:
    """For a step that succeeded, these are its retried tests and the failed ones it swallowed."""
    in_doubt = step.failed or step.unfinished
    scan = step.scan
    scan.finish(tests_only=not in_doubt)
    findings = scan.findings
    explain = partial(_error_in_output, is_known=is_known)
    failures = failed_tests(findings, not step.failed, explain, is_known)
    if in_doubt:
        others = _other_failures(step, failures, is_known)
        # A build that fails after the tests have run is what ended the step.
        last_test = max((each.line_number or 0 for each in failures), default=0)
        builds = [each for each in others if each.kind == "build"]
        ends_in_build = any((each.line_number or 0) > last_test for each in builds)
        failures = others + failures if ends_in_build else failures + others
    elif not any(finding.role is Role.TESTS_FAILED for finding in findings):
        failures = [failure for failure in failures if failure.passed_on_retry]
    distinct: dict[tuple[object, ...], Failure] = {}
    for failure in failures:
        failure.step = step.title
        key = (failure.test, failure.line, failure.errors, failure.passed_on_retry)
        distinct.setdefault(key, failure)
    return list(distinct.values())


def _other_failures(step: Step, tests: list[Failure], is_known: Recogniser) -> list[Failure]:
    scan = step.scan
    findings = scan.findings
    tail = Tail(scan.text, scan.last_number, findings, is_known)
    ending = Ending(findings, tail, is_known)
    stop = interruption(step, is_known)
    if any(not test.passed_on_retry for test in tests):
        return _beside_tests(findings, ending) + stop
    if stop:
        deaths = ending.last_deaths(scan.last_number - _JUST_BEFORE)
        deaths = [each for each in deaths if not any(map(STOPPED.found_in, each.errors))]
        if stop[0].kind == "other":
            # The machine went away, which explains other infra errors and nothing else.
            own = [each for each in deaths if not (ending.excuses(each) or is_wrapper(each.line))]
            return ending.diagnostics() + own + stop
        return ending.diagnostics() or deaths or stop
    if not step.failed and tests and not ending.last_deaths(0):
        return ending.diagnostics()
    failures = ending.failures(surely_failed=step.failed)
    return with_last_word(step, failures, is_known) if step.failed else failures


def _beside_tests(findings: list[LogMatch], ending: Ending) -> list[Failure]:
    """What went wrong outside the test runs, which failed tests must not hide."""
    reports = (Role.TEST, Role.TESTS_FAILED)
    last = max(finding.last for finding in findings if finding.role in reports)
    loose = [finding for finding in findings if not finding.settled]
    crashes = [f.failure for f in loose if f.role is Role.CRASH and f.first <= last]
    deaths = [] if ending.diagnostics(after=last) else ending.last_deaths(last)
    others = [each for each in crashes + ending.diagnostics() + deaths if each.kind != "test"]
    if any(f.failure.kind == "crash" for f in findings if f.role in (Role.TEST, Role.CRASH)):
        return others
    signals = [f.failure for f in loose if f.role is Role.SIGNAL]
    return others + [each for each in signals if not ending.excuses(each)][-1:]


def _error_in_output(output: bytes, first_number: int, is_known: Recogniser) -> Failure | None:
    scan = Scan(first_number)
    scan.feed(output)
    scan.finish(tests_only=False)
    tail = Tail(scan.text, scan.last_number, scan.findings, is_known)
    ending = Ending(scan.findings, tail, is_known)
    found = [each for each in ending.failures(surely_failed=False) if not is_wrapper(each.line)]
    return likeliest_cause(found, is_known)
