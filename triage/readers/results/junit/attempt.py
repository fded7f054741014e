"""Interprets one `<testcase>` element: whether the test passed and, if not, with which errors."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, cast

import junitparser
from junitparser.junitparser import Result
from junitparser.xunit2 import InterimResult, TestCase

from triage.core.failure import Failure
from triage.readers.error_text import parse_error_text
from triage.readers.kernel_faults import find_kernel_fault, may_follow_kernel_fault
from triage.readers.results.junit.elements import OUTPUT_TAGS, JunitCase, LocatedElement

AttemptOutcome = Literal["passed", "failed", "flaky", "skipped", "expected failure", "unknown"]

_MAX_FAILURES_PER_TEST = 20
# If more unindented lines than this follow an error in a test's output, the test went on after it.
_MAX_LINES_AFTER_ERROR = 3
_FAILED_STATUSES = ("fail", "failed", "failure", "error")
_NOT_RUN_STATUSES = ("notrun", "disabled", "skipped", "ignored", "pending", "untested")
# CTest counts these tests as failed, but writes them as skipped.
_COULD_NOT_START = re.compile(
    "Unable to find executable|Required Files Missing|Fixture dependency failed"
)
_SUBTEST_COUNT = re.compile(r"contains \d+ failed subtests?")
_JVM_FRAME = re.compile(r"\tat [\w.$/<> ]{1,300}\(\w+\.(?:java|kt|groovy|scala):")
_WORKER_CRASH = re.compile(r"worker '?\w+'? crashed while running .*")
_GENERIC_MESSAGE = re.compile(
    r"(?:(?:test )?fail(?:ed|ure)|(?:build )?error|exited with error code \d+)?", re.I
)
# A line above the error: the location from gtest or Rust, or a heading from Jest.
_PREAMBLE = re.compile(
    r"\s*+(?:(?:thread .{1,300} panicked at )?(?P<location>\S{1,300}\.\w+:\d+)"
    r"(?::\d+)?(?:: Failure|:)?|● Test suite failed to run)\n\s*+(?=\S)"
)
_REINDENTED_SOURCE = re.compile(r"^ ++> ", re.M)
_REINDENTED_ERROR = re.compile(r"^ ++E ++", re.M)
_ERROR_LINE = re.compile(
    r"(?:Error|Exception|\berror|\bfatal):|: Failure$|\bAssertion | panicked at "
)


@dataclass(slots=True)
class CaseAttempt:
    outcome: AttemptOutcome
    failures: list[Failure] = field(default_factory=list)
    is_unexplained: bool = False
    """It failed without an error message or any output."""
    is_jvm_junit: bool = False
    """Its stack trace is from the JVM, and not from TestNG."""


class _Rerun(InterimResult):
    """A failed attempt before a retry, in a spelling that junitparser does not know."""

    _tag = "rerun"  # type: ignore[assignment]


def read_attempt(case: JunitCase) -> CaseAttempt:
    status = case.element.get("status", "").lower()
    skips = []
    # Most cases passed and hold at most their output. Not wrapping those saves time.
    if status in _FAILED_STATUSES or any(child.tag not in OUTPUT_TAGS for child in case.element):
        test = TestCase.fromelem(case.element)  # type: ignore[no-untyped-call]
        results = test.result
        skips = [result for result in results if isinstance(result, junitparser.Skipped)]
        errors = [r for r in results if isinstance(r, junitparser.Failure | junitparser.Error)]
        # nextest can be set to fail a test because it passed only on a retry.
        passed_in_the_end = all(error.type == "flaky failure" for error in errors)
        may_be_flaky = passed_in_the_end and case.is_complete and not skips
        if may_be_flaky and (retried := _retried_errors(case, test)):
            return _failed_attempt("flaky", case, test, retried)
        if errors:
            return _failed_attempt("failed", case, test, errors)
        if status == "notrun" and any(_COULD_NOT_START.match(skip.message or "") for skip in skips):
            return _failed_attempt("failed", case, test, skips)
        if status in _FAILED_STATUSES:
            return _failed_attempt("failed", case, test, [junitparser.Failure()])
    if any("xfail" in (skip.type or "").lower() for skip in skips):
        return CaseAttempt("expected failure")
    if skips or status in _NOT_RUN_STATUSES:
        return CaseAttempt("skipped")
    return CaseAttempt("passed" if case.is_complete else "unknown")


def _retried_errors(case: JunitCase, test: TestCase) -> list[Result]:
    """Return the errors of the attempts before a test passed, in the order of the file."""
    reruns = test.iterchildren(_Rerun)  # type: ignore[no-untyped-call]
    errors = (*test.flaky_failures(), *test.flaky_errors(), *reruns)
    by_element: dict[object, Result] = {_element(error): error for error in errors}
    return [by_element[child] for child in case.element if child in by_element]


def _failed_attempt(
    outcome: AttemptOutcome, case: JunitCase, test: TestCase, errors: Sequence[Result]
) -> CaseAttempt:
    errors = [e for e in errors if not _SUBTEST_COUNT.fullmatch(e.message or "")] or errors
    first = errors[0]
    stack = _text(first)
    is_jvm_junit = bool(_JVM_FRAME.search(stack)) and "org.testng." not in stack
    if explained := [error for error in errors if _has_reason(error)]:
        failures = distinct_failures(_from_element(e, _element(e).line) for e in explained)
        failures = [_after_kernel_fault(failure, test) for failure in failures]
        return CaseAttempt(outcome, failures, is_jvm_junit=is_jvm_junit)
    # Output also holds errors that the test caught, so it is used only when there is nothing else.
    output = _output(test) or (_output(first) if isinstance(first, InterimResult) else "")
    failure = failure_from_output(output) if output else _from_element(first, case.element.line)
    failures = [replace(_after_kernel_fault(failure, test), line_number=case.element.line)]
    return CaseAttempt(outcome, failures, not output, is_jvm_junit)


def _after_kernel_fault(failure: Failure, test: TestCase) -> Failure:
    """Give a GPU error to the kernel's fault that the test printed, if there is one."""
    fault = find_kernel_fault(_output(test)) if may_follow_kernel_fault(failure) else None
    return fault.blame_for(failure) if fault else failure


