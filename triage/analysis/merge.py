"""Read all files of one job. One failure told by several of them is one failure."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

from triage.analysis import annotations as job_notes
from triage.analysis.log import LogOutcome, read_log
from triage.core.document import JobFiles
from triage.core.failure import Conclusion, Failure, InputError, ParsedJob
from triage.core.names import name_parts, same_test
from triage.core.safe_text import make_safe, safe_line
from triage.readers.results import read_results
from triage.readers.results.model import Results
from triage.readers.wording import is_wrapper
from triage.reason.causes import Recogniser, is_excused


def read_job(
    source: str, bundle: JobFiles, is_known: Recogniser, conclusion: Conclusion | None = None
) -> ParsedJob:
    """Raises InputError where nothing of the job can be read."""
    notes = [document for document in bundle.artifacts if job_notes.recognises(document)]
    bundle = replace(bundle, artifacts=[each for each in bundle.artifacts if each not in notes])
    results = _read_artifacts(bundle)
    log = None
    try:
        log = read_log(bundle.log, is_known, conclusion) if bundle.log else None
    except InputError as refusal:
        if not (bundle.log and (results.failures or results.passed)):
            raise
        results.note_gap(bundle.log, str(refusal))
    failures = _join(log or LogOutcome(), results.failures)
    has_results = results.failures or results.passed or results.expected_failures
    if log is None and conclusion != "success" and not has_results:
        # Whoever hands over a report and nothing else asks about that report.
        failures = _one_per_test(results.reports)
    else:
        _add_reports(failures, results.reports)
    green = log.green if log else conclusion == "success"
    if not green and notes:
        failures = job_notes.with_ending(failures, notes[0], is_known)
    if not green and all(failure.passed_on_retry for failure in failures):
        failures += _without_an_error(log, conclusion)
    # A red log names the failed tests too. Without one, what was not read may be a real failure.
    has_red_log = log is not None and not green
    if results.unreadable and all(
        failure.passed_on_retry or (not has_red_log and is_excused(failure, is_known))
        for failure in failures
    ):
        failures.append(Failure(f"Results may be missing from {results.unreadable[0]}", "silent"))
    name = bundle.name if log is None else log.job_name or bundle.name
    return ParsedJob(
        source,
        safe_line(name) if name else None,
        [make_safe(failure) for failure in failures],
        swallowed=green and any(not failure.passed_on_retry for failure in failures),
        passed_tests=results.passed,
        warnings=[safe_line(warning) for warning in bundle.warnings + results.warnings],
    )


def _read_artifacts(bundle: JobFiles) -> Results:
    try:
        return read_results(bundle.artifacts)
    except InputError as refusal:
        if bundle.log is None:
            raise
        results = Results()
        results.note_gap(bundle.artifacts[0], str(refusal))
        return results


def _without_an_error(log: LogOutcome | None, conclusion: Conclusion | None) -> list[Failure]:
    if log is None and conclusion is None:
        return []
    return [Failure("", "silent")]


class _ByTest:
    def __init__(self, failures: list[Failure]) -> None:
        self._by_function: dict[str, list[tuple[tuple[str, ...], Failure]]] = defaultdict(list)
        for failure in failures:
            if failure.test:
                parts = name_parts(failure.test)
                self._by_function[parts[-1]].append((parts, failure))

    def find(self, test: str | None, last_parts: int = 0) -> list[Failure]:
        parts = name_parts(test or "")[-last_parts:]
        return [f for other, f in self._by_function.get(parts[-1], ()) if same_test(parts, other)]


def _join(log: LogOutcome, filed: list[Failure]) -> list[Failure]:
    """The log gives line numbers and what happened around a test; result files give the rest."""
    # A log names a failed model alone. Its row in a status table also names the run's settings.
    models = {failure.details["model"] for failure in filed if "model" in failure.details}
    joined = [f for f in log.failures if f.frames or f.test not in models]
    _explain_rows(filed, log.model_errors)
    by_test = _ByTest(joined)
    for failure in filed:
        twins = [twin for twin in by_test.find(failure.test) if _may_be_one(twin, failure)]
        if not twins:
            joined.append(failure)
        for twin in twins:
            if failure.frames and not twin.frames and len(twins) == 1:
                _fill_in(twin, failure)
            twin.details = failure.details | twin.details
            twin.passed_on_retry |= failure.passed_on_retry and log.green
    if any(not failure.passed_on_retry for failure in filed):
        # A step that only says "exit code 1" or "3 failed" is explained by the failed tests.
        joined = [
            f for f in joined if f.test or not (f.kind in ("silent", "test") or is_wrapper(f.line))
        ]
    elif filed:
        joined = [f for f in joined if f.test or not f.passed_on_retry]
    return joined


def _explain_rows(filed: list[Failure], errors: list[Failure]) -> None:
    """A model runs once for each setting, which the log does not name, so all runs must agree."""
    told: dict[tuple[str | None, str | None], list[Failure]] = defaultdict(list)
    for error in errors:
        told[error.details["model"], error.details["status"]].append(error)
    keys = [(row.details.get("model"), row.error_type) for row in filed]
    rows = Counter(keys)
    for key, row in zip(keys, filed, strict=True):
        own = told.get(key, [])
        if len(own) >= rows[key] and all(e.frames and e.errors == own[0].errors for e in own):
            _fill_in(row, own[0])


def _may_be_one(logged: Failure, filed: Failure) -> bool:
    """One test can fail twice, and an excuse for one failure must not swallow the other."""
    if logged.passed_on_retry and not filed.passed_on_retry:
        return False
    return not (logged.frames and filed.frames) or logged.error_type == filed.error_type


def _fill_in(logged: Failure, filed: Failure) -> None:
    logged.line, logged.line_number, logged.document = filed.line, filed.line_number, filed.document
    logged.error_type, logged.message, logged.frames = filed.error_type, filed.message, filed.frames
    logged.errors, logged.error_numbers, logged.excerpt = filed.errors, (), filed.excerpt


def _add_reports(failures: list[Failure], reports: list[Failure]) -> None:
    by_test = _ByTest(failures)
    for report in reports:
        # A report's module varies with how the tests were started, so go by class and method.
        for failure in by_test.find(report.test, last_parts=2):
            if failure.kind == report.kind:
                failure.details = report.details | failure.details


def _one_per_test(reports: list[Failure]) -> list[Failure]:
    first: dict[tuple[str | None, str | None], Failure] = {}
    for report in reports:
        first.setdefault((report.test, report.error_type), replace(report))
    return list(first.values())
