"""`triage classify --baseline`: compare a failed job with the log of a green run of that job.

Errors that the green run prints too are discounted, and changed versions are reported. This may
find a better line to show, or turn infra into real. It never makes a verdict milder.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain

from classifiers.verdict import WORST_FIRST, Reason
from triage.analysis.green_log import CONTEXT_LINES, count_masked_lines, mask, weaken_shared_lines
from triage.analysis.pipeline import Classifier
from triage.analysis.results import IN_BASELINE, Diagnosis, JobResult
from triage.core.clean_log import clean_chunks
from triage.core.document import Document, JobFiles
from triage.core.failure import Conclusion, Failure, InputError
from triage.environment.difference import compare
from triage.environment.reader import EnvironmentReader
from triage.inputs import open_source

_PART_OF_AN_ERROR = re.compile(rb"(?i)^\s|error|exception|traceback|fail|fatal")
# Removing one harmless error can uncover another, so the log may be diagnosed again several times.
_MAX_PASSES = 4


@dataclass(frozen=True, slots=True)
class _Baseline:
    job_name: str | None
    log: Document
    environment: dict[str, str]
    error_line: str | None
    """Set if the log shows a failure, although it was given as green."""


@contextmanager
def with_baselines(classifier: Classifier, paths: Sequence[str]) -> Iterator[Classifier]:
    """Yield a classifier that compares with the logs at `paths`. Raise InputError for a bad one."""
    with ExitStack() as stack:
        baselines = []
        for path in paths:
            try:
                jobs = stack.enter_context(open_source(path))
                found = [_baseline(classifier, path, job.name, job.log) for job in jobs if job.log]
            except (InputError, OSError) as error:
                raise InputError(f"--baseline {path}: {error}") from None
            if not found:
                raise InputError(f"--baseline {path}: it holds no log")
            baselines += found
        yield _BaselineClassifier(classifier, baselines)


def _baseline(classifier: Classifier, path: str, name: str | None, log: Document) -> _Baseline:
    result = classifier.diagnose(path, JobFiles(name, log))
    is_red = result.outcome in ("real", "infra") and not result.job.swallowed
    error_line = result.worst.unranked.line if is_red and result.worst else None
    return _Baseline(result.job.name, log, _environment(log, []), error_line)


class _BaselineClassifier(Classifier):
    def __init__(self, inner: Classifier, baselines: list[_Baseline]) -> None:
        super().__init__(inner.rules)
        self._inner, self._baselines = inner, baselines

    def diagnose(
        self,
        source: str,
        files: JobFiles,
        conclusion: Conclusion | None = None,
        from_fork: bool = False,
    ) -> JobResult:
        def diagnose_log(log: Document | None) -> JobResult:
            return self._inner.diagnose(source, replace(files, log=log), conclusion, from_fork)

        result = diagnose_log(files.log)
        if result.is_green or result.is_downstream:
            return result
        name = result.job.name
        same_name = [each for each in self._baselines if name and each.job_name == name]
        baseline, *others = same_name or self._baselines
        if others:
            result.job.warnings.append("no single baseline has this job's name, so none was used")
            return result
        if files.log:
            # If the log is damaged, the first diagnosis has already warned of it.
            with suppress(InputError):
                # Only a milder verdict can change, and that takes another reading of the log.
                if result.outcome != "real":
                    result = _discount_shared_errors(result, files.log, baseline.log, diagnose_log)
                _show_other_lines(result, files.log, baseline.log)
        if name and baseline.job_name and name != baseline.job_name:
            result.job.warnings.append(f"the baseline is of another job: {baseline.job_name}")
        if baseline.error_line:
            result.job.warnings.append(f"the baseline does not look green: {baseline.error_line}")
        _add_environment_changes(result, files.log, baseline)
        return result


def _show_other_lines(result: JobResult, red: Document, green: Document) -> None:
    for diagnosis, line in weaken_shared_lines(result, red, green):
        is_replaced = diagnosis.shown.line != line
        _add_reason(diagnosis, Reason.of("discounted", line=line) if is_replaced else IN_BASELINE)


def _add_environment_changes(result: JobResult, log: Document | None, baseline: _Baseline) -> None:
    real = [each for each in result.failures if each.verdict.outcome == "real"]
    if not real:
        return
    difference = compare(baseline.environment, _environment(log, result.job.failures))
    if difference is None:
        result.job.warnings.append("it and the baseline list no package in common to compare")
        return
    for diagnosis in real:
        diagnosis.environment_change = difference.environment_change(diagnosis.failure)


def _environment(log: Document | None, failures: Sequence[Failure]) -> dict[str, str]:
    reader = EnvironmentReader()
    if log:
        with suppress(InputError):
            for chunk in clean_chunks(log.chunks()):
                reader.feed(chunk)
    return reader.finish(failures)


def _discount_shared_errors(
    first: JobResult, red: Document, green: Document, diagnose: Callable[[Document], JobResult]
) -> JobResult:
    """Diagnose the red log again without the green log's errors. Return the best result."""
    best = first
    best_shared = shared = _shared_failures(first, red, green)
    shared_keys = {_failure_key(each) for each, _ in shared}
    must_remain = set(map(_failure_key, first.failures)) - shared_keys
    blanked: set[int] = set()
    for _ in range(_MAX_PASSES):
        if not shared:
            break
        blanked.update(*(numbers for _, numbers in shared))
        latest = diagnose(_with_blank_lines(red, blanked))
        shared = _shared_failures(latest, red, green)
        if not latest.worst or not must_remain.issubset(map(_failure_key, latest.failures)):
            continue
        if WORST_FIRST.index(latest.outcome) > WORST_FIRST.index(first.outcome):
            continue
        best, best_shared = latest, shared
    for diagnosis, _ in best_shared:
        _add_reason(diagnosis, IN_BASELINE)
    remaining = set(map(_failure_key, best.failures))
    discounted = [each for each in first.failures if _failure_key(each) not in remaining]
    if discounted and best.worst:
        _add_reason(best.worst, Reason.of("discounted", line=discounted[0].unranked.line))
    return best


