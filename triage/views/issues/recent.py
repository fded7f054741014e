"""The last 90 days of a repository's history, without the runs that are still being read."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime, timedelta
from functools import cache
from typing import TypeVar

from triage.history.allowed_to_fail import AllowedToFail
from triage.history.cache import HistoryCache
from triage.history.outcomes import OutcomeInJob, outcome_in_job
from triage.store.occurrences import Occurrence, OccurrenceQueries, RecentJob
from triage.store.runs import unread_runs, workflows_with_allowed_failures
from triage.views.issues.removed_jobs import RemovedJobs

_LOOK_BACK = timedelta(days=90)
# A run counts only once all its jobs are read. But one job may run for hours or never get a
# runner, so the finished jobs of an unfinished run count after this long.
_MAX_WAIT_FOR_RUN = timedelta(hours=1)
_Key = TypeVar("_Key", bound=Hashable)


class RecentHistory:
    def __init__(self, history_cache: HistoryCache, now: datetime) -> None:
        self.cache = history_cache
        self.connection, self.repo = history_cache.connection, history_cache.repo
        self.since = now - _LOOK_BACK
        self._awaited_runs = [
            run
            for run in unread_runs(self.connection, self.repo)
            if run.conclusion or now - run.started < _MAX_WAIT_FOR_RUN
        ]
        awaited = {(str(run.id), run.attempt) for run in self._awaited_runs}
        self.queries = OccurrenceQueries(self.connection, self.repo, self.since, awaited)
        self.jobs_of_leg = cache(self.queries.jobs_of_leg)
        self.jobs_on_branch = cache(self.queries.jobs_on_branch)
        self.removed_jobs = RemovedJobs(self.connection, self.repo, self.queries)
        self._tolerant_workflows = workflows_with_allowed_failures(self.connection, self.repo)
        self._allowed_jobs = cache(AllowedToFail(self.connection, self.repo).probably)

    def is_allowed_to_fail(self, failure: Occurrence) -> bool:
        """Return whether the failure's job has `continue-on-error`, as far as its runs show."""
        workflow = failure.workflow.removeprefix(f"{failure.event}:")
        if not (workflow in self._tolerant_workflows and failure.run.isdecimal()):
            return False
        return failure.name in self._allowed_jobs(int(failure.run), failure.attempt)

    def is_confirmed(self, occurrences: list[Occurrence]) -> bool:
        """Return whether no unread run could still show that these failures need no issue."""
        # A failure whose run is being rerun may yet prove flaky.
        being_rerun = {str(run.id) for run in self._awaited_runs}
        if all(each.run in being_rerun for each in occurrences):
            return False
        # Runs are read in any order, and an earlier one may change when the failure began.
        first = occurrences[0]
        return all(
            run.created > first.time
            for run in self._awaited_runs
            if run.conclusion and (run.workflow, run.branch) == (first.workflow, first.branch)
        )

    def outcome(self, job: RecentJob, occurrence: Occurrence) -> OutcomeInJob:
        """Return what the test that failed in the occurrence did in another job."""
        test = occurrence.test
        failed = job.state == "tests-failed" and bool(self.cache.job(job.id).failures_of(test))
        in_test_set = None
        if test and job.test_set and not failed:
            in_test_set = test in self.cache.test_set(job.test_set)
        # A job that stayed green while the test failed proves nothing by being green again.
        is_green = job.state == "green" and not occurrence.swallowed
        return outcome_in_job(job_is_green=is_green, in_test_set=in_test_set, failed=failed)

    def has_run(self, job: RecentJob, occurrence: Occurrence) -> bool:
        """Return whether another job got as far as the occurrence's test, as far as it shows."""
        if occurrence.test and job.test_set:
            return occurrence.test in self.cache.test_set(job.test_set)
        return job.state != "failed"


def group_by(
    occurrences: Iterable[Occurrence], key: Callable[[Occurrence], _Key]
) -> dict[_Key, list[Occurrence]]:
    groups = defaultdict(list)
    for each in occurrences:
        groups[key(each)].append(each)
    return groups
