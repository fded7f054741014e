"""Read what a failed assertion checked, in a form that its log and its JUnit file both give."""

import re
from dataclasses import dataclass

from triage.core.failure import Failure
from triage.fingerprint.frames import Call, assertion_calls, assertion_kind
from triage.fingerprint.mask import mask

_ASSERTION_TYPE = re.compile(r"Assert|ComparisonFailure|^Failed$")
# Tools that print no source line, but quote the expression: Rust, GoogleTest and Swift Testing.
_EXPRESSION = re.compile(
    r"(?:assertion failed|Value of|Expectation failed): (.+)|Expected: (\(.+\)), actual"
)
_SWIFT_VALUE = re.compile(r" → (?:\"[^\"]*\"|[^()])*")
_GTEST_EQUALITY = "Expected equality of these values:"
_JEST_MATCHER = re.compile(r"expect\([^)]*\)[\w.]*(?:\([^)]*\))?")
# Go's convention is to name the call first: `Len() = 2, want 3`.
_GO_LOCATION = re.compile(r"(\S+\.go):\d+: (?:([\w.]+)\()?")
# Node's `assert` prints the expression, the two values or their diff below a fixed first line.
_NODE_LEAD_IN = re.compile(r"ERR_ASSERTION|Expected values to be [\w -]+:$")
_NODE_EXPECTED = re.compile(r"(?: !== |^ *- +|ERR_ASSERTION\]: \S+ == )(.+)", re.MULTILINE)
# pytest abbreviates long sequences in its message, and prints this whatever its verbosity.
_FIRST_DIFFERENT_ITEM = re.compile(r"At index \d+ diff: .+")
_EXPECTED_VALUE = re.compile(
    r"\b(?:[Ee]xpected(?: *:| (?=-?\d+$))|want:? |right:|is not equal to ) *"
    r"(.+?)(?: but |,? got\b|,? actual\b|$)",
    re.MULTILINE,
)
_SMALL_NUMBER = re.compile(r"(?<![\w.:-])\d{1,3}(?![\w.:-])")
_LINES_WITH_VALUES = 4


@dataclass(frozen=True, slots=True)
class Assertion:
    """What tells one failed assertion from another of the same test."""

    error_type: str
    message: str
    kind: str
    """The framework's function that the test called, such as `assertTrue`, if the stack has it."""
    calls: list[Call]
    """Where it stands, innermost first. Only a file if the tool prints no stack."""
    values: str


def is_assertion(failure: Failure, error_type: str) -> bool:
    """Return whether a test's check failed. Go, Rust, GoogleTest and XCTest give that no type."""
    return (failure.kind == "test" and not error_type) or bool(_ASSERTION_TYPE.search(error_type))


def read_assertion(failure: Failure, error_type: str, message: str) -> Assertion | None:
    """Return the assertion that failed, or None if the failure is an error of another kind."""
    if matcher := _JEST_MATCHER.match(message):
        # Jest's log has no type and adds the values. Its JUnit file has the type `Error`.
        error_type, message = "", matcher[0]
    elif not is_assertion(failure, error_type):
        return None
    elif message.startswith("assert ") and not error_type:
        error_type = "AssertionError"  # pytest's summary leaves it out.
    below = failure.excerpt.rpartition(message)[2] if message and message in failure.excerpt else ""
    location, expression = failure.details.get("location", ""), ""
    if message.startswith(_GTEST_EQUALITY):
        message, below = _GTEST_EQUALITY, ""
        expression = _compared_by_gtest(failure.excerpt)
    elif quoted := _EXPRESSION.match(message):
        expression = _SWIFT_VALUE.sub("", quoted[1] or quoted[2])
    elif in_go := _GO_LOCATION.match(message):
        location, expression = in_go[1], in_go[2] or ""
    calls = assertion_calls(failure)
    if message.endswith("falsy value:"):
        expression = below.strip().partition("\n")[0]
        calls[:1] = [call._replace(statement=expression) for call in calls[:1]]
    if not calls and (location or expression):
        calls = [Call(re.split(r"[/\\]", location)[-1].partition(":")[0], expression)]
    values = "\n".join(f"{message}{below}".split("\n")[:_LINES_WITH_VALUES])
    if _NODE_LEAD_IN.search(message):
        expected = _NODE_EXPECTED.search(f"{message}{below}")
        values = f"expected: {expected[1]}" if expected else ""
    kind = assertion_kind(failure.frames)
    return Assertion(error_type, message, kind, calls, _values(values, failure.test or ""))


def _values(text: str, test: str) -> str:
    """Return the expected value, which the test's source sets, or pytest's first difference."""
    if text.startswith("assert "):
        item = _FIRST_DIFFERENT_ITEM.search(text)
        return mask(item[0]) if item else ""
    expected = _EXPECTED_VALUE.search(text)
    if not expected:
        return ""
    # Large numbers are times, ports and ids. A test with parameters expects another in each case.
    has_parameters = test.endswith(("]", ")")) and not test.endswith("()")
    numbers = [] if has_parameters else _SMALL_NUMBER.findall(expected[1])
    return " ".join(["expected", mask(expected[1]), *numbers])


def _compared_by_gtest(excerpt: str) -> str:
    """Return the two expressions of an `EXPECT_EQ`, without their values."""
    lines = map(str.strip, excerpt.partition(_GTEST_EQUALITY)[2].split("\n"))
    return " == ".join([each for each in lines if each and not each.startswith("Which is:")][:2])
