"""Ask the learned models about the failures that nothing else explains."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from classifiers.decide import decide
from classifiers.evidence import Suggestion
from classifiers.learning.arrays import ModelError
from classifiers.learning.model import Model
from classifiers.learning.model_file import load_model
from classifiers.learning.shipped import suggest_infra
from classifiers.rule import Rule
from classifiers.rulebook import built_in_rules
from triage.analysis.diagnose import decide_again
from triage.analysis.model_text import failure_hint, failure_text, job_hint, job_text
from triage.analysis.results import Diagnosis, JobResult
from triage.core.failure import InputError


class Models:
    def __init__(
        self,
        own: Path | None = None,
        rules: Sequence[Rule] | None = None,
        shipped: Model | None = None,
    ) -> None:
        """Raises InputError for a bad model file.

        `rules` are those that judged the jobs, and `shipped` stands in for the shipped model.
        """
        self._own = None if own is None else _load(own)
        self._rules = built_in_rules() if rules is None else rules
        self._shipped = shipped

    def suggest(self, job: JobResult) -> None:
        """Replace each failure's suggestion, and decide again if any changed."""
        is_open = [_is_unexplained(judged) for judged in job.failures]
        for_job = None
        if self._own and any(is_open):
            for_job = self._own.suggest(job_text(job), job_hint(job, self._rules))
        changed = False
        for judged, may_change in zip(job.failures, is_open, strict=True):
            suggestion = self._suggestion(judged, for_job) if may_change else None
            if suggestion != judged.evidence.suggestion:
                judged.evidence = replace(judged.evidence, suggestion=suggestion)
                changed = True
        if changed:
            decide_again(job.failures)

    def _suggestion(self, judged: Diagnosis, for_job: Suggestion | None) -> Suggestion | None:
        failure = judged.shown
        # An excuse never spreads: a failure that looks real on its own stays real.
        if self._own and for_job:
            hint = failure_hint(failure, self._rules)
            if self._own.confidence(failure_text(failure), hint) > 0.5:
                return for_job
        if judged.evidence.rule:
            return None
        suggestion = suggest_infra(
            failure.kind,
            failure.error_type,
            failure.errors,
            self._rules,
            self._shipped,
            failure.excerpt,
        )
        # The repository's own labels outrank general wording.
        if suggestion and self._own and self._is_known_as_real(self._own, judged):
            return None
        return suggestion

    @staticmethod
    def _is_known_as_real(own: Model, judged: Diagnosis) -> bool:
        return own.confidence("\n".join(judged.failure.errors)) <= 1 - own.threshold


def _is_unexplained(judged: Diagnosis) -> bool:
    """History is left out because it may be revised, and the verdict table ranks it anyway."""
    evidence = judged.evidence
    verdict = judged.verdict
    if evidence.history or verdict.basis != "default" or judged.follows is not None:
        verdict = decide(replace(evidence, suggestion=None, history=None))
    return (verdict.outcome, verdict.basis) == ("real", "default")


def _load(path: Path) -> Model:
    try:
        return load_model(path)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    except ModelError as error:
        raise InputError(f"cannot use {path} as a model: {error}") from None
