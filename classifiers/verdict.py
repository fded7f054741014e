"""A failure's verdict, and its attribution: whether the change under test is to blame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple

Outcome = Literal["real", "unknown", "infra", "flaky"]
Basis = Literal["correction", "rule", "retry", "history", "model", "default"]

WORST_FIRST: tuple[Outcome, ...] = ("real", "unknown", "infra", "flaky")
_CODE_CAUSES = ("test", "crash", "build", "lint", "dependency", "config", "other")
# The causes that each outcome can have.
CAUSES: dict[str, tuple[str, ...]] = {
    "infra": ("driver", "oom", "hf-auth", "network", "rate-limit", "disk", "runner", "credentials"),
    "real": _CODE_CAUSES,
    "flaky": _CODE_CAUSES,
    "unknown": ("timeout", "cancelled", "downstream", "other"),
}
# Infra causes that say nothing about the runner: a missing secret or a spent quota would have
# failed the job on any machine.
NOT_THE_MACHINE = ("hf-auth", "credentials", "rate-limit")
# Codes of the reasons which say that the pull request may have caused a failure that is
# flaky, infra or also on the base.
_REASONS_TO_SUSPECT_CHANGE = {
    "first-oom",
    "changed-environment",
    "flake-in-changed-test",
    "on-base-in-changed-file",
}


@dataclass(frozen=True, slots=True)
class Reason:
    """One piece of evidence for a verdict. triage/render/words.py has a sentence for each code."""

    code: str
    facts: tuple[tuple[str, str], ...] = ()
    """The names and values that fill in the sentence."""

    @classmethod
    def of(cls, code: str, **facts: object) -> Reason:
        return cls(code, tuple((name, str(value)) for name, value in facts.items()))


class FailureRate(NamedTuple):
    failed: int
    runs: int


@dataclass(frozen=True, slots=True)
class Verdict:
    """What was decided about one failure. The fields are stored; the properties are derived."""

    outcome: Outcome
    cause: str
    basis: Basis
    reasons: tuple[Reason, ...]
    advice: str | None = None
    """A rule's advice. Without it, the renderers give the usual advice for the cause."""
    rule: str | None = None
    """The id of the rule that matched."""
    rerun_may_help: bool = False
    preexisting: bool = False
    """Whether the base branch has the same failure."""
    intermittent: FailureRate | None = None
    """Set if the failure comes and goes on the watched branches. That never makes it `flaky`."""
    allowed_to_fail: bool = False
    """Whether its job failed in a run that succeeded. This is set for display, and not stored."""
    quarantined: bool = False
    """Whether the quarantine file covers it. This too is set for display, and not stored."""

    @property
    def attribution(self) -> Attribution:
        return next(each for each in Attribution if each.value.applies_to(self))

    @property
    def is_guess(self) -> bool:
        return self.basis == "model"

    @property
    def suspects_change(self) -> bool:
        """Whether a reason says that the pull request may have caused it despite an excuse."""
        return any(reason.code in _REASONS_TO_SUSPECT_CHANGE for reason in self.reasons)

    @property
    def is_new(self) -> bool:
        """Whether it is real, and neither on the base nor known to come and go."""
        is_known = self.preexisting or self.intermittent or self.suspects_change
        return self.outcome == "real" and not (is_known or self.quarantined)

    @property
    def worst_first(self) -> tuple[int, bool, bool, bool]:
        """A sort key: by outcome, and then by how likely it is that the change caused it."""
        outcome = WORST_FIRST.index(self.outcome)
        return outcome, not self.is_new, self.preexisting, self.intermittent is not None

    @property
    def trusted_outcome(self) -> Outcome:
        """The outcome that exit statuses go by. A model's guess is too weak to let a step pass."""
        return "real" if self.is_guess else self.outcome

    @property
    def allows_automatic_rerun(self) -> bool:
        return self.attribution.value.allows_rerun and self.rerun_may_help and not self.is_guess


@dataclass(frozen=True, slots=True)
class AttributionRow:
    """Which verdicts have an attribution, what follows from it, and the words for it."""

    applies_to: Callable[[Verdict], bool]
    group: Literal["needs a look", "excused", "no result"]
    """A PR comment shows the first group in full, folds the second and omits the third."""
    title: str
    """In a PR comment: the heading of each finding, or the title of the folded list."""
    says: tuple[str, str]
    """What the opening line says about one such failure, and about several."""
    label: str = ""
    """If the change is not to blame, its name in a short count such as "2 flaky, 1 infra"."""
    allows_rerun: bool = False
    """Whether the App may re-run the job without being asked."""


_UNEXPLAINED = ("could not be explained", "could not be explained")
_NOT_THIS_PR = ("is not caused by this PR", "are not caused by this PR")


class Attribution(Enum):
    """The answers to "is it this change?". A verdict has the first one that applies to it.

    To add an answer, add a row. Within each group, a PR comment follows the order of the rows.
    """

    ALLOWED = AttributionRow(
        applies_to=lambda verdict: verdict.allowed_to_fail,
        group="excused",
        title="allowed to fail",
        says=("is in a job that is allowed to fail", "are in jobs that are allowed to fail"),
    )
    QUARANTINED = AttributionRow(
        applies_to=lambda verdict: verdict.quarantined,
        group="excused",
        title="quarantined",
        says=("is quarantined", "are quarantined"),
        label="quarantined",
    )
    NEW = AttributionRow(
        applies_to=lambda verdict: verdict.is_new,
        group="needs a look",
        title="New",
        says=("needs your attention", "need your attention"),
    )
    BROKEN = AttributionRow(
        applies_to=lambda verdict: verdict.preexisting and not verdict.intermittent,
        group="excused",
        title="already broken on the base branch",
        says=_NOT_THIS_PR,
        label="already broken",
    )
    CANCELLED = AttributionRow(
        applies_to=lambda verdict: verdict.outcome == "unknown" and verdict.cause == "cancelled",
        group="no result",
        title="Cancelled",
        says=_UNEXPLAINED,
    )
    UNEXPLAINED = AttributionRow(
        applies_to=lambda verdict: verdict.outcome == "unknown",
        group="needs a look",
        title="Unexplained",
        says=_UNEXPLAINED,
    )
    DOUBTFUL = AttributionRow(
        applies_to=lambda verdict: verdict.is_guess or verdict.suspects_change,
        group="needs a look",
        title="May be this PR",
        says=("may be caused by this PR", "may be caused by this PR"),
        allows_rerun=True,
    )
    INTERMITTENT = AttributionRow(
        applies_to=lambda verdict: verdict.intermittent is not None,
        group="needs a look",
        title="Probably not this change",
        says=("is probably not caused by this PR", "are probably not caused by this PR"),
        allows_rerun=True,
    )
    FLAKY = AttributionRow(
        applies_to=lambda verdict: verdict.outcome == "flaky",
        group="excused",
        title="flaky",
        says=_NOT_THIS_PR,
        label="flaky",
        allows_rerun=True,
    )
    INFRA = AttributionRow(
        applies_to=lambda verdict: verdict.outcome == "infra",
        group="excused",
        title="infra",
        says=_NOT_THIS_PR,
        label="infra",
        allows_rerun=True,
    )


NEEDING_A_LOOK = tuple(each for each in Attribution if each.value.group == "needs a look")
EXCUSED = tuple(each for each in Attribution if each.value.group == "excused")
