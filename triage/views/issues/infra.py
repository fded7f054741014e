"""Infra faults that recur, and runners on which job after job meets one."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import Row

from classifiers.verdict import NOT_THE_MACHINE
from triage.core.context import is_named_runner
from triage.core.settings import IssueSettings
from triage.store.schema import failures, jobs
from triage.views.issues.problem import Occurrence, Problem, tag
from triage.views.issues.record import LONG_WINDOW, Record, grouped

_RECURS_WITHIN = timedelta(days=7)


def infra_topics(record: Record, settings: IssueSettings) -> Iterator[Problem]:
    def is_enough(seen: list[Occurrence]) -> bool:
        recent = [each for each in seen if each.time >= seen[-1].time - _RECURS_WITHIN]
        runs = {each.run for each in recent}
        return len(runs) >= settings.infra_runs and not _is_of_one_change(record, recent)

    # A fork gets no secrets, and can print whatever it likes.
    is_infra = (failures.c.verdict == "infra", failures.c.basis != "model", ~jobs.c.from_fork)
    found = [each for each in record.sightings(LONG_WINDOW, *is_infra) if not _is_expected(each)]
    of_runners = list(_runner_topics(record, found, settings.runner_streak))
    yield from of_runners
    explained = {each.job_id for topic in of_runners for each in topic.sightings}
    others = (each for each in found if each.job_id not in explained)
    # An infra fault strikes wherever the code happens to be, so it goes by rule and not by stack.
    by_rule = grouped(others, lambda each: str(each.decision["rule"] or each.cluster))
    for rule, seen in record.last_months(by_rule).items():
        topic = Problem("infra", rule, seen, {tag("infra", rule)}, is_enough)
        record.end_by_streak(topic)
        yield topic


def _is_expected(sighting: Occurrence) -> bool:
    """Dependabot's runs get no secrets either."""
    is_dependabot = sighting.author == "dependabot[bot]" or sighting.branch.startswith(
        "dependabot/"
    )
    return is_dependabot and sighting.cause in ("hf-auth", "credentials")


def _is_of_one_change(record: Record, seen: list[Occurrence]) -> bool:
    """What strikes one pull request or topic branch alone may be its own doing."""
    pushed = {each.job_id for each in seen if each.event == "push"}
    topical = {each.job_id for each in seen if not record.repo.watches(each.branch)} & pushed
    return len({s.pr or (s.branch if s.job_id in topical else s.job_id) for s in seen}) == 1


def _runner_topics(record: Record, found: list[Occurrence], length: int) -> Iterator[Problem]:
    def is_enough(seen: list[Occurrence]) -> bool:
        return len({s.job_id for s in seen}) >= length and not _is_of_one_change(record, seen)

    on_machines = (
        each
        for each in found
        if each.cause not in NOT_THE_MACHINE and is_named_runner(each.runner, each.runner_labels)
    )
    for runner, seen in grouped(on_machines, lambda each: each.runner or "").items():
        by_job = grouped(seen, lambda each: each.job_id)
        if len(by_job) < length:
            continue
        results = record.results(LONG_WINDOW, jobs.c.runner == runner)
        telling = [each for each in results if each.id in by_job or each.state != "void"]
        healthy: list[Row[Any]] = []
        for is_struck, group in groupby(((r.id in by_job, r) for r in telling), itemgetter(0)):
            stretch = [result for _, result in group]
            streak = [s for result in reversed(stretch) for s in by_job.get(result.id, ())]
            if is_struck and is_enough(streak):
                topic = Problem("runner", runner, streak, {tag("runner", runner)}, is_enough)
                topic.passes_needed = length
                topic.ended = healthy[0].time if len(healthy) >= length else None
                yield topic
                break
            healthy += [result for result in stretch if result.state == "green"]
