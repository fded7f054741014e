"""A topic, and the failures that make it up."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from triage.core.context import short_key

# `never`: a test that a green job tolerates, and that has not been seen to pass.
ProblemKind = Literal["broken", "never", "flaky", "infra", "runner"]


@dataclass(frozen=True, slots=True)
class Occurrence:
    job_id: int
    position: int
    time: datetime
    attempt: int
    run: str
    leg: str
    workflow: str
    name: str
    sha: str
    branch: str
    event: str | None
    pr: int | None
    author: str | None
    from_fork: bool
    runner: str | None
    runner_labels: tuple[str, ...]
    url: str | None
    swallowed: bool
    test: str | None
    verdict: str
    cause: str
    proves_flake: bool
    decision: dict[str, object]
    cluster: str | None
    fingerprint: str

    @property
    def order(self) -> tuple[datetime, int]:
        return self.time, self.attempt


@dataclass(frozen=True, slots=True)
class Pass:
    sha: str
    time: datetime


@dataclass(slots=True)
class Problem:
    kind: ProblemKind
    scope: str
    """The branch, the rule or the runner."""
    sightings: list[Occurrence]
    """Oldest first."""
    tags: set[str]
    """An issue that has one of these is about this topic."""
    is_enough: Callable[[list[Occurrence]], bool] = bool
    """Whether these sightings alone would be worth an issue."""
    ended: datetime | None = None
    """When it was last seen not to happen, if that has ended it."""
    passes_needed: int = 1
    last_green: Pass | None = None
    earlier_shas: set[str] = field(default_factory=set)
    """Commits on which it was seen before the stretch that `sightings` covers."""

    @property
    def clusters(self) -> set[str]:
        return {each.cluster for each in self.sightings if each.cluster}

    def is_new_since(self, time: datetime) -> bool:
        if self.kind in ("broken", "never"):
            return self.kind == "broken" and self.sightings[0].time >= time
        return self.is_enough([each for each in self.sightings if each.time >= time])

    def recurs_after(self, time: datetime) -> bool:
        later = [each for each in self.sightings if each.time > time]
        if self.ended or self.kind in ("infra", "runner"):
            return not self.ended and self.is_enough(later)
        seen = self.earlier_shas | {each.sha for each in self.sightings if each.time <= time}
        is_proof = self.kind != "flaky"
        return any(each.sha not in seen and (is_proof or each.proves_flake) for each in later)


def tag(kind: str, *parts: str) -> str:
    return ":".join([kind, short_key(*parts)[:12]])


def fingerprint_tags(kind: str, scope: str, fingerprints: Iterable[str]) -> set[str]:
    return {f"{tag(kind, scope)[: len(kind) + 7]}:{each}" for each in fingerprints}
