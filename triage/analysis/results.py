"""Jobs and failures with their verdicts: what the pipeline hands to the renderers."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from classifiers.evidence import Evidence
from classifiers.verdict import WORST_FIRST, Verdict
from triage.core.failure import Failure, ParsedJob
from triage.core.safe_text import safe_line
from triage.environment.difference import EnvironmentChange
from triage.fingerprint.cluster import ClusterLink
from triage.fingerprint.signature import Signature
from triage.readers.wording import is_wrapper


@dataclass(frozen=True, slots=True)
class Headline:
    """The line to show for a failure, with its number and the lines around it."""

    line: str
    line_number: int | None
    excerpt: str

    def applied_to(self, failure: Failure) -> Failure:
        return replace(failure, line=self.line, line_number=self.line_number, excerpt=self.excerpt)


@dataclass(slots=True)
class Diagnosis:
    failure: Failure
    signature: Signature
    evidence: Evidence
    verdict: Verdict
    follows: int | None = None
    """The place, among its job's failures, of the one whose fall-out this is."""
    cluster: str | None = None
    link: ClusterLink | None = None
    environment_change: EnvironmentChange | None = None
    """What moved in the environment when it began, where that is known."""
    red_legs: tuple[str, ...] = ()
    """The stored jobs of its run that have it."""
    headline: Headline | None = None
    """Set where another line than the failure's own is the one to show."""

    @property
    def shown(self) -> Failure:
        """The failure as it is shown to people. Never fingerprint or store this copy."""
        return self.headline.applied_to(self.failure) if self.headline else self.failure

    @property
    def infra_cause(self) -> str | None:
        """What an infra rule made of it, whatever the verdict came to be."""
        rule = self.evidence.rule
        is_infra = rule and rule.verdict == "infra" and not self.failure.passed_on_retry
        return rule.cause if rule and is_infra else None


@dataclass(slots=True)
class JobResult:
    job: ParsedJob
    failures: list[Diagnosis]
    caused_by: JobResult | None = None
    green_legs: tuple[str, ...] = ()
    """The stored jobs of its run that passed."""

    @property
    def worst(self) -> Diagnosis | None:
        """The failure that explains the job: the first of those with the worst verdict."""
        return min(self.failures, key=_rank, default=None)

    @property
    def outcome(self) -> str:
        return worst.verdict.outcome if (worst := self.worst) else "passed"

    @property
    def is_green(self) -> bool:
        return all(each.failure.passed_on_retry for each in self.failures)

    @property
    def is_downstream(self) -> bool:
        return (worst := self.worst) is not None and worst.verdict.cause == "downstream"


@dataclass(frozen=True, slots=True)
class Refusal:
    source: str
    message: str

    @property
    def label(self) -> str:
        return safe_line(self.source)


@dataclass(slots=True)
class Classification:
    jobs: list[JobResult] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)


def _rank(judged: Diagnosis) -> tuple[bool, int, bool, bool]:
    verdict, failure = judged.verdict, judged.shown
    is_secondary = judged.follows is not None or failure.has_subtests or is_wrapper(failure.line)
    rank = WORST_FIRST.index(verdict.outcome)
    return verdict.cause == "downstream", rank, verdict.preexisting, is_secondary
