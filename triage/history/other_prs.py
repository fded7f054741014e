"""The other pull requests that have met a failure since a package moved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import cache

from sqlalchemy import select

from triage.analysis.results import Diagnosis
from triage.blame.relevance import changes_environment
from triage.core.context import JobContext
from triage.environment.difference import VersionChange
from triage.environment.naming import name_of
from triage.history.cache import HistoryCache
from triage.history.timeline import RUN_COLUMNS, Run
from triage.store.jobs import subject_of
from triage.store.schema import failures, jobs, signatures


class OtherPulls:
    def __init__(
        self,
        history_cache: HistoryCache,
        context: JobContext,
        environment: Callable[[int], dict[str, str]],
    ) -> None:
        self._connection, self._repo, self._context = (
            history_cache.connection,
            history_cache.repo,
            context,
        )
        self._environment = environment
        self._since: datetime | None = None
        self._jobs: dict[tuple[str, str | None], set[int]] = {}
        self._job = cache(self._independent_job)
        self._has_moved = cache(self._moved_in)

    def with_failure(self, judged: Diagnosis, change: VersionChange, since: datetime) -> list[Run]:
        """Their jobs, on any leg. Two PRs can make one error in different tests by themselves."""
        if judged.cluster is None:
            return []
        if self._since is None or since < self._since:
            self._since, self._jobs = since, self._failing_since(since)
        test = judged.failure.test
        ids = self._jobs.get((judged.cluster, test and subject_of(test, "")), ())
        found = filter(None, map(self._job, ids))
        return [job for job in found if job.time > since and self._has_moved(job.id, change)]

    def _failing_since(self, since: datetime) -> dict[tuple[str, str | None], set[int]]:
        own = failures.c
        query = (
            select(signatures.c.cluster, own.subject, own.test.is_not(None), own.job_id)
            .select_from(jobs)
            .join(failures, own.job_id == jobs.c.id)
            .join(signatures, signatures.c.id == own.signature_id)
            .where(jobs.c.repo_id == self._repo.id, jobs.c.time > since, own.verdict == "real")
            .where(jobs.c.pr > 0, jobs.c.pr != (self._context.pr or 0))
        )
        found = defaultdict(set)
        for cluster, subject, is_test, job_id in self._connection.execute(query):
            found[cluster, subject if is_test else None].add(job_id)
        return found

    def _independent_job(self, job_id: int) -> Run | None:
        """PRs of one author or one stack share their bugs, and one that edits pins has its own."""
        names = ("pr", "leg", "author", "branch", "base_branch", "changed_files")
        query = select(*RUN_COLUMNS, *(jobs.c[name] for name in names)).where(jobs.c.id == job_id)
        job, context = self._connection.execute(query).one(), self._context
        is_related = context.pr is not None and (
            (job.author is not None and job.author == context.author)
            or (job.base_branch == context.branch and not self._repo.watches(context.branch))
            or (context.base_branch == job.branch and not self._repo.watches(job.branch))
        )
        return None if is_related or changes_environment(job.changed_files) else job

    def _moved_in(self, job_id: int, change: VersionChange) -> bool:
        """Whether it had left the old version too. A later nightly counts, an unmoved leg not."""
        environment = self._environment(job_id)
        versions = [v for key, v in environment.items() if name_of(key) == change.name]
        return any(_is_like(version, change) for version in versions)


def _is_like(version: str, change: VersionChange) -> bool:
    release, old, new = (each.partition("+")[0] for each in (version, change.old, change.new))
    if old == new:
        return version != change.old and release == new
    stem = new.partition("dev")[0]
    is_nightly = "dev" in new and release.startswith(f"{stem}dev")
    return release == new or (is_nightly and not (old.startswith(f"{stem}dev") and release <= old))
