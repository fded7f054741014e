"""Turn labelled logs and recorded jobs into examples for a repository's own model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from classifiers.learning.example import Example
from classifiers.rule import Rule
from classifiers.rulebook import RuleBook, built_in_rules
from triage.analysis.diagnose import diagnose
from triage.analysis.labels import read_labels
from triage.analysis.merge import read_job
from triage.analysis.model_text import job_hint, job_text
from triage.analysis.pipeline import refusal
from triage.analysis.results import JobResult
from triage.core.failure import InputError
from triage.inputs import open_source


@dataclass(slots=True)
class Lessons:
    """What a labels file gave. The notes are by line number."""

    examples: list[Example] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    skipped: dict[int, str] = field(default_factory=dict)


def example_of(job: JobResult, verdict: str, rules: Sequence[Rule] | None = None) -> Example:
    """A label names no cause, so an infra job takes the one that a rule or a maintainer gave."""
    causes = (
        judged.verdict.cause
        for judged in job.failures
        if judged.verdict.outcome == verdict == "infra"
        and judged.verdict.basis in ("rule", "correction")
        and judged.verdict.cause != "downstream"
    )
    hint = job_hint(job, built_in_rules() if rules is None else rules)
    return Example(job_text(job), verdict, next(causes, None), hint)


def examples_from_labels(
    file: Path, rules: RuleBook, progress: Callable[[str], None] = lambda _: None
) -> Lessons:
    """Oldest first. Raises InputError where the file itself cannot be read."""
    labels, faults = read_labels(file)
    lessons = Lessons(faults=faults)
    for count, label in enumerate(labels, 1):
        progress(f"Reading log {count:,} of {len(labels):,}")
        try:
            job = _failed_job(label.path, rules)
        except Exception as error:
            reason = refusal(str(label.path), error).message
            lessons.faults[label.line_number] = f"{label.path.name}: {reason}"
            continue
        if job:
            lessons.examples.append(example_of(job, label.verdict, rules.rules))
        else:
            lessons.skipped[label.line_number] = f"{label.path.name} shows no failure of its own"
    return lessons


def _failed_job(path: Path, rules: RuleBook) -> JobResult | None:
    with open_source(str(path)) as bundles:
        jobs = [diagnose(read_job(str(path), bundle, rules.excuses), rules) for bundle in bundles]
    failed = [job for job in jobs if job.failures and not job.is_downstream]
    if len(failed) > 1:
        raise InputError(f"holds {len(failed)} failed jobs, and a label is for one")
    return failed[0] if failed else None
