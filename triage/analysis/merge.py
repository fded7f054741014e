"""Read a job's log and artifacts, and merge the failures that several of them report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from triage.analysis import annotations as job_annotations
from triage.analysis.log import LogOutcome, read_log
from triage.core.document import JobFiles
from triage.core.failure import Conclusion, Failure, InputError, ParsedJob
from triage.core.names import NameIndex
from triage.core.safe_text import make_safe, safe_line
from triage.readers.log.scan import StepScan
from triage.readers.results import read_results
from triage.readers.results.model import Results
from triage.readers.wording import is_wrapper
from triage.reason.infra_rules import InfraRules


def read_job(
    source: str,
    files: JobFiles,
    excuses_line: Callable[[str], bool],
    conclusion: Conclusion | None = None,
    on_failed_step: Callable[[StepScan], None] | None = None,
) -> ParsedJob:
    """Parse all files of one job. Raise InputError if none of them can be read.

    `excuses_line` returns whether an infra rule matches a line of output. `on_failed_step` is
    called with each failed step of the log, before its output is freed.
    """
    rules = InfraRules(excuses_line)
    notes = [document for document in files.artifacts if job_annotations.recognises(document)]
    files = replace(files, artifacts=[each for each in files.artifacts if each not in notes])
    results = _read_artifacts(files)
    log = None
    try:
        log = read_log(files.log, rules, conclusion, on_failed_step) if files.log else None
    except InputError as error:
        if not (files.log and (results.failures or results.passed)):
            raise
        results.mark_incomplete(files.log, str(error))
    failures = _merge(log or LogOutcome(), results.failures)
    has_results = results.failures or results.passed or results.expected_failures
    if log is None and conclusion != "success" and not has_results:
        # With no log and no test results, the user is asking about the error reports themselves.
        first: dict[tuple[str | None, str | None], Failure] = {}
        for report in results.reports:
            first.setdefault((report.test, report.error_type), report)
        failures = list(first.values())
    elif results.reports:
        _add_report_details(failures, results.reports)
    green = log.green if log else conclusion == "success"
    if not green and notes:
        failures = job_annotations.with_stop_reason(failures, notes[0], rules)
    is_unexplained = not green and all(failure.passed_on_retry for failure in failures)
    if is_unexplained and (log or conclusion):
        failures.append(Failure("", "silent"))
    # An unreadable result file may hold a real failure, unless a failed log names the tests too.
    has_red_log = log is not None and not green
    if results.unreadable and all(
        failure.passed_on_retry or (not has_red_log and rules.excuses(failure))
        for failure in failures
    ):
        failures.append(Failure(f"Results may be missing from {results.unreadable[0]}", "silent"))
    name = files.name if log is None else log.job_name or files.name
    return ParsedJob(
        source,
        safe_line(name) if name else None,
        [make_safe(failure) for failure in failures],
        swallowed=green and any(not failure.passed_on_retry for failure in failures),
        passed_tests=results.passed,
        warnings=[safe_line(warning) for warning in files.warnings + results.warnings],
    )


def _read_artifacts(files: JobFiles) -> Results:
    """Read the result files. If there is a log to fall back on, an error is only a warning."""
    try:
        return read_results(files.artifacts)
    except InputError as error:
        if files.log is None:
            raise
        results = Results()
        results.mark_incomplete(files.artifacts[0], str(error))
        return results


def _positions_by_test(failures: list[Failure]) -> NameIndex[int]:
    return NameIndex((each.test, position) for position, each in enumerate(failures) if each.test)


def _merge(log: LogOutcome, results: list[Failure]) -> list[Failure]:
    """Merge the failures of result files into those of the log, which have line numbers."""
    # For a failed model, prefer its row in a status table, which also names the run's settings.
    models = {result.details["model"] for result in results if "model" in result.details}
    merged = [failure for failure in log.failures if failure.frames or failure.test not in models]
    if not results:
        return merged
    tests = _positions_by_test(merged)
    for result in _with_model_errors(results, log.model_errors):
        indexes = [n for n in tests.find(result.test) if _may_be_same(merged[n], result)]
        if not indexes:
            merged.append(result)
        for index in indexes:
            logged = merged[index]
            is_fuller = result.frames or (logged.lacks_whole_error and not result.lacks_whole_error)
            if is_fuller and not logged.frames and len(indexes) == 1:
                logged = _with_error_of(logged, result)
            merged[index] = replace(
                logged,
                details={**result.details, **logged.details},
                passed_on_retry=logged.passed_on_retry or (result.passed_on_retry and log.green),
            )
    if any(not result.passed_on_retry for result in results):
        # A step that only says "exit code 1" or "3 failed" is explained by the failed tests.
        return [failure for failure in merged if not _is_only_a_summary(failure)]
    # The result files name the retried tests that the log only counts.
    return [failure for failure in merged if failure.test or not failure.passed_on_retry]


def _is_only_a_summary(failure: Failure) -> bool:
    """Return whether it is a line of the log that names neither a test nor an error."""
    if failure.test or failure.document:
        return False
    return failure.kind in ("silent", "test") or is_wrapper(failure.line)


def _with_model_errors(rows: list[Failure], errors: list[Failure]) -> Iterator[Failure]:
    """Yield the results, giving each failed model the exception that it printed in the log.

    A model runs once for each setting, which the log does not name, so all runs must agree.
    """
    by_model: dict[tuple[str | None, str | None], list[Failure]] = defaultdict(list)
    for error in errors:
        by_model[error.details["model"], error.details["status"]].append(error)
    keys = [(row.details.get("model"), row.error_type) for row in rows]
    row_counts = Counter(keys)
    for key, row in zip(keys, rows, strict=True):
        runs = by_model.get(key, [])
        agreeing = (run.frames and run.errors == runs[0].errors for run in runs)
        is_explained = len(runs) >= row_counts[key] and all(agreeing)
        yield _with_error_of(row, runs[0]) if is_explained else row


def _may_be_same(logged: Failure, result: Failure) -> bool:
    """Return False if a test failed twice, so that one failure cannot excuse the other."""
    if logged.passed_on_retry and not result.passed_on_retry:
        return False
    return not (logged.frames and result.frames) or logged.error_type == result.error_type


def _with_error_of(failure: Failure, fuller: Failure) -> Failure:
    """Return the failure with the error, stack and position that another file gives for it."""
    return replace(
        fuller,
        kind=failure.kind,
        test=failure.test,
        error_numbers=(),
        step=failure.step,
        passed_on_retry=failure.passed_on_retry,
        has_subtests=failure.has_subtests,
        details=failure.details,
    )


def _add_report_details(failures: list[Failure], reports: list[Failure]) -> None:
    """Add the details in error reports, such as a command to reproduce, to their tests."""
    tests = _positions_by_test(failures)
    for report in reports:
        # A report's module varies with how the tests were started, so go by class and method.
        for index in tests.find(report.test, last_parts=2):
            failure = failures[index]
            if failure.kind == report.kind:
                failures[index] = replace(failure, details={**report.details, **failure.details})
