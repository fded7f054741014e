"""Old against new: which failures of two readings of a job are the same, and what changed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from classifiers.verdict import Verdict
from triage.analysis.results import Diagnosis
from triage.core.context import JobContext, Repository
from triage.store.jobs import StoredJob

Place = tuple[str | None, str]


@dataclass(frozen=True, slots=True)
class Revision:
    repo: str
    context: JobContext
    test: str | None
    line: str
    cluster: str | None
    old: Verdict | None
    new: Verdict | None


def ancestors(old: list[Diagnosis], new: list[Diagnosis]) -> dict[int, Diagnosis]:
    """For each position of a new failure, the old failure that it is another reading of."""
    pairs = _paired([_place(each) for each in old], [_place(each) for each in new])
    return {after: old[before] for after, before in pairs.items()}


def _place(judged: Diagnosis) -> Place:
    return judged.failure.test, judged.shown.line


def _paired(old: list[Place], new: list[Place]) -> dict[int, int]:
    """New positions to old ones: by test and line, and then by test alone."""
    pairs: dict[int, int] = {}
    for width in (2, 1):
        free: dict[object, list[int]] = {}
        for position in sorted(set(range(len(old))) - set(pairs.values()), reverse=True):
            free.setdefault(old[position][:width], []).append(position)
        for position, place in enumerate(new):
            if position not in pairs and free.get(place[:width]):
                pairs[position] = free[place[:width]].pop()
    return pairs


def verdicts_of(stored: StoredJob) -> list[tuple[Place, str | None, Verdict]]:
    return [(_place(each), each.cluster, each.verdict) for each in stored.result.failures]


def compare(
    repo: Repository, stored: StoredJob, before: list[tuple[Place, str | None, Verdict]]
) -> Iterator[Revision]:
    after = verdicts_of(stored)
    pairs = _paired([each[0] for each in before], [each[0] for each in after])
    for position, (place, cluster, new) in enumerate(after):
        old = before[pairs[position]][2] if position in pairs else None
        if old is None or (old.outcome, old.cause, old.preexisting) != (
            new.outcome,
            new.cause,
            new.preexisting,
        ):
            yield Revision(repo.name, stored.context, *place, cluster, old, new)
    for position in sorted(set(range(len(before))) - set(pairs.values())):
        place, cluster, old = before[position]
        yield Revision(repo.name, stored.context, *place, cluster, old, None)
