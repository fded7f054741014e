"""Decides each test's result from all the `<testcase>` elements that have its name."""

import re
from dataclasses import dataclass, field, replace

from triage.core.document import Document
from triage.core.failure import Failure, InputError
from triage.readers.results.junit import attempt
from triage.readers.results.junit.attempt import AttemptOutcome, CaseAttempt
from triage.readers.results.junit.elements import CaseReader, JunitCase, JunitSuite
from triage.readers.results.model import Results

MAX_CASES = 500_000
MAX_FAILED_CASES = 100_000

# A method's name, as opposed to a display name such as "[1] true", which many methods can share.
_JVM_METHOD = re.compile(r"[\w$]+|[^\[(]+\(\)")
_PYTEST_MODULE = re.compile(r"test_\w*|\w*_test")
# Jest gives this as the class name when a test file cannot be loaded.
_JEST_LOAD_ERROR = "Test suite failed to run"


@dataclass(slots=True)
class _NamedCases:
    """The cases of one suite that share a name: retries of one test, or different tests."""

    name: str | None
    suite: JunitSuite
    line: int
    outcomes: list[AttemptOutcome] = field(default_factory=list)
    failed: CaseAttempt | None = None
    """The first failed attempt, with the failures of later attempts added to it."""
    repeats_are_retries: bool = False


def read_outcomes(document: Document) -> Results:
    reader = CaseReader(document)
    tests = _group_by_name(reader)
    go_parents = _parents_of_failed_go_subtests(tests)
    # A damaged file may have lost a later failure, so a repeated name in it proves no retry.
    is_intact = reader.damage is None
    results = Results()
    for test in tests:
        if test.failed:
            is_parent = (test.suite, test.name) in go_parents
            results.failures += _failures(test, test.failed, document, is_intact, is_parent)
        elif test.name and "expected failure" in test.outcomes:
            results.expected_failures.add(test.name)
        elif test.name and set(test.outcomes) == {"passed"}:
            results.passed.add(test.name)
            if is_intact and _was_rerun_by_pytest(test):
                line = f"{test.name} failed, then passed when pytest ran it again"
                flake = Failure(line, "test", test.name, passed_on_retry=True)
                results.failures += [replace(flake, document=document.name, line_number=test.line)]
    if reader.damage and not (results.failures or any(test.name for test in tests)):
        raise InputError(f"{reader.damage}, and no test result could be saved from it")
    if reader.damage:
        results.mark_incomplete(document, f"{reader.damage}; some of its results may be missing")
    elif reader.declares_failures and not results.failures:
        results.mark_incomplete(document, "its header counts failures, but it lists none")
    return results


def _group_by_name(reader: CaseReader) -> list[_NamedCases]:
    tests: dict[tuple[JunitSuite, str | None], _NamedCases] = {}
    failed_cases = 0
    for count, case in enumerate(reader.cases(), 1):
        name, run = _test_name(case), attempt.read_attempt(case)
        new_test = _NamedCases(name, case.suite, case.element.line)
        test = tests.setdefault((case.suite, name), new_test)
        test.outcomes.append(run.outcome)
        if run.failures:
            failed_cases += 1
            test.repeats_are_retries = _repeats_are_retries(case, run.is_jvm_junit)
            if first := test.failed:
                first.failures = attempt.distinct_failures(first.failures + run.failures)
            else:
                test.failed = run
        if count > MAX_CASES or failed_cases > MAX_FAILED_CASES:
            limit = f"{MAX_CASES:,} test cases or {MAX_FAILED_CASES:,} failed ones"
            reader.damage = f"past the limit of {limit}"
            break
    return list(tests.values())


def _repeats_are_retries(case: JunitCase, is_jvm_junit: bool) -> bool:
    """Return whether the name is sure to mean one test. In Jest, RSpec and TestNG it is not."""
    method = case.element.get("name", "")
    if case.suite.is_go:
        return method.startswith(("Test", "Example", "Fuzz"))
    # Surefire has its own elements for retries, so a name that it repeats is not a retry.
    is_surefire = any("surefire" in value for value in case.suite.attributes.values())
    return is_jvm_junit and not is_surefire and bool(_JVM_METHOD.fullmatch(method))


