"""What one `<testcase>` element says happened."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal
from xml.etree.ElementTree import Element

from junitparser import Error, Skipped
from junitparser import Failure as FailureElement
from junitparser.xunit2 import TestCase

from triage.core.failure import Failure
from triage.readers.results.junit.elements import Case, Placed
from triage.readers.results.junit.reason import from_element, from_output, gives_reason, text_of

Outcome = Literal["passed", "failed", "flaky", "skipped", "expected failure", "unknown"]

MAX_CAUSES_OF_A_TEST = 20
_EARLIER_FAILURES = ("flakyFailure", "flakyError", "rerun")
_FAILED_STATUSES = ("fail", "failed", "failure", "error")
_NOT_RUN_STATUSES = ("notrun", "disabled", "skipped", "ignored", "pending", "untested")
# CTest fails these tests, yet writes them as skipped.
_COULD_NOT_START = re.compile(
    "Unable to find executable|Required Files Missing|Fixture dependency failed"
)
_SUBTEST_COUNT = re.compile(r"contains \d+ failed subtests?")
_JVM_FRAME = re.compile(r"\tat [\w.$/<> ]{1,300}\(\w+\.(?:java|kt|groovy|scala):")


@dataclass(slots=True)
class Attempt:
    outcome: Outcome
    failures: list[Failure] = field(default_factory=list)
    unexplained: bool = False
    """It failed without a word of why."""
    by_junit_on_jvm: bool = False


def attempt_of(case: Case) -> Attempt:
    element = case.element
    results = TestCase.fromelem(element).result if len(element) else []  # type: ignore[no-untyped-call]
    skips = [result for result in results if isinstance(result, Skipped)]
    final = [result for result in results if isinstance(result, FailureElement | Error)]
    earlier = [child for child in element if child.tag in _EARLIER_FAILURES]
    status = element.get("status", "").lower()

    # nextest can be set to fail a test for the very reason that it passed on a retry.
    passed_at_last = all(result.type == "flaky failure" for result in final)
    if earlier and passed_at_last and case.whole and not skips:
        return _failed("flaky", element, earlier)
    if final:
        return _failed("failed", element, [e for e in element if e.tag in ("failure", "error")])
    if status == "notrun" and any(_COULD_NOT_START.match(skip.message or "") for skip in skips):
        return _failed("failed", element, element.findall("skipped"))
    if status in _FAILED_STATUSES:
        return _failed("failed", element, [Element("failure")])
    if any("xfail" in (skip.type or "").lower() for skip in skips):
        return Attempt("expected failure")
    if skips or status in _NOT_RUN_STATUSES:
        return Attempt("skipped")
    return Attempt("passed" if case.whole else "unknown")


def _failed(outcome: Outcome, case: Placed, children: list[Element]) -> Attempt:
    causes = [c for c in children if not _SUBTEST_COUNT.fullmatch(c.get("message", ""))] or children
    explained = [child for child in causes if gives_reason(child)]
    output = _output(case) or _output(causes[0])
    if explained:
        failures = one_per_cause(map(from_element, explained))
    else:
        # Output also holds errors that were caught, so it counts only for want of anything else.
        failure = from_output(output) if output else from_element(causes[0])
        failures = [replace(failure, line_number=case.line)]
    stack = text_of(causes[0])
    on_jvm = bool(_JVM_FRAME.search(stack)) and "org.testng." not in stack
    return Attempt(outcome, failures, not explained and not output, on_jvm)


def _output(element: Element) -> str:
    streams = (element.findtext(name, "").strip("\n") for name in ("system-out", "system-err"))
    return "\n".join(stream for stream in streams if stream.strip())


def one_per_cause(failures: Iterable[Failure]) -> list[Failure]:
    """The first of each kind of error, so that one that is excused cannot hide another."""
    causes: dict[object, Failure] = {}
    for failure in failures:
        causes.setdefault(_cause(failure), failure)
        if len(causes) == MAX_CAUSES_OF_A_TEST:
            break
    return list(causes.values())


def _cause(failure: Failure) -> object:
    if "Assertion" in (failure.error_type or ""):
        return failure.error_type
    # The type is not enough: a RuntimeError may be a lack of memory or a wrong shape.
    words = re.findall(r"\b[A-Za-z]{2,}\b", (failure.message or failure.line)[:300])
    return failure.error_type, *words[:5]
