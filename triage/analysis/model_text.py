"""What a repository's own model sees, in training and in use alike.

It comes from failures and never from the log, so it outlasts the pruning of stored logs.
"""

from __future__ import annotations

from collections.abc import Sequence

from classifiers.learning.example import NO_HINT, Hint
from classifiers.learning.features import both_ends
from classifiers.learning.shipped import infra_hint
from classifiers.rule import Rule
from triage.analysis.results import JobResult
from triage.core.failure import Failure

_MOST_FAILURES, _MOST_LINES, _LONGEST_LINE = 20, 12, 300


def job_text(job: JobResult) -> str:
    return "\n".join(map(failure_text, _telling(job)))


def job_hint(job: JobResult, rules: Sequence[Rule]) -> Hint:
    return max((failure_hint(failure, rules) for failure in _telling(job)), default=NO_HINT)


def failure_hint(failure: Failure, rules: Sequence[Rule]) -> Hint:
    return infra_hint(failure.error_type, failure.errors, rules, failure.excerpt)


def _telling(job: JobResult) -> list[Failure]:
    failures = [judged.shown for judged in job.failures]
    # A test that passed on a retry is not why the job failed.
    failures = [failure for failure in failures if not failure.passed_on_retry] or failures
    return failures[:_MOST_FAILURES]


def failure_text(failure: Failure) -> str:
    lines = [
        failure.step,
        failure.kind,
        failure.test,
        failure.error_type,
        failure.line,
        *failure.errors[:_MOST_LINES],
        *failure.excerpt.split("\n")[:_MOST_LINES],
    ]
    return "\n".join(dict.fromkeys(both_ends(line, _LONGEST_LINE) for line in lines if line))
