"""Finds which package or machine versions changed when each real failure of a job began."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import cache

from triage.analysis.results import Diagnosis, JobResult
from triage.blame.relevance import ChangedFiles
from triage.core.context import JobContext
from triage.environment.difference import Doubt, EnvironmentChange, VersionChange, compare
from triage.environment.naming import name_of
from triage.history.cache import HistoryCache
from triage.history.timeline import FailureTimeline, trace_back
from triage.store import jobs, past_failures
from triage.store.related_jobs import JobSummary


def add_environment_changes(history_cache: HistoryCache, job_id: int, result: JobResult) -> None:
    """Set `related_changes`, `red_legs`, `green_legs`, and real failures' `environment_change`.

    A leg is one job of the run, with its matrix values. All this is only shown: no verdict changes.
    """
    if not result.failures:
        return
    context = history_cache.context(job_id)
    changed_files = ChangedFiles(context.changed_files)
    for diagnosis in result.failures:
        diagnosis.related_changes = changed_files.related_to(diagnosis.failure)
    real = [each for each in result.failures if each.verdict.outcome == "real"]
    # An intermittent failure did not begin with whatever moved since its last pass.
    real = [e for e in real if e.verdict.cause != "downstream" and not e.verdict.intermittent]
    if not real:
        return
    _ChangeFinder(history_cache, job_id, context).explain(real)
    result.green_legs = history_cache.related_jobs.green_names_in_run(context)
    red_legs = history_cache.job_names_by_cluster(context)
    for diagnosis in result.failures:
        diagnosis.red_legs = red_legs.get(diagnosis.cluster, ())


class _ChangeFinder:
    """Compares the versions in a failure's first job with those in the last job that passed."""

    def __init__(self, history_cache: HistoryCache, job_id: int, context: JobContext) -> None:
        self._cache, self._related = history_cache, history_cache.related_jobs
        self._context = context
        (self._job,) = self._related.summaries([job_id])
        self._changed_files = ChangedFiles(context.changed_files)
        packages = history_cache.packages
        self._difference = cache(lambda passed, failed: compare(packages(passed), packages(failed)))
        self._versions = cache(lambda job: {(name_of(k), v) for k, v in packages(job).items()})
        self._other_pulls = _OtherPulls(history_cache, context)

    def explain(self, diagnoses: list[Diagnosis]) -> None:
        context = self._context
        pages = self._related.pages_before(context)
        timelines = trace_back(self._cache, context.leg, diagnoses, pages)
        if context.pr is None:
            self._explain_on_branch(each for each in timelines if each.last_pass)
            if self._cache.repo.watches(context.branch):
                return
            # If the test never passed on this topic branch, treat the branch as a pull request.
            timelines = [each for each in timelines if not each.last_pass]
        self._explain_on_pull_request(timelines)

    def _explain_on_branch(self, timelines: Iterable[FailureTimeline]) -> None:
        for timeline in timelines:
            change = self._change_until(timeline, (timeline.first_failure or self._job).id)
            if change and change.suspect and timeline.last_pass:
                since = timeline.last_pass.time
                others = self._other_pulls.failing_jobs(timeline.diagnosis, change.suspect, since)
                change = replace(change, other_prs=len({job.pr for job in others.values()}))
            timeline.diagnosis.environment_change = change

    def _explain_on_pull_request(self, timelines: list[FailureTimeline]) -> None:
        """Explain failures that the base has too by the base's history, and others by the PR's."""
        inherited = [each.diagnosis for each in timelines if each.diagnosis.verdict.preexisting]
        self._explain_on_branch(self._trace_on_base(inherited, until=self._time_of_base_commit()))

        new = [each for each in timelines if not each.diagnosis.verdict.preexisting]
        latest_on_base = self._trace_on_base([each.diagnosis for each in new], until=None)
        # Failures that began in the same job share one walk through the base's history.
        by_start: dict[datetime, list[tuple[FailureTimeline, FailureTimeline]]] = defaultdict(list)
        for own, base_now in zip(new, latest_on_base, strict=True):
            by_start[(own.first_failure or self._job).time].append((own, base_now))
        for began, group in by_start.items():
            earlier_on_base = self._trace_on_base([own.diagnosis for own, _ in group], until=began)
            for (own, base_now), base_then in zip(group, earlier_on_base, strict=True):
                last_pass = base_now.last_pass
                if base_now.first_failure and last_pass and last_pass.time <= began:
                    # The base has got the failure too, and has not passed since the PR first did.
                    self._explain_on_branch([base_now])
                else:
                    own.diagnosis.environment_change = self._change_on_pr(own, base_then, base_now)

    def _change_on_pr(
        self, own: FailureTimeline, base_then: FailureTimeline, base_now: FailureTimeline
    ) -> EnvironmentChange | None:
        """Return what changed since the base last passed, for a failure that the base lacks.

        The timelines are the PR's, the base's up to the PR's first failure, and the base's today.
        """
        first = own.first_failure or self._job
        change = self._change_until(base_then, first.id)
        if not (change and change.suspect and base_then.last_pass):
            return change
        since = base_then.last_pass.time
        if others := self._other_pulls.failing_jobs(own.diagnosis, change.suspect, since):
            # Report the change with which any PR first failed, so that all of them name one.
            times = {first.id: first.time}
            times |= {n: job.time for n, job in others.items() if job.leg == self._context.leg}
            earliest = self._change_until(base_then, min(times, key=times.__getitem__))
            if earliest and earliest.changes:
                change = earliest
            return replace(change, other_prs=len({job.pr for job in others.values()}))
        change = self._change_until(base_then, first.id, own.last_pass, base_now.last_pass)
        if change and change.changes:
            return replace(change, doubt=self._why_pr_may_be_the_cause(own.diagnosis))
        return change

    def _change_until(
        self, timeline: FailureTimeline, failed_job_id: int, *other_passes: JobSummary | None
    ) -> EnvironmentChange | None:
        """Return what changed between the timeline's last pass and a failed job.

        A version that one of `other_passes` ran with cannot be the cause, and is left out.
        """
        last_pass = timeline.last_pass
        if not last_pass or (difference := self._difference(last_pass.id, failed_job_id)) is None:
            return None
        without_failure = (timeline.last_without_failure, *other_passes)
        harmless = (self._versions(job.id) for job in without_failure if job)
        return difference.environment_change(timeline.diagnosis.failure, last_pass.sha, *harmless)

    def _why_pr_may_be_the_cause(self, diagnosis: Diagnosis) -> Doubt:
        if self._changed_files.changes_environment:
            return "edits-pins"
        if self._changed_files.changes_failing_code(diagnosis.failure):
            return "edits-code"
        return "only-here"

    def _trace_on_base(
        self, diagnoses: list[Diagnosis], until: datetime | None
    ) -> list[FailureTimeline]:
        leg, branch = self._context.leg, self._context.base_branch
        pages = self._related.pages_on_branch(leg, branch or self._cache.repo.default_branch, until)
        return trace_back(self._cache, leg, diagnoses, pages)

    def _time_of_base_commit(self) -> datetime:
        """Return when this leg last ran on the tested base commit, or else this job's time."""
        ids = self._related.on_commit(self._context.leg, self._context.base_sha or "")
        times = (job.time for job in self._related.summaries(ids) if job.state != "void")
        return max(times, default=self._context.time)


