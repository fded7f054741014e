"""The commits and the package that may have broken a branch, from what is stored."""

from functools import cache, partial

from triage.analysis.results import Diagnosis
from triage.blame.culprit import Suspects, find_suspects
from triage.core.commits import CommitRange
from triage.core.failure import Failure
from triage.environment.difference import Difference, EnvironmentChange, compare
from triage.history.cache import HistoryCache
from triage.history.timeline import trace_back
from triage.store import commits, jobs


class SuspectLookup:
    """Finds the suspects of many failures, reading each range of commits once."""

    def __init__(self, history: HistoryCache) -> None:
        self._history = history
        self._context = cache(partial(jobs.load_context, history.connection))
        self._range = cache(self._load_range)
        self._difference = cache(self._compare_versions)

    def between(
        self,
        passed_job: int,
        failed_job: int,
        failure: Failure,
        change: EnvironmentChange | None = None,
    ) -> Suspects:
        """Return the suspects of a failure, given its last passing and its first failing job.

        Pass `change` if it is shown beside the suspects, so that both name the same package.
        """
        if change is None and (difference := self._difference(passed_job, failed_job)):
            change = difference.environment_change(failure)
        commit_range, known_files = self._range(passed_job, failed_job)
        return find_suspects(commit_range, failure, change.suspect if change else None, known_files)

    def of_failure(self, job_id: int, diagnosis: Diagnosis) -> Suspects | None:
        """Return the suspects of a failure on a branch, or None if no earlier pass is known."""
        context = self._context(job_id)
        pages = self._history.related_jobs.pages_before(context)
        [timeline] = trace_back(self._history, context.leg, [diagnosis], pages)
        if timeline.last_pass is None:
            return None
        first_failed = timeline.first_failure.id if timeline.first_failure else job_id
        return self.between(timeline.last_pass.id, first_failed, diagnosis.failure)

    def _load_range(self, passed_job: int, failed_job: int) -> tuple[CommitRange, tuple[str, ...]]:
        """Return the range and, if its commits are not listed, the files known to have changed."""
        connection, repo = self._history.connection, self._history.repo
        passed, failed = self._context(passed_job), self._context(failed_job)
        if passed.sha == failed.sha:
            return CommitRange(passed.sha, failed.sha, "listed", total=0), ()
        commit_range = commits.get_range(connection, repo, passed.sha, failed.sha)
        if commit_range.status == "listed":
            return commit_range, ()
        return commit_range, commits.files_changed_on_branch(connection, repo, passed, failed)

    def _compare_versions(self, passed_job: int, failed_job: int) -> Difference | None:
        return compare(self._history.packages(passed_job), self._history.packages(failed_job))
