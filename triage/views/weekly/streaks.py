"""Walk back through one job's results on a branch, to where its failing tests last passed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, select

from triage.core.context import Repository
from triage.store import schema, test_sets
from triage.views.weekly.subjects import Subjects

_REACH = timedelta(days=90)
_PAGE = 40
_job, _failure = schema.jobs.c, schema.failures.c


@dataclass(slots=True)
class Streak:
    """A test's failures in a row, up to its latest result."""

    last: Row[Any]
    position: int
    """Of the failure, in the last job."""
    first: Row[Any]
    length: int = 1
    last_pass: Row[Any] | None = None


class Streaks:
    def __init__(
        self, connection: Connection, repo: Repository, subjects: Subjects, until: datetime
    ) -> None:
        self._connection, self._repo, self._until = connection, repo, until
        self._subjects = subjects
        self._named_in = lru_cache(maxsize=64)(self._read_names)
        self._meant_by = lru_cache(maxsize=100_000)(lambda test: subjects.among([test]))

    def of(self, leg: str, branch: str, suspects: set[int]) -> dict[int, Streak]:
        """For those of the suspects whose latest result is a real failure."""
        streaks: dict[int, Streak] = {}
        unsettled = set(suspects)
        for job, failures in self._results(leg, branch):
            for subject in list(unsettled):
                failure, streak = failures.get(subject), streaks.get(subject)
                if failure is not None and failure.verdict in ("infra", "unknown"):
                    continue
                if failure is None or (failure.proves_flake and failure.verdict == "flaky"):
                    passed = failure is not None or self._passed(job, subject)
                    if streak and passed:
                        streak.last_pass = job
                    # A later green job ends it too: the test has been removed, skipped or moved.
                    if passed or (job.state == "green" and not streak):
                        unsettled.remove(subject)
                elif streak:
                    streak.first, streak.length = job, streak.length + 1
                elif failure.verdict == "real":
                    streaks[subject] = Streak(job, failure.position, job)
                else:
                    unsettled.remove(subject)
            if not unsettled:
                break
        return streaks

    def _passed(self, job: Row[Any], subject: int) -> bool:
        return subject in self._named_in(job.test_set) if job.test_set else job.state == "green"

    def _read_names(self, digest: str) -> set[int]:
        return self._subjects.among(test_sets.load(self._connection, self._repo, digest))

    def _results(self, leg: str, branch: str) -> Iterator[tuple[Row[Any], dict[int, Row[Any]]]]:
        """The latest first, each with its failures by subject."""
        jobs = self._connection.execute(
            select(_job.id, _job.name, _job.runner_labels, _job.sha, _job.time, _job.url)
            .add_columns(_job.state, _job.test_set)
            .where(_job.repo_id == self._repo.id, _job.leg == leg, _job.branch == branch)
            .where(_job.time >= self._until - _REACH, _job.time < self._until)
            # The sum keeps the planner off the index of PRs.
            .where((_job.pr + 0).is_(None), ~_job.from_fork, _job.state != "void")
            .order_by(_job.time.desc(), _job.attempt.desc(), _job.run.desc())
        ).all()
        for start in range(0, len(jobs), _PAGE):
            page = jobs[start : start + _PAGE]
            failures = self._failures([job.id for job in page])
            yield from ((job, failures[job.id]) for job in page)

    def _failures(self, job_ids: list[int]) -> dict[int, dict[int, Row[Any]]]:
        query = (
            select(_failure.job_id, _failure.position, _failure.test)
            .add_columns(_failure.verdict, _failure.proves_flake)
            .where(_failure.job_id.in_(job_ids), _failure.test.is_not(None))
            # Where a test failed in two ways, the real failure comes last and stays.
            .order_by(_failure.verdict == "real", _failure.position.desc())
        )
        found: dict[int, dict[int, Row[Any]]] = defaultdict(dict)
        for row in self._connection.execute(query):
            known = self._subjects.of_test.get(row.test)
            for subject in self._meant_by(row.test) if known is None else [known]:
                found[row.job_id][subject] = row
        return found
