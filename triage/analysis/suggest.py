"""Ask the learned models about the failures that no rule or retry explains.

A repository's own model is trained on the same text and hints that it is asked about here. They
come from the failures and never from the log, so they are still there once a stored log is pruned.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from classifiers.decide import decide
from classifiers.evidence import Suggestion
from classifiers.learning.model import NO_HINT, Hint, Model, shorten_middle
from classifiers.learning.model_file import ModelError, load_model
from classifiers.learning.shipped import infra_hint, suggest_infra
from classifiers.rule import Rule
from classifiers.rulebook import built_in_rules
from triage.analysis.diagnose import decide_again
from triage.analysis.results import Diagnosis, JobResult
from triage.core.failure import Failure, InputError

_MAX_FAILURES, _MAX_LINES, _MAX_LINE_LENGTH = 20, 12, 300


class Models:
    """The model that ships with the package and, optionally, one trained for the repository."""

    def __init__(
        self,
        own: Path | None = None,
        rules: Sequence[Rule] | None = None,
        shipped: Model | None = None,
    ) -> None:
        """Load the repository's model from `own`, and raise InputError if the file is bad.

        `rules` are those that the jobs were diagnosed with. `shipped` replaces the shipped model.
        """
        try:
            self._own = load_model(own) if own else None
        except OSError as error:
            raise InputError(f"cannot read the model {own}: {error.strerror}") from None
        except ModelError as error:
            raise InputError(f"cannot use {own} as a model: {error}") from None
        self._rules = built_in_rules() if rules is None else rules
        self._shipped = shipped

    def suggest(self, job: JobResult) -> None:
        """Replace each failure's suggestion, and update the verdicts if any changed."""
        unexplained = [_is_unexplained(diagnosis) for diagnosis in job.failures]
        for_job = None
        if self._own and any(unexplained):
            for_job = self._own.suggest(job_text(job), job_hint(job, self._rules))
        changed = False
        for diagnosis, is_unexplained in zip(job.failures, unexplained, strict=True):
            suggestion = self._for_failure(diagnosis, for_job) if is_unexplained else None
            if suggestion != diagnosis.evidence.suggestion:
                diagnosis.evidence = replace(diagnosis.evidence, suggestion=suggestion)
                changed = True
        if changed:
            decide_again(job.failures)

    def _for_failure(self, diagnosis: Diagnosis, for_job: Suggestion | None) -> Suggestion | None:
        failure, own = diagnosis.unranked, self._own
        # The suggestion for the whole job does not apply to a failure that looks real by itself.
        if own and for_job and not (failure.in_doubt and for_job.outcome == "infra"):
            hint = _failure_hint(failure, self._rules)
            if own.confidence(_failure_text(failure), hint) > 0.5:
                return for_job
        if diagnosis.evidence.rule or failure.in_doubt:
            return None
        kind, error_type, errors = failure.kind, failure.error_type, failure.errors
        suggestion = suggest_infra(
            kind, error_type, errors, self._rules, self._shipped, failure.excerpt
        )
        # Where the repository's model is sure that the failure is real, it overrules the other.
        if suggestion and own and own.confidence("\n".join(errors)) <= 1 - own.threshold:
            return None
        return suggestion


def job_text(job: JobResult) -> str:
    """Return the text by which a repository's model scores the job."""
    return "\n".join(map(_failure_text, _scored_failures(job)))


def job_hint(job: JobResult, rules: Sequence[Rule]) -> Hint:
    """Return the shipped model's score for the job's failure that looks most like infra."""
    return max((_failure_hint(each, rules) for each in _scored_failures(job)), default=NO_HINT)


def _scored_failures(job: JobResult) -> list[Failure]:
    failures = [diagnosis.unranked for diagnosis in job.failures]
    # A test that passed on a retry is not why the job failed.
    failures = [failure for failure in failures if not failure.passed_on_retry] or failures
    return failures[:_MAX_FAILURES]


def _failure_text(failure: Failure) -> str:
    lines = [failure.step, failure.kind, failure.test, failure.error_type, failure.line]
    lines += [*failure.errors[:_MAX_LINES], *failure.excerpt.split("\n")[:_MAX_LINES]]
    shortened = (shorten_middle(line, _MAX_LINE_LENGTH) for line in lines if line)
    return "\n".join(dict.fromkeys(shortened))


def _failure_hint(failure: Failure, rules: Sequence[Rule]) -> Hint:
    return infra_hint(failure.error_type, failure.errors, rules, failure.excerpt)


def _is_unexplained(diagnosis: Diagnosis) -> bool:
    """Return whether the failure is real only by default, leaving models and history aside.

    History is left aside because it may change later. `decide` weighs it against a suggestion.
    """
    evidence, verdict = diagnosis.evidence, diagnosis.verdict
    if evidence.history or verdict.basis != "default" or diagnosis.cause_index is not None:
        verdict = decide(replace(evidence, suggestion=None, history=None))
    return (verdict.outcome, verdict.basis) == ("real", "default")