class _OtherPulls:
    """Finds unrelated pull requests that have had a failure since a version changed."""

    def __init__(self, history_cache: HistoryCache, context: JobContext) -> None:
        self._connection, self._repo = history_cache.connection, history_cache.repo
        self._context, self._packages = context, history_cache.packages
        self._loaded_since: datetime | None = None
        self._job_ids: dict[tuple[str, str | None], set[int]] = {}
        self._unrelated_job = cache(self._load_if_unrelated)
        self._has_new_version = cache(self._ran_with_new_version)

    def failing_jobs(
        self, diagnosis: Diagnosis, change: VersionChange, since: datetime
    ) -> dict[int, JobContext]:
        """Return, by id, their jobs on any leg that had the new version and this failure.

        The test must be the same too: two PRs can each cause one common error in different tests.
        """
        if diagnosis.cluster is None:
            return {}
        if self._loaded_since is None or since < self._loaded_since:
            self._loaded_since = since
            self._job_ids = past_failures.jobs_of_other_pulls(
                self._connection, self._repo, self._context.pr, since
            )
        subject = diagnosis.failure.test and jobs.subject_of(diagnosis.failure.test, "")
        found = {}
        for job_id in self._job_ids.get((diagnosis.cluster, subject), ()):
            job = self._unrelated_job(job_id)
            if job and job.time > since and self._has_new_version(job_id, change):
                found[job_id] = job
        return found

    def _load_if_unrelated(self, job_id: int) -> JobContext | None:
        # PRs of one author or one stack share their bugs, and a PR that edits dependencies
        # chose its own versions. Neither shows that a new version is to blame.
        other, own = jobs.load_context(self._connection, job_id), self._context
        is_related = own.pr is not None and (
            (other.author is not None and other.author == own.author)
            or (other.base_branch == own.branch and not self._repo.watches(own.branch))
            or (own.base_branch == other.branch and not self._repo.watches(other.branch))
        )
        if is_related or ChangedFiles(other.changed_files).changes_environment:
            return None
        return other

    def _ran_with_new_version(self, job_id: int, change: VersionChange) -> bool:
        return any(
            name_of(key) == change.name and _is_new_version(version, change)
            for key, version in self._packages(job_id).items()
        )


def _is_new_version(version: str, change: VersionChange) -> bool:
    """Return whether this is the change's new version, in any build, or a nightly of its series."""
    release, old, new = (each.partition("+")[0] for each in (version, change.old, change.new))
    if old == new:  # Only the build changed, as from +cu126 to +cu128.
        return version != change.old and release == new
    if release == new:
        return True
    series = new.partition("dev")[0] + "dev"
    is_nightly = "dev" in new and release.startswith(series)
    return is_nightly and not (old.startswith(series) and release <= old)
