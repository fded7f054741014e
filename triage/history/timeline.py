"""Walk back through a job's runs, to where each of some failures began."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Row, select

from triage.analysis.results import Diagnosis
from triage.core.names import name_parts
from triage.history.cache import HistoryCache
from triage.history.outcomes import is_same_subject
from triage.store import test_sets
from triage.store.jobs import subject_of
from triage.store.schema import failures, jobs, signatures

Run = Row[*tuple[Any, ...]]
RUN_COLUMNS = (jobs.c.id, jobs.c.sha, jobs.c.time, jobs.c.state, jobs.c.test_set)
_PAGES = (1, 4, 16, 64, *[256] * 20)
_MAX_LISTED = 500
# A test that so many runs leave out of their lists is new, or has long been skipped.
_MAX_ABSENCES = 10


@dataclass(slots=True)
class Trace:
    """What the runs say of one failure."""

    diagnosis: Diagnosis
    passed: Run | None = None
    """The last in which its test, or else its job, passed."""
    onset: Run | None = None
    """The first since then with this failure."""
    quiet: Run | None = None
    """The last between those two whose tests ran without it, though it names no passes."""
    absences: int = 0


class Timeline:
    """Reads a few columns of each run: loading whole jobs would cost seconds for a long streak."""

    def __init__(self, history_cache: HistoryCache, leg: str) -> None:
        self._connection, self._repo, self._leg = history_cache.connection, history_cache.repo, leg
        self.environment = cache(self._environment)
        self._names = cache(self._load_names)
        self._by_function = cache(self._index_names)
        self._subject = cache(lambda test: subject_of(test, leg))

    def trace(self, found: Sequence[Diagnosis], *where: ColumnElement[bool]) -> list[Trace]:
        traces = pending = [Trace(judged) for judged in found]
        for page in self._pages(where) if found else ():
            failed = self._failures_in(
                page, {self._subject(t.diagnosis.failure.test) for t in pending}
            )
            for run in page:
                pending = [each for each in pending if self._goes_on(each, run, failed[run.id])]
            if not pending:
                break
        return traces

    def _goes_on(self, trace: Trace, run: Run, failed: dict[str, list[Any]]) -> bool:
        test = trace.diagnosis.failure.test
        is_failing = is_retried = False
        for _, _, other, retried, cluster in failed.get(self._subject(test), ()):
            if other == test or is_same_subject(test, other):
                is_failing, is_retried = is_failing or not retried, is_retried or retried
                if not retried and cluster == trace.diagnosis.cluster:
                    trace.onset, trace.quiet = run, None
        if is_failing:
            return True
        if test is None or (run.test_set is None and not is_retried):
            has_passed = run.state == "green"
            if test and run.state == "tests-failed":
                trace.quiet = trace.quiet or run
        else:
            has_passed = is_retried or self._ran(run.test_set, test)
            trace.absences += not has_passed and run.state != "failed"
        trace.passed = run if has_passed else None
        return not has_passed and trace.absences < _MAX_ABSENCES

    def _pages(self, where: Sequence[ColumnElement[bool]]) -> Iterator[Sequence[Run]]:
        query = (
            select(*RUN_COLUMNS)
            .where(jobs.c.repo_id == self._repo.id, jobs.c.leg == self._leg, *where)
            .where(jobs.c.state != "void")
            .order_by(jobs.c.time.desc(), jobs.c.attempt.desc(), jobs.c.run.desc())
        )
        done = 0
        for size in _PAGES:
            page = self._connection.execute(query.offset(done).limit(size)).all()
            yield page
            if len(page) < size:
                return
            done += size

    def _failures_in(
        self, page: Sequence[Run], subjects: set[str]
    ) -> dict[int, dict[str, list[Any]]]:
        own = failures.c
        query = (
            select(own.job_id, own.subject, own.test, own.passed_on_retry, signatures.c.cluster)
            .join(signatures, signatures.c.id == own.signature_id)
            .where(own.job_id.in_([run.id for run in page if run.state != "green"]))
        )
        if len(subjects) <= _MAX_LISTED:
            query = query.where(own.subject.in_(subjects))
        found: dict[int, dict[str, list[Any]]] = defaultdict(dict)
        for row in self._connection.execute(query):
            found[row[0]].setdefault(row[1], []).append(row)
        return found

    def _ran(self, digest: str, test: str) -> bool:
        if test in self._names(digest):
            return True
        others = self._by_function(digest).get(name_parts(test)[-1], ())
        return any(is_same_subject(test, other) for other in others)

    def _load_names(self, digest: str) -> frozenset[str]:
        return frozenset(test_sets.load(self._connection, self._repo, digest))

    def _index_names(self, digest: str) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self._names(digest):
            index[name_parts(name)[-1]].append(name)
        return index

    def _environment(self, job_id: int) -> dict[str, str]:
        return dict(self._connection.scalar(select(jobs.c.packages).where(jobs.c.id == job_id)))
