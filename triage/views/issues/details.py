"""A topic with all that its issue tells: an example, what changed, the legs and the owners."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from sqlalchemy import select

from triage.analysis.results import Diagnosis, JobResult
from triage.core.owners import Owners
from triage.environment.matrix import separating
from triage.history.cache import HistoryCache
from triage.history.onset import add_shifts
from triage.store import jobs, schema
from triage.views.issues.problem import Occurrence, Problem


@dataclass(frozen=True, slots=True)
class ProblemDetails:
    topic: Problem
    example: Diagnosis
    owners: list[str]
    only_on: str | None

    @property
    def incident(self) -> str | None:
        return self.example.environment_change.incident if self.example.environment_change else None


class Stories:
    def __init__(self, history_cache: HistoryCache, codeowners: str) -> None:
        self._memory = history_cache
        self._owners = Owners(codeowners)
        self._job = cache(self._load)
        self._green = cache(self._green_in)

    def of(self, topic: Problem) -> ProblemDetails:
        last = self._most_telling(topic)
        example = self._job(last.job_id, topic.kind == "broken").failures[last.position]
        if topic.kind in ("infra", "runner"):
            return ProblemDetails(topic, example, [], None)
        only_on = None
        if topic.kind == "broken":
            only_on = separating({each.name for each in topic.sightings}, self._green(last.run))
        return ProblemDetails(topic, example, self._owners.of(example.failure), only_on)

    def _most_telling(self, topic: Problem) -> Occurrence:
        """Of the legs on which it last failed, only some may have written a report."""
        last = topic.sightings[-1]
        legs = (s for s in reversed(topic.sightings) if (s.run, s.test) == (last.run, last.test))
        return max(
            legs, key=lambda s: len(self._job(s.job_id, False).failures[s.position].failure.details)
        )

    def _load(self, job_id: int, with_shifts: bool) -> JobResult:
        judged = jobs.load(self._memory.connection, job_id).result
        if with_shifts:
            add_shifts(self._memory, job_id, judged)
        return judged

    def _green_in(self, run: str) -> set[str]:
        table = schema.jobs.c
        query = select(table.name).where(
            table.repo_id == self._memory.repo.id, table.run == run, table.state == "green"
        )
        return set(self._memory.connection.scalars(query))
