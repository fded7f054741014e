"""What a job did on the code that a change is built on."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from functools import cached_property

from classifiers.evidence import Base
from classifiers.guards import BASE_WATCH
from triage.analysis.results import Diagnosis
from triage.core.context import JobContext
from triage.history.cache import HistoryCache
from triage.history.outcomes import JobOutcomes
from triage.store import repositories


class BaseResults:
    def __init__(
        self, history_cache: HistoryCache, context: JobContext, run_began: datetime
    ) -> None:
        self._memory, self._context, self._run_began = history_cache, context, run_began
        self._branch = context.base_branch or history_cache.repo.default_branch
        is_change = (
            context.pr or context.base_branch or not history_cache.repo.watches(context.branch)
        )
        self._result = self._find(with_void=False) if is_change else None

    def of(self, judged: Diagnosis) -> Base | None:
        result, history_cache = self._result, self._memory
        if result is None or result.context.sha == self._context.sha:
            return None
        base = Base(self._branch, result.context.sha, green=self._is_green(result, judged))
        if not result.has_same_failure(judged):
            return base
        parent = result.context.pr
        if parent and not repositories.is_merged(
            history_cache.connection, history_cache.repo, parent
        ):
            return replace(base, has_same_failure=True, unmerged_pr=parent)
        fixed = any(
            each.context.time > result.context.time and each.has_passed(judged.failure.test)
            for each in self._latest
        )
        return replace(base, has_same_failure=True, since_fixed=fixed)

    def _is_green(self, result: JobOutcomes, judged: Diagnosis) -> bool:
        """An older pass does not count once the base has met the same infra failure."""
        if result.stored.state != "green":
            return False
        last = judged.infra_cause and self._last_of_any_kind
        return not (last and last.has_infra_cause(judged.infra_cause))

    @cached_property
    def _last_of_any_kind(self) -> JobOutcomes | None:
        return self._find(with_void=True)

    @cached_property
    def _latest(self) -> list[JobOutcomes]:
        until = self._context.time + BASE_WATCH
        ids = self._memory.neighbours.on_branch(self._context.leg, self._branch, until)
        return [self._memory.result(each) for each in ids[:1]]

    def _find(self, with_void: bool) -> JobOutcomes | None:
        """On the base commit that was tested, or else the base branch's last before this run."""
        history_cache, leg, sha = self._memory, self._context.leg, self._context.base_sha
        for each in reversed(history_cache.neighbours.on_commit(leg, sha) if sha else []):
            if with_void or history_cache.result(each).stored.state != "void":
                return history_cache.result(each)
        with_prs = not history_cache.repo.watches(self._branch)
        ids = history_cache.neighbours.on_branch(
            leg, self._branch, self._run_began, with_prs, with_void
        )
        return history_cache.result(ids[0]) if ids else None