def _failures(
    test: _NamedCases, failed: CaseAttempt, document: Document, is_intact: bool, is_parent: bool
) -> list[Failure]:
    failures = failed.failures
    # Bazel writes a suite for each test, with the test's log as the suite's output.
    if failed.is_unexplained and test.suite.cases == 1 and test.suite.output.strip():
        failures = [replace(attempt.failure_from_output(test.suite.output), line_number=test.line)]
    return [
        replace(
            failure,
            test=test.name,
            line=failure.line or f"{test.name or 'A test suite'} failed",
            document=document.name,
            passed_on_retry=_passed_on_retry(test, is_intact),
            # A Go parent test with an error of its own is classified by that error instead.
            has_subtests=is_parent and failed.is_unexplained,
        )
        for failure in failures
    ]


def _passed_on_retry(test: _NamedCases, is_intact: bool) -> bool:
    if "failed" not in test.outcomes:  # The runner itself marked its failed attempts as flaky.
        return True
    if not (is_intact and test.repeats_are_retries and "passed" in test.outcomes):
        return False
    return set(test.outcomes[test.outcomes.index("passed") :]) == {"passed"}


def _was_rerun_by_pytest(test: _NamedCases) -> bool:
    """Return whether a test that is listed as passed several times was really rerun.

    pytest-rerunfailures writes a failed attempt as an empty `<testcase>`, and leaves it out of the
    suite's `tests` count. A test that simply ran twice, as under `--dist each`, is counted twice.
    """
    if not test.suite.is_pytest or len(test.outcomes) == 1:
        return False
    counted = test.suite.attributes.get("tests", "")
    return bool(re.fullmatch("[0-9]{1,9}", counted)) and int(counted) < test.suite.cases


def _parents_of_failed_go_subtests(tests: list[_NamedCases]) -> set[tuple[JunitSuite, str]]:
    """Return `TestA` and `TestA/b` for a failed `TestA/b/c`, each with its suite."""
    return {
        (test.suite, test.name[: slash.start()])
        for test in tests
        if test.name and test.failed and test.suite.is_go
        for slash in re.finditer("/", test.name[:1000])
    }


def _test_name(case: JunitCase) -> str | None:
    """Return the name that the runner's log has for the test, so that the two can be matched."""
    name = case.element.get("name", "").strip()
    classname = case.element.get("classname", "").strip()
    if not name:
        # Surefire writes an error in a class's set-up this way.
        return classname or None
    if case.suite.is_pytest and (node_id := _pytest_node_id(case, classname, name)):
        return node_id
    if classname in ("", name, _JEST_LOAD_ERROR) or name.startswith(f"{classname}."):
        return name
    return f"{classname}.{name}"


def _pytest_node_id(case: JunitCase, classname: str, name: str) -> str | None:
    """Rebuild the node ID `a/b.py::C::t`, which pytest writes as classname `a.b.C` and name `t`."""
    if not classname:
        is_module = any(child.get("message", "").startswith("collection") for child in case.element)
        return f"{name.replace('.', '/')}.py" if is_module else None
    if (classname, name) == ("pytest", "internal"):
        return None
    # For an inherited test, `file` is where the method is defined and not where it was collected.
    file = case.element.get("file", "").replace("\\", "/")
    module = file.removesuffix(".py").replace("/", ".")
    if file and f"{classname}.".startswith(f"{module}."):
        return "::".join(filter(None, (file, *classname[len(module) :].split("."), name)))
    # Otherwise take the capitalised parts at the end for classes, and the rest for the module.
    parts = classname.split(".")
    end = len(parts)
    while end and parts[end - 1].lstrip("_")[:1].isupper():
        if _PYTEST_MODULE.fullmatch(parts[end - 1]):
            break
        end -= 1
    if not end or not all(parts) or not parts[end - 1].replace("-", "_").isidentifier():
        return None
    return "::".join(("/".join(parts[:end]) + ".py", *parts[end:], name))
