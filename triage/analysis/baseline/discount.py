"""Read a failed job again without the errors that a green run prints too.

It may find a better reason, or take an excuse away. It never makes a verdict milder.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from classifiers.verdict import WORST_FIRST, Reason
from triage.analysis.baseline.shared_lines import shared_lines, without
from triage.analysis.results import Diagnosis, JobResult
from triage.core.document import Document

# One harmless error can hide another.
_MAX_READINGS = 4

Shared = list[tuple[Diagnosis, set[int]]]


def discounted(
    first: JobResult, red: Document, green: Document, read: Callable[[Document], JobResult]
) -> JobResult:
    best = first
    best_shared = shared = _shared(first, red, green)
    kept = _identities(first) - {_identity(each) for each, _ in shared}
    blank: set[int] = set()
    for _ in range(_MAX_READINGS):
        if not shared:
            break
        blank.update(*(numbers for _, numbers in shared))
        latest = read(without(red, blank))
        shared = _shared(latest, red, green)
        if not (latest.worst and kept <= _identities(latest) and _is_no_milder(latest, first)):
            continue
        # A line that the green log has too is no better a reason, but may be better than an excuse.
        if first.outcome == "infra" or not any(shared_lines([latest.worst.shown], red, green)):
            best, best_shared = latest, shared
    for each, _ in best_shared:
        _remark(each, Reason("in-baseline"))
    if best is not first and best.worst and (lost := _first_lost(first, best)):
        _remark(best.worst, Reason.of("discounted", line=lost.shown.line))
    return best


def _shared(job: JobResult, red: Document, green: Document) -> Shared:
    found = [
        each
        for each in job.failures
        if each.failure.errors
        and not (each.failure.test or each.failure.document or each.failure.passed_on_retry)
    ]
    lines = shared_lines([each.shown for each in found], red, green)
    return [(each, numbers) for each, numbers in zip(found, lines, strict=True) if numbers]


def _is_no_milder(job: JobResult, than: JobResult) -> bool:
    return WORST_FIRST.index(job.outcome) <= WORST_FIRST.index(than.outcome)


def _first_lost(first: JobResult, best: JobResult) -> Diagnosis | None:
    left = _identities(best)
    return next((each for each in first.failures if _identity(each) not in left), None)


def _identity(judged: Diagnosis) -> tuple[object, ...]:
    return judged.failure.test, judged.shown.line, judged.failure.passed_on_retry


def _identities(job: JobResult) -> set[tuple[object, ...]]:
    return set(map(_identity, job.failures))


def _remark(judged: Diagnosis, reason: Reason) -> None:
    judged.verdict = replace(judged.verdict, reasons=(*judged.verdict.reasons, reason))
