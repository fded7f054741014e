"""Reads a job's result files, such as JUnit XML, and merges them into one `Results`.

To support another format, write a module with `recognises` and `read`, and add it to FORMATS.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from triage.core.document import Document
from triage.core.failure import Failure, InputError
from triage.readers.results import e2eshark, inductor, junit, torchlib
from triage.readers.results.model import ExpectedStatus, Results


@dataclass(frozen=True, slots=True)
class ResultFormat:
    recognises: Callable[[str, bytes], bool]
    """Takes a file's name and first bytes."""
    read: Callable[[Document], Results]
    holds_tests: bool = True
    """Whether such a file says which tests failed, so that an unreadable one may hide a failure."""


FORMATS: tuple[ResultFormat, ...] = (
    ResultFormat(junit.recognises, junit.read),
    ResultFormat(torchlib.recognises, torchlib.read, holds_tests=False),
    ResultFormat(e2eshark.recognises, e2eshark.read),
    ResultFormat(inductor.recognises, inductor.read),
)
_HEAD_BYTES = 32_768


def format_of(document: Document) -> ResultFormat | None:
    """Return the format that a file's first bytes show, or None for a log or any other file."""
    head = document.head(_HEAD_BYTES)
    name = document.name.removesuffix(".gz")
    return next((each for each in FORMATS if each.recognises(name, head)), None)


def read_results(documents: list[Document]) -> Results:
    """Read the artifacts of one job.

    An unreadable file raises InputError if it is the only one, and otherwise gives a warning.
    """
    merged = Results()
    for document in documents:
        results = _read_file(document, is_only_file=len(documents) == 1)
        merged.failures += results.failures
        merged.passed |= results.passed
        merged.reports += results.reports
        merged.expected_failures |= results.expected_failures
        merged.warnings += results.warnings
        merged.unreadable += results.unreadable
        merged.baseline += results.baseline
    merged.failures = _without_duplicates(merged.failures)
    _apply_baseline(merged)
    # A test that failed in one file and passed in another ran in two configurations: no retry.
    failed = {f.test for f in merged.failures if f.test and not f.passed_on_retry}
    merged.failures = [f for f in merged.failures if not (f.passed_on_retry and f.test in failed)]
    merged.passed -= failed
    merged.expected_failures -= failed
    return merged


def _read_file(document: Document, is_only_file: bool) -> Results:
    file_format = None
    try:
        file_format = format_of(document)
        return file_format.read(document) if file_format else Results()
    except InputError as error:
        if is_only_file:
            raise
        may_hide_failures = file_format is None or file_format.holds_tests
        unreadable = [document.name] if may_hide_failures else []
        return Results(warnings=[f"{document.name}: {error}"], unreadable=unreadable)


def _without_duplicates(failures: list[Failure]) -> list[Failure]:
    """Drop the rows that a summary file repeats from other files."""
    # A summary may name a test `model` where the original file has `model[settings]`.
    named_with_settings = {
        (f.details["model"], f.line) for f in failures if f.details.get("model", f.test) != f.test
    }
    distinct: dict[object, Failure] = {}
    for failure in failures:
        if (failure.test, failure.line) not in named_with_settings:
            key = (failure.test, failure.line, failure.errors, failure.passed_on_retry)
            distinct.setdefault(key, failure)
    return list(distinct.values())


def _apply_baseline(results: Results) -> None:
    """Move the failures that the baseline expects to `expected_failures`."""
    by_model: defaultdict[str | None, list[ExpectedStatus]] = defaultdict(list)
    for entry in results.baseline:
        by_model[entry.model].append(entry)
    unexpected = []
    for failure in results.failures:
        if failure.test and _is_expected(failure, by_model[failure.details.get("model")]):
            results.expected_failures.add(failure.test)
        else:
            unexpected.append(failure)
    results.failures = unexpected


def _is_expected(failure: Failure, entries: list[ExpectedStatus]) -> bool:
    """Return whether every entry that may apply expects a failure. Unknown settings match any."""
    if "scenario" not in failure.details:  # Only inductor's rows have baselines.
        return False
    applicable = [
        entry.fails
        for entry in entries
        if all(failure.details.get(k, v) == v for k, v in entry.settings.items())
    ]
    return bool(applicable) and all(applicable)
