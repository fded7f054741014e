"""A problem: a set of failures that deserves an issue until enough passes show it has ended."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from triage.analysis.results import Diagnosis
from triage.blame.culprit import Suspects
from triage.core.context import short_key
from triage.store.occurrences import Occurrence as Occurrence
from triage.views.issues.concentration import Concentration

# `never` is a test that fails in a job that stays green, and has never been seen to pass.
# `intermittent` is a failure that came back on a branch. `flaky` is one that re-runs proved flaky.
ProblemKind = Literal["broken", "never", "intermittent", "flaky", "infra", "runner"]
RUNS_TO_WAIT_IN_FLAKY_JOB = 30
"""For how many runs after its failure a problem that `may_come_back` keeps its issue open."""


@dataclass(frozen=True, slots=True)
class GreenCommit:
    sha: str
    time: datetime
    job_id: int


@dataclass(frozen=True, slots=True)
class FailureHistory:
    """Every time that a failure was seen on a branch, however often it went away in between."""

    occurrences: list[Occurrence]
    """Oldest first."""
    runs: int
    """How many runs of its jobs there were, from its first occurrence to its last."""
    last_green: GreenCommit | None
    """The last pass before its first occurrence."""

    @property
    def failed_runs(self) -> int:
        return len({(each.run, each.attempt) for each in self.occurrences})


@dataclass(slots=True)
class Problem:
    kind: ProblemKind
    scope: str
    """The branch of a broken test, the rule of an infra fault, or the runner. Empty for a flake."""
    occurrences: list[Occurrence]
    """Oldest first."""
    tags: set[str]
    """An issue with any of these in its hidden marker is about this problem."""
    deserves_issue: Callable[[list[Occurrence]], bool] = bool
    """Returns whether the given occurrences would justify an issue on their own."""
    ended: datetime | None = None
    """The time of a pass that shows it has ended, or None if it is ongoing."""
    passes_needed: int = 1
    """How many passes in a row end it."""
    ending: Literal["passed", "removed", "allowed"] = "passed"
    """Why it has ended: a pass, its test or job is gone, or its job proved allowed to fail."""
    last_green: GreenCommit | None = None
    earlier_shas: set[str] = field(default_factory=set)
    """Commits on which the same error occurred before the first of `occurrences`."""
    history: FailureHistory | None = None
    """Set if the failure has gone away and come back."""
    group: str | None = None
    """A key that it shares with the problems that always come and go with it."""
    may_come_back: bool = False
    """It has ended, but its issue stays open because it may be one more flake of a flaky job."""

    @property
    def clusters(self) -> set[str]:
        return {each.cluster for each in self.occurrences if each.cluster}

    def is_new_since(self, time: datetime) -> bool:
        if self.kind == "never":
            return False
        if self.kind == "broken":
            return self.occurrences[0].time >= time
        return self.deserves_issue([each for each in self.occurrences if each.time >= time])

    def recurs_after(self, time: datetime) -> bool:
        """Return whether an issue that was closed at this time should be reopened."""
        if self.ended:
            return False
        later = [each for each in self.occurrences if each.time > time]
        if self.kind in ("infra", "runner"):
            return self.deserves_issue(later)
        if self.kind == "flaky":
            later = [each for each in later if each.proves_flake]
        # A rerun of a commit from before the fix does not show that the fix failed.
        old_shas = self.earlier_shas | {each.sha for each in self.occurrences if each.time <= time}
        return any(each.sha not in old_shas for each in later)


@dataclass(frozen=True, slots=True)
class ProblemDetails:
    """A problem, with what else its issue shows."""

    problem: Problem
    example: Diagnosis
    owners: list[str]
    only_on: str | None
    """The matrix values that set the failing jobs apart from the green ones, if any do."""
    suspects: Suspects | None = None
    """For a break with a known last pass, what changed since then."""
    concentrations: Sequence[Concentration] = ()
    """For a flake, the matrix leg and the runner on which its failures gather, if any."""

    @property
    def incident(self) -> str | None:
        """Return a key shared by all failures that the same change of environment explains."""
        change = self.example.environment_change
        return change.incident if change else None


# Tags are stored in the markers of posted issues, so their format must not change.
def tag(kind: str, *parts: str) -> str:
    return f"{kind}:{short_key(*parts)[:12]}"


def fingerprint_tags(kind: str, scope: str, fingerprints: Iterable[str]) -> set[str]:
    """Return a tag for each fingerprint, so that the issue is found if any one of them recurs."""
    return {f"{kind}:{short_key(scope)[:6]}:{each}" for each in fingerprints}