def _failure_key(diagnosis: Diagnosis) -> tuple[object, ...]:
    """Return what identifies a failure across two diagnoses of one log."""
    return diagnosis.failure.test, diagnosis.unranked.line, diagnosis.failure.passed_on_retry


def _add_reason(diagnosis: Diagnosis, reason: Reason) -> None:
    if reason not in (reasons := diagnosis.verdict.reasons):
        diagnosis.verdict = replace(diagnosis.verdict, reasons=(*reasons, reason))


def _shared_failures(
    job: JobResult, red: Document, green: Document
) -> list[tuple[Diagnosis, set[int]]]:
    """Return the failures, other than tests, that the green log has too, with their lines."""
    candidates = [
        each
        for each in job.failures
        if each.failure.errors
        and not (each.failure.test or each.failure.document or each.failure.passed_on_retry)
    ]
    lines = _shared_lines([each.unranked for each in candidates], red, green)
    return [(each, numbers) for each, numbers in zip(candidates, lines, strict=True) if numbers]


def _shared_lines(failures: list[Failure], red: Document, green: Document) -> list[set[int]]:
    """Return each failure's line numbers if the green log has all those lines, or an empty set."""
    numbers = [_line_numbers(each) for each in failures]
    offsets = range(-CONTEXT_LINES, CONTEXT_LINES + 1)
    lines = _lines_at(red, {number + offset for number in chain(*numbers) for offset in offsets})
    masked = {number: mask(line) for number, line in lines.items()}
    errors_by_failure = [{masked.get(n, b"") for n in each} for each in numbers]
    all_errors = set().union(*errors_by_failure)
    in_green = count_masked_lines(green, set(masked.values()), all_errors)
    in_red = count_masked_lines(red, all_errors & in_green.keys(), all_errors)
    # The runner's own lines say how the step ended, so they are never discounted.
    discountable = {line for line in in_green if not line.startswith(b"##[")}
    shared = {number: lines[number] for number, line in masked.items() if line in discountable}
    return [
        # An error that the green run survives may be the cause if it now comes twice as often.
        _error_block(failure, shared)
        if all(in_red[error] < 2 * in_green[error] for error in errors)
        else set()
        for failure, errors in zip(failures, errors_by_failure, strict=True)
    ]


def _error_block(failure: Failure, shared: dict[int, bytes]) -> set[int]:
    """Return the numbers of the failure's lines and adjoining error lines, if all are shared."""
    own = _line_numbers(failure)
    if not own or not own <= shared.keys():
        return set()
    block = set(own)
    for number in own:
        for direction in (-1, 1):
            neighbour = number + direction
            while neighbour in shared and neighbour not in block:
                block.add(neighbour)
                neighbour += direction
    text = b"\n".join(shared[number] for number in block).decode(errors="replace")
    # The same message from another stack is another error.
    if not all(frame.function in text for frame in failure.frames):
        return set()
    if not failure.error_numbers and not all(error in text for error in failure.errors):
        return set()
    return own | {number for number in block if _PART_OF_AN_ERROR.search(shared[number])}


def _line_numbers(failure: Failure) -> set[int]:
    return set(filter(None, (failure.line_number, *failure.error_numbers)))


def _lines_at(log: Document, numbers: set[int]) -> dict[int, bytes]:
    if not numbers:
        return {}
    found: dict[int, bytes] = {}
    first = log.first_line
    for chunk in clean_chunks(log.chunks()):
        in_chunk = range(first, first + chunk.count(b"\n"))
        first = in_chunk.stop
        if not numbers.isdisjoint(in_chunk):
            lines = zip(in_chunk, chunk.split(b"\n")[1:], strict=True)
            found |= {number: line for number, line in lines if number in numbers}
    return found


def _with_blank_lines(log: Document, numbers: Collection[int]) -> Document:
    """Return the log with these lines left empty, so that the others keep their numbers."""

    def chunks() -> Iterator[bytes]:
        first = log.first_line
        for chunk in clean_chunks(log.chunks()):
            lines = chunk.split(b"\n")[1:]
            kept = (b"" if number in numbers else line for number, line in enumerate(lines, first))
            yield b"".join(line + b"\n" for line in kept)
            first += len(lines)

    return replace(log, chunks=chunks)
