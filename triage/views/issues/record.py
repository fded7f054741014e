"""The stored failures and results from which topics are drawn."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import fields
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Row, select

from triage.core.names import name_parts
from triage.history.cache import HistoryCache
from triage.history.outcomes import is_same_subject
from triage.store import app_schema, runs, schema, test_sets
from triage.store.rows import as_record
from triage.views.issues.problem import Occurrence, Problem

WINDOW, LONG_WINDOW = timedelta(days=30), timedelta(days=90)
_LONGEST_WAIT = timedelta(hours=1)
_CHANCE = 0.05
_Key = TypeVar("_Key", bound=Hashable)
_job, _failure, _signature = schema.jobs.c, schema.failures.c, schema.signatures.c
_RESULT = ("id", "time", "attempt", "run", "sha", "branch", "event", "pr", "state", "test_set")


def grouped(
    found: Iterable[Occurrence], key: Callable[[Occurrence], _Key]
) -> dict[_Key, list[Occurrence]]:
    groups = defaultdict(list)
    for each in found:
        groups[key(each)].append(each)
    return groups


class Record:
    def __init__(self, history_cache: HistoryCache, now: datetime) -> None:
        self.history_cache, self.repo, self.now = history_cache, history_cache.repo, now
        unread = runs.runs_where(history_cache.connection, self.repo, ~app_schema.runs.c.is_read)
        # A run is judged whole, unless a job of it runs for long or finds no runner.
        awaited = (run for run in unread if run.conclusion or now - run.started < _LONGEST_WAIT)
        self._unread = {(str(run.id), run.attempt) for run in awaited}
        self._ended = [run for run in unread if run.conclusion]
        self.of_leg = cache(self._of_leg)
        self._ran = cache(self._tests_in)

    def has_a_final_one(self, seen: list[Occurrence]) -> bool:
        """A failure whose run is being repeated may yet prove flaky."""
        repeated = {run for run, _ in self._unread}
        return any(each.run not in repeated for each in seen)

    def has_no_unread_past(self, seen: list[Occurrence]) -> bool:
        """Runs are read in any order, and an earlier one may hold a pass."""
        first = seen[0]
        alike = (r for r in self._ended if (r.workflow, r.branch) == (first.workflow, first.branch))
        return all(run.created > first.time for run in alike)

    def sightings(self, window: timedelta, *conditions: ColumnElement[bool]) -> list[Occurrence]:
        """Oldest first."""
        tables = (_failure, _job, _signature)
        columns = [next(t[f.name] for t in tables if f.name in t) for f in fields(Occurrence)]
        query = (
            select(*columns)
            .select_from(schema.failures.join(schema.jobs))
            .join(schema.signatures, _signature.id == _failure.signature_id)
            .where(_failure.repo_id == self.repo.id, _failure.time >= self.now - window)
            .where(_failure.cause != "downstream", *conditions)
        )
        found = [as_record(Occurrence, row) for row in self._read(query)]
        return sorted(found, key=lambda each: (*each.order, each.name, each.position))

    def last_months(self, groups: dict[_Key, list[Occurrence]]) -> dict[_Key, list[Occurrence]]:
        """Each group's 30 days up to its last sighting, so that mere time changes no rate."""
        return {
            key: [each for each in seen if each.time >= seen[-1].time - WINDOW]
            for key, seen in groups.items()
            if seen[-1].time - WINDOW >= self.now - LONG_WINDOW
        }

    def results(self, window: timedelta, condition: ColumnElement[bool]) -> list[Row[Any]]:
        """Of jobs that ran our own code, newest first."""
        query = select(*(_job[name] for name in _RESULT)).where(
            _job.repo_id == self.repo.id, _job.time >= self.now - window, ~_job.from_fork, condition
        )
        return sorted(self._read(query), key=lambda row: (row.time, row.attempt, row.id))[::-1]

    def fingerprints(self, cluster: str) -> list[str]:
        """All that the cluster has ever had, so that an issue outlives a new algorithm."""
        query = select(_signature.fingerprint).where(
            _signature.repo_id == self.repo.id, _signature.cluster == cluster
        )
        return list(self.history_cache.connection.scalars(query))

    def passes(self, result: Row[Any], sighting: Occurrence) -> bool | None:
        """Whether what failed in the sighting passed in this result. None if it did not run."""
        test = sighting.test
        if result.state == "tests-failed" and self.history_cache.result(result.id).failures_of(
            test
        ):
            return False
        if test and result.test_set:
            namesakes = self._ran(result.test_set).get(name_parts(test)[-1], ())
            return any(is_same_subject(test, each) for each in namesakes) or None
        return (result.state == "green" and not sighting.swallowed) or None

    def end_by_streak(self, topic: Problem) -> None:
        """End what comes and goes after so many passes that luck is unlikely at its old rate."""
        last = topic.sightings[-1]
        struck = {each.job_id for each in topic.sightings}
        tries, streak = len(struck), []
        for leg, seen in grouped(topic.sightings, lambda each: each.leg).items():
            is_unbroken = True
            for result in self.of_leg(leg):
                if result.time < last.time - WINDOW:
                    break
                if (result.time, result.attempt) <= last.order:
                    tries += result.id not in struck and result.state == "green"
                elif is_unbroken and (passed := self.passes(result, seen[-1])) is not None:
                    is_unbroken = passed
                    streak += [result.time] * passed
        # Two tries are added so that "2 of 2" does not pass for "always".
        rate = len(struck) / (tries + 2)
        topic.passes_needed = math.floor(math.log(_CHANCE) / math.log(1 - rate)) + 1
        topic.ended = max(streak) if len(streak) >= topic.passes_needed else None

    def _of_leg(self, leg: str) -> list[Row[Any]]:
        return self.results(LONG_WINDOW, (_job.leg == leg) & (_job.state != "void"))

    def _tests_in(self, digest: str) -> dict[str, list[str]]:
        by_last_part = defaultdict(list)
        for test in test_sets.load(self.history_cache.connection, self.repo, digest):
            by_last_part[name_parts(test)[-1]].append(test)
        return by_last_part

    def _read(self, query: Any) -> list[Row[Any]]:
        rows = self.history_cache.connection.execute(query)
        return [row for row in rows if (row.run, row.attempt) not in self._unread]
