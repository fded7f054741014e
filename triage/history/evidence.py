"""Collect from the store the history that bears on one job's failures."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from classifiers.evidence import Correction, Flake, History, LaterPass
from classifiers.flakes import FLAKE_WINDOW
from triage.analysis.results import Diagnosis
from triage.blame.relevance import ChangedFiles, changes_environment
from triage.core.context import JobContext
from triage.environment.difference import changes, relevant
from triage.fingerprint.match import match
from triage.history.base import BaseResults
from triage.history.cache import HistoryCache
from triage.history.outcomes import JobOutcomes, is_same_subject
from triage.history.streak import failing_streak
from triage.store.jobs import subject_of


class Gatherer:
    def __init__(self, history_cache: HistoryCache, job_id: int) -> None:
        self._memory, self._repo, self._neighbours = (
            history_cache,
            history_cache.repo,
            history_cache.neighbours,
        )
        self._job = history_cache.result(job_id).stored
        self._context = self._job.context
        self._changed = ChangedFiles(self._context.changed_files)
        self._changes_environment = changes_environment(self._context.changed_files)

    def history(self, judged: Diagnosis) -> History:
        context = self._context
        cluster = self._memory.cluster(judged.cluster) if judged.cluster else None
        later_pass = self._later_pass(judged)
        # A hot flake has hundreds of others, which a pass on the same code makes needless.
        is_proven = later_pass and not later_pass.changed_packages
        history = History(
            context.sha,
            context.time,
            context.pr,
            context.author,
            correction=self._correction(judged) if cluster and cluster.pinned else None,
            later_pass=later_pass,
            flakes=() if is_proven else self._flakes(judged),
            flake_fixed_at=cluster.fixed_at if cluster else None,
            base=self._base.of(judged),
            attempts_in_a_row=self._attempts_in_a_row(judged),
            cause_repeats=bool(judged.infra_cause)
            and any(other.has_infra_cause(judged.infra_cause) for other in self._adjacent),
            changes_test=self._changed.hold_test_of(judged.failure),
            changes_environment=self._changes_environment,
        )
        if history.flakes or history.correction or judged.evidence.suggestion:
            streak = failing_streak(self._memory, judged.failure.test, context.leg, context.time)
            history = replace(history, default_branch_streak=streak)
        return history

    @cached_property
    def _peers(self) -> list[JobOutcomes]:
        ids = self._neighbours.on_commit(self._context.leg, self._context.sha)
        return [self._memory.result(each) for each in ids if each != self._job.id]

    @cached_property
    def _attempts(self) -> dict[int, JobOutcomes]:
        return {p.context.attempt: p for p in self._peers if p.context.run == self._context.run}

    @cached_property
    def _adjacent(self) -> list[JobOutcomes]:
        if self._context.pr is None:
            return []
        attempt = self._context.attempt
        ids = self._neighbours.beside_on_pr(self._job.id, self._context)
        attempts = [self._attempts[n] for n in (attempt - 1, attempt + 1) if n in self._attempts]
        return [*attempts, *map(self._memory.result, ids)]

    def _correction(self, judged: Diagnosis) -> Correction | None:
        """The latest that speaks of this test and job. A correction to `real` speaks of all."""
        leg, test = self._context.leg, judged.failure.test or ""
        for row in self._memory.corrections(judged.cluster or ""):
            covers = leg in row.legs and (
                test in row.subjects or any(is_same_subject(test, each) for each in row.subjects)
            )
            if covers or row.verdict == "real":
                is_later = self._job.id > row.last_job_id
                return Correction(row.verdict, row.cause, row.who, row.time, covers, is_later)
        return None

    def _later_pass(self, judged: Diagnosis) -> LaterPass | None:
        passes = []
        for peer in self._peers:
            if _repeats(peer.context, self._context) and peer.has_passed(
                judged.failure.test, trust_green=not self._job.result.job.swallowed
            ):
                moved = relevant(changes(self._job.packages, peer.stored.packages), judged.failure)
                same_run = peer.context.run == self._context.run
                passes.append(LaterPass(peer.context.attempt, same_run, tuple(map(str, moved[:5]))))
        return min(passes, key=lambda each: bool(each.changed_packages), default=None)

    def _attempts_in_a_row(self, judged: Diagnosis) -> int:
        def same(attempt: int) -> bool:
            return attempt in self._attempts and self._attempts[attempt].has_same_failure(judged)

        own, reach = self._context.attempt, len(self._attempts)
        runs = (range(own - 1, own - 1 - reach, -1), range(own + 1, own + 1 + reach))
        return 1 + sum(len(list(takewhile(same, run))) for run in runs)

    def _flakes(self, judged: Diagnosis) -> tuple[Flake, ...]:
        if judged.signature.is_generic or judged.failure.passed_on_retry:
            return ()
        test, time = judged.failure.test, self._context.time
        rows = self._neighbours.flakes(
            subject_of(test, self._context.leg), time - FLAKE_WINDOW, time
        )
        alike = {
            (name, signature)
            for name, signature in {(row.test, row.signature_id) for row in rows}
            if is_same_subject(test, name)
            and match(judged.signature, self._memory.signature(signature))
        }
        return tuple(
            Flake(
                row.sha,
                row.time,
                on_watched_branch=self._repo.watches(row.branch) and not row.from_fork,
                pr=row.pr,
                author=row.author,
                merged=row.number is not None,
                from_fork=row.from_fork,
            )
            for row in rows
            if (row.test, row.signature_id) in alike
        )

    @cached_property
    def _base(self) -> BaseResults:
        attempts = (self._context, *(each.context for each in self._attempts.values()))
        return BaseResults(self._memory, self._context, min(each.time for each in attempts))


def _repeats(later: JobContext, first: JobContext) -> bool:
    """Whether a job of the same commit came later, and tested the same code."""
    if later.run == first.run:
        return later.attempt > first.attempt
    for context in (later, first):
        # A PR's run tests a merge with the base of its day. Other events bring inputs of their own.
        is_known_merge = context.event == "pull_request" and context.base_sha
        if not (is_known_merge or context.event in (None, "push", "schedule", "merge_group")):
            return False
    return later.time > first.time and later.base_sha == first.base_sha