def distinct_failures(failures: Iterable[Failure]) -> list[Failure]:
    """Return the first failure of each kind, so that an infra error cannot hide a real one."""
    distinct: dict[object, Failure] = {}
    for failure in failures:
        distinct.setdefault(_error_key(failure), failure)
        if len(distinct) == _MAX_FAILURES_PER_TEST:
            break
    return list(distinct.values())


def _error_key(failure: Failure) -> object:
    if "Assertion" in (failure.error_type or ""):
        return failure.error_type
    # The type is not enough: a RuntimeError may be a lack of memory or a wrong shape.
    words = re.findall(r"\b[A-Za-z]{2,}\b", (failure.message or failure.line)[:300])
    return failure.error_type, *words[:5]


def _element(error: Result) -> LocatedElement:
    # junitparser has no public way to get at the element that it wraps.
    return cast("LocatedElement", error._elem)


def _text(error: Result) -> str:
    stack_trace = error.stack_trace if isinstance(error, InterimResult) else None
    return f"{error.text or ''}\n{stack_trace or ''}".rstrip()


def _output(element: TestCase | InterimResult) -> str:
    streams = (element.system_out or "", element.system_err or "")
    return "\n".join(stream.strip("\n") for stream in streams if stream.strip())


def _has_reason(error: Result) -> bool:
    texts = (_text(error), error.message or "")
    return not all(_GENERIC_MESSAGE.fullmatch(text.strip()) for text in texts)


def _from_element(error: Result, first_line: int) -> Failure:
    text, message, error_type = _text(error), (error.message or "").strip(), error.type or ""
    if crash := _WORKER_CRASH.match(text):
        # pytest-xdist's message for this says "failed on setup", which is misleading.
        failure = Failure(line=crash[0], kind="crash", errors=(crash[0],), excerpt=crash[0])
    elif text or message:
        failure = _from_text(text, message, error_type)
    else:
        failure = Failure(line=error_type.strip(), kind="test")
    offset = text.count("\n", 0, max(text.find(failure.line), 0))
    return replace(failure, line_number=first_line + offset)


def failure_from_output(output: str) -> Failure:
    """Return a failure for the last error that a test printed, or else for its last line."""
    lines = [line for line in output.split("\n") if line.strip()]
    error_indexes = (n for n in reversed(range(len(lines))) if _ERROR_LINE.search(lines[n]))
    last = next(error_indexes, len(lines) - 1)
    failure = _from_text(output)
    if not (failure.frames and lines[last].strip() in failure.errors):
        continues_on_next_line = lines[last].endswith((": Failure", ":"))
        end = last + 2 if continues_on_next_line else last + 1
        failure = _from_text("\n".join(lines[last:end]))
    if sum(not line[0].isspace() for line in lines[last + 1 :]) > _MAX_LINES_AFTER_ERROR:
        # The test may have caught that error. Show it, but let rules see only the last line.
        return replace(failure, errors=parse_error_text(lines[-1]).errors)
    return failure


def _from_text(text: str, message: str = "", error_type: str = "") -> Failure:
    if "\nE  " not in text and _REINDENTED_SOURCE.search(text):
        # An XML formatter has indented pytest's `E` lines, which mark the error among the source.
        text = _REINDENTED_ERROR.sub("E   ", text)
    if preamble := _PREAMBLE.match(text):
        failure = parse_error_text(text[preamble.end() :])
        if location := preamble["location"]:
            failure = replace(failure, details={**failure.details, "location": location})
    else:
        # Converters of Xcode's results fill the message with just the type and the test's name.
        repeats_type = error_type and message.startswith(error_type)
        is_useless = repeats_type or _GENERIC_MESSAGE.fullmatch(message)
        failure = parse_error_text(text, "" if is_useless and text.strip() else message)
    return failure if failure.kind in ("crash", "test") else replace(failure, kind="test")
