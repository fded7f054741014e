"""What moved in the environment when each failure of a job began."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import cache

from sqlalchemy import ColumnElement, select

from triage.analysis.results import Diagnosis, JobResult
from triage.blame.relevance import ChangedFiles, changes_environment
from triage.environment.difference import Cleared, Difference, Doubt, EnvironmentChange, compare
from triage.environment.naming import name_of
from triage.history.cache import HistoryCache
from triage.history.legs import add_legs
from triage.history.other_prs import OtherPulls
from triage.history.timeline import RUN_COLUMNS, Run, Timeline, Trace
from triage.store.jobs import context_of
from triage.store.schema import jobs


def add_shifts(history_cache: HistoryCache, job_id: int, judged: JobResult) -> None:
    """Set `shift` on the real failures, and what the run's other legs did. No verdict changes."""
    real = [
        each
        for each in judged.failures
        if each.verdict.outcome == "real" and each.verdict.cause != "downstream"
    ]
    if real:
        _Onsets(history_cache, job_id).explain(real)
        add_legs(history_cache, job_id, judged)


class _Onsets:
    def __init__(self, history_cache: HistoryCache, job_id: int) -> None:
        self._memory = history_cache
        self._job = history_cache.connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
        self._context = context = context_of(self._job)
        self._base = context.base_branch or history_cache.repo.default_branch
        self._timeline = Timeline(history_cache, context.leg)
        self._others = OtherPulls(history_cache, context, self._timeline.environment)
        self._changed = ChangedFiles(context.changed_files)
        self._edits_pins = changes_environment(context.changed_files)
        self._moved = cache(self._moved_between)
        self._versions = cache(self._versions_in)
        self._edits = cache(self._edits_file)

    def explain(self, found: list[Diagnosis]) -> None:
        context = self._context
        own = jobs.c.pr == context.pr if context.pr is not None else self._on(context.branch)
        earlier = (jobs.c.time < context.time) | (
            (jobs.c.run == context.run) & (jobs.c.attempt < context.attempt)
        )
        traces = self._timeline.trace(found, own, earlier)
        if context.pr is None:
            self._as_on_a_branch(trace for trace in traces if trace.passed)
            if self._memory.repo.watches(context.branch):
                return
            traces = [trace for trace in traces if not trace.passed]
        self._as_a_proposal(traces)

    def _as_on_a_branch(self, traces: Iterable[Trace]) -> None:
        for trace in traces:
            environment_change = self._shift(trace, trace.onset or self._job)
            if environment_change and trace.passed and (suspect := environment_change.suspect):
                others = self._others.with_failure(trace.diagnosis, suspect, trace.passed.time)
                environment_change = replace(
                    environment_change, other_prs=len({each.pr for each in others})
                )
            trace.diagnosis.environment_change = environment_change

    def _as_a_proposal(self, own: list[Trace]) -> None:
        """A failure that the base has too began there. Any other began with the proposal."""
        inherited = [trace.diagnosis for trace in own if trace.diagnosis.verdict.preexisting]
        self._as_on_a_branch(self._on_base(inherited, self._time_of_base()))
        own = [trace for trace in own if not trace.diagnosis.verdict.preexisting]
        latest = self._on_base([trace.diagnosis for trace in own], None)
        by_onset: dict[datetime, list[tuple[Trace, Trace]]] = defaultdict(list)
        for trace, now in zip(own, latest, strict=True):
            by_onset[(trace.onset or self._job).time].append((trace, now))
        for time, group in by_onset.items():
            before = self._on_base([trace.diagnosis for trace, _ in group], time)
            for (trace, now), then in zip(group, before, strict=True):
                if now.onset and now.passed and now.passed.time <= time:
                    self._as_on_a_branch([now])
                else:
                    trace.diagnosis.environment_change = self._proposed(trace, then, now)

    def _proposed(self, own: Trace, base: Trace, now: Trace) -> EnvironmentChange | None:
        judged, onset = own.diagnosis, own.onset or self._job
        environment_change = self._shift(base, onset)
        if not (environment_change and environment_change.suspect and base.passed):
            return environment_change
        if others := self._others.with_failure(
            judged, environment_change.suspect, base.passed.time
        ):
            on_this_leg = [each for each in others if each.leg == self._context.leg]
            first = min([onset, *on_this_leg], key=lambda run: run.time)
            at_first = self._shift(base, first)
            environment_change = at_first if at_first and at_first.changes else environment_change
            return replace(environment_change, other_prs=len({each.pr for each in others}))
        environment_change = self._shift(base, onset, own.passed, now.passed)
        return (
            replace(environment_change, doubt=self._doubt(judged))
            if environment_change and environment_change.changes
            else environment_change
        )

    def _shift(self, trace: Trace, onset: Run, *passes: Run | None) -> EnvironmentChange | None:
        """`passes` are other runs without the failure: a version that they had explains nothing."""
        if trace.passed is None or (moved := self._moved(trace.passed.id, onset.id)) is None:
            return None
        cleared = (self._versions(run.id) for run in (trace.quiet, *passes) if run)
        return moved.environment_change(trace.diagnosis.failure, trace.passed.sha, *cleared)

    def _doubt(self, judged: Diagnosis) -> Doubt:
        if self._edits_pins:
            return "edits-pins"
        failure = judged.failure
        files = [frame.file for frame in failure.frames]
        files.append(failure.details.get("location", "").rstrip("0123456789:"))
        is_edited = self._changed.hold_test_of(failure) or any(map(self._edits, files))
        return "edits-code" if is_edited else "only-here"

    def _edits_file(self, file: str) -> bool:
        path = "/" + file.replace("\\", "/")
        return any(path.endswith(f"/{changed}") for changed in self._context.changed_files)

    def _on_base(self, found: list[Diagnosis], until: datetime | None) -> list[Trace]:
        limit = [jobs.c.time <= until] if until else []
        return self._timeline.trace(found, self._on(self._base), *limit)

    def _on(self, branch: str) -> ColumnElement[bool]:
        # The base of a stacked PR runs as a PR. The sum keeps the planner off the index of PRs.
        is_watched = self._memory.repo.watches(branch)
        ours = (jobs.c.pr + 0).is_(None) if is_watched else ~jobs.c.from_fork
        return (jobs.c.branch == branch) & ours

    def _time_of_base(self) -> datetime:
        context = self._context
        ids = self._memory.neighbours.on_commit(context.leg, context.base_sha or "")
        query = select(*RUN_COLUMNS).where(jobs.c.id.in_(ids), jobs.c.state != "void")
        runs = self._memory.connection.execute(query)
        return max((run.time for run in runs), default=context.time)

    def _moved_between(self, green: int, red: int) -> Difference | None:
        return compare(self._timeline.environment(green), self._timeline.environment(red))

    def _versions_in(self, job_id: int) -> Cleared:
        environment = self._timeline.environment(job_id)
        return {(name_of(key), version) for key, version in environment.items()}
