"""The results of classifying: failures and jobs with their verdicts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from classifiers.evidence import Evidence
from classifiers.verdict import Reason, Verdict
from triage.core.failure import Failure, ParsedJob
from triage.core.safe_text import safe_line
from triage.environment.difference import EnvironmentChange
from triage.fingerprint.cluster import ClusterLink
from triage.fingerprint.signature import Signature
from triage.readers.wording import is_wrapper

if TYPE_CHECKING:
    from triage.blame.relevance import RelatedChange

IN_BASELINE = Reason("in-baseline")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A line that the ranker scored as the reason for a failure."""

    line: str
    line_number: int
    score: float
    in_green_log: bool = False


@dataclass(frozen=True, slots=True)
class Headline:
    """The line to show for a failure, with its number and the lines around it."""

    line: str
    line_number: int | None
    excerpt: str
    candidates: tuple[Candidate, ...] = ()
    """The ranker's best lines, best first. Empty if a rule matched the line."""

    def applied_to(self, failure: Failure) -> Failure:
        return replace(failure, line=self.line, line_number=self.line_number, excerpt=self.excerpt)


@dataclass(slots=True)
class Diagnosis:
    """One failure, with its verdict and the evidence for it."""

    failure: Failure
    signature: Signature
    evidence: Evidence
    verdict: Verdict
    cause_index: int | None = None
    """Index, in its job's `failures`, of the failure that caused this one."""
    cluster: str | None = None
    """The id that it shares with other occurrences of this failure. None for a generic error."""
    link: ClusterLink | None = None
    """Which earlier failure it matched to join that cluster, and how."""
    environment_change: EnvironmentChange | None = None
    """The versions that changed when the failure first appeared, if known."""
    related_changes: tuple[RelatedChange, ...] = ()
    """The pull request's changed files that are related to the failure, the closest first."""
    red_legs: tuple[str, ...] = ()
    """Names of the recorded jobs in the same run that have this failure."""
    headline: Headline | None = None
    """The line to show instead of `failure.line`, which a rule matched or the ranker chose."""

    @property
    def shown(self) -> Failure:
        """The failure as it is shown to people. Never fingerprint, compare or store this copy."""
        return self.headline.applied_to(self.failure) if self.headline else self.failure

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return self.headline.candidates if self.headline else ()

    @property
    def unranked(self) -> Failure:
        """The failure with the line that its rule matched, whatever the ranker prefers."""
        return self.failure if self.candidates else self.shown

    @property
    def infra_cause(self) -> str | None:
        """The cause given by the infra rule that matched, even if the verdict is not infra."""
        rule = self.evidence.rule
        is_infra = rule and rule.verdict == "infra" and not self.failure.passed_on_retry
        return rule.cause if rule and is_infra else None


@dataclass(slots=True)
class JobResult:
    """One job, with a diagnosis for each of its failures."""

    job: ParsedJob
    """What was read from the job's log and artifacts."""
    failures: list[Diagnosis]
    caused_by: JobResult | None = None
    """For a downstream job, the job of the same run whose failure made it fail."""
    green_legs: tuple[str, ...] = ()
    """Names of the recorded jobs in the same run that passed."""

    @property
    def worst(self) -> Diagnosis | None:
        """The failure that gives the job its verdict: real, then unknown, infra and flaky."""
        if len(self.failures) == 1:
            return self.failures[0]
        return min(self.failures, key=_rank, default=None)

    @property
    def outcome(self) -> str:
        verdicts = (each.verdict for each in self.failures)
        return min(verdicts, key=_rank_of_verdict).outcome if self.failures else "passed"

    @property
    def is_green(self) -> bool:
        return all(each.failure.passed_on_retry for each in self.failures)

    @property
    def is_downstream(self) -> bool:
        """Whether it failed only because another job did, as when an artifact is missing."""
        return {each.verdict.cause for each in self.failures} == {"downstream"}


@dataclass(frozen=True, slots=True)
class Refusal:
    """An input that could not be classified, and the error message for the user."""

    source: str
    message: str

    @property
    def label(self) -> str:
        return safe_line(self.source)


@dataclass(slots=True)
class Classification:
    """The result of classifying a list of paths."""

    jobs: list[JobResult] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)


def _rank(diagnosis: Diagnosis) -> tuple[tuple[bool, tuple[int, ...]], bool]:
    """Return a sort key that puts first the failure that best explains a job."""
    verdict, failure = diagnosis.verdict, diagnosis.unranked
    is_summary = failure.has_subtests or is_wrapper(failure.line)
    is_secondary = diagnosis.cause_index is not None or is_summary or IN_BASELINE in verdict.reasons
    return _rank_of_verdict(verdict), is_secondary


def _rank_of_verdict(verdict: Verdict) -> tuple[bool, tuple[int, ...]]:
    return verdict.cause == "downstream", verdict.worst_first
