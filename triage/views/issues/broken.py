"""Real failures on a watched branch or a schedule. Each branch has its own state."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from triage.core.actions import stem
from triage.core.settings import Settings
from triage.store.schema import failures, jobs, signatures
from triage.views.issues.problem import Occurrence, Pass, Problem, ProblemKind, fingerprint_tags
from triage.views.issues.record import LONG_WINDOW, Record, grouped

_RESULTS_SEARCHED = 200
# So many green results without a test or a leg show that it was removed.
_RESULTS_WITHOUT = 5


@dataclass(frozen=True, slots=True)
class _Stretch:
    """The latest unbroken failures of one test in one job."""

    sightings: list[Occurrence]
    last_green: Pass | None = None
    ended: datetime | None = None


def broken_topics(record: Record, settings: Settings) -> Iterator[Problem]:
    def is_certain(seen: list[Occurrence]) -> bool:
        return record.has_a_final_one(seen) and record.has_no_unread_past(seen)

    on_a_branch = (jobs.c.pr.is_(None), ~jobs.c.from_fork, ~failures.c.passed_on_retry)
    found = record.sightings(LONG_WINDOW, signatures.c.cluster.is_not(None), *on_a_branch)
    watched = (each for each in found if settings.watches(record.repo, each.branch, each.event))
    for (cluster, branch), seen in grouped(watched, lambda s: (s.cluster or "", s.branch)).items():
        real = grouped((s for s in seen if s.verdict == "real"), lambda s: (s.leg, s.test))
        stretches = [_stretch(record, each) for each in real.values()]
        # What has since been corrected, or shown to be flaky, is over as well.
        stretches = stretches or [_Stretch(seen, ended=seen[-1].time)]
        never = [each for each in stretches if _never_passed(each)]
        parts: dict[ProblemKind, list[_Stretch]] = {
            "never": never,
            "broken": [each for each in stretches if not _never_passed(each)],
        }
        for kind, own in parts.items():
            if own:
                tags = fingerprint_tags(kind, branch, record.fingerprints(cluster))
                yield replace(_topic(kind, branch, tags, own, seen), is_enough=is_certain)


def _never_passed(stretch: _Stretch) -> bool:
    return stretch.sightings[-1].swallowed and not (stretch.last_green or stretch.ended)


def _topic(
    kind: ProblemKind,
    branch: str,
    tags: set[str],
    stretches: list[_Stretch],
    seen: list[Occurrence],
) -> Problem:
    standing = [each for each in stretches if each.ended is None]
    shown = sorted(standing or stretches, key=lambda each: each.sightings[0].order)
    sightings = sorted((s for each in shown for s in each.sightings), key=lambda s: s.order)
    return Problem(
        kind,
        branch,
        sightings,
        tags,
        ended=None if standing else max(each.ended for each in stretches if each.ended),
        last_green=shown[0].last_green,
        earlier_shas={each.sha for each in seen if each.order < sightings[0].order},
    )


def _stretch(record: Record, seen: list[Occurrence]) -> _Stretch:
    last, failed = seen[-1], {each.job_id for each in seen}
    results = (
        result
        for result in record.of_leg(last.leg)
        if result.branch == last.branch and result.pr is None and result.id not in failed
    )
    events, without_it = {each.event for each in seen}, []
    for result in islice(results, _RESULTS_SEARCHED):
        passed, order = record.passes(result, last), (result.time, result.attempt)
        is_named = bool(last.test and result.test_set)
        # A push may run fewer tests than a schedule does.
        is_alike = result.event in events or result.event != "push"
        is_green = is_alike and result.state == "green" and not last.swallowed
        if order > last.order:
            without_it += [result.time] * (is_green and not passed)
            if (passed and (is_named or is_alike)) or len(without_it) >= _RESULTS_WITHOUT:
                return _Stretch(seen, ended=max([result.time, *without_it]))
        elif is_green or (passed and is_named):
            since = [each for each in seen if each.order > order] or [last]
            return _Stretch(since, Pass(result.sha, result.time), _dropped(record, last))
        elif passed and order < seen[0].order:
            return _Stretch(seen, Pass(result.sha, result.time), _dropped(record, last))
    return _Stretch(seen, ended=_dropped(record, last))


def _dropped(record: Record, last: Occurrence) -> datetime | None:
    """When its matrix had passed several times without this leg."""
    alike = (
        (jobs.c.time > last.time)
        & (jobs.c.workflow == last.workflow)
        & (jobs.c.branch == last.branch)
        & (jobs.c.event == last.event)
        & jobs.c.name.startswith(f"{stem(last.name)} (", autoescape=True)
    )
    later = [each for each in record.of_leg(last.leg) if each.time > last.time]
    if any(each.branch == last.branch for each in later):
        return None
    runs = {
        each.run: each.time for each in record.results(LONG_WINDOW, alike) if each.state == "green"
    }
    return max(runs.values()) if len(runs) >= _RESULTS_WITHOUT else None
