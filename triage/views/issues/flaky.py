"""Failures that passed when run again, on several commits."""

from __future__ import annotations

from collections.abc import Iterator

from sqlalchemy import select

from triage.core.settings import IssueSettings
from triage.store.schema import failures, jobs, merged_pulls, signatures
from triage.views.issues.problem import Occurrence, Problem, fingerprint_tags
from triage.views.issues.record import LONG_WINDOW, Record, grouped


def flaky_topics(record: Record, settings: IssueSettings) -> Iterator[Problem]:
    def is_enough(seen: list[Occurrence]) -> bool:
        # What one PR does on all its commits may be that PR's own doing.
        places = {each.pr or each.sha for each in seen if each.proves_flake}
        return len(places) >= settings.flaky_commits

    merged = select(merged_pulls.c.number).where(merged_pulls.c.repo_id == record.repo.id)
    found = record.sightings(
        LONG_WINDOW,
        failures.c.verdict == "flaky",
        failures.c.basis != "model",
        signatures.c.cluster.is_not(None),
        ~jobs.c.from_fork | jobs.c.pr.in_(merged),
    )
    counted = (each for each in found if each.pr or each.event != "push" or _watched(record, each))
    by_cluster = grouped(counted, lambda each: each.cluster or "")
    for cluster, seen in record.last_months(by_cluster).items():
        tags = fingerprint_tags("flaky", "", record.fingerprints(cluster))
        topic = Problem("flaky", "", seen, tags, is_enough)
        record.end_by_streak(topic)
        yield topic


def _watched(record: Record, sighting: Occurrence) -> bool:
    return record.repo.watches(sighting.branch)
