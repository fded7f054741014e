"""Tell when a job that has an issue no longer exists, so that no pass of it will ever be seen."""

import re
from datetime import datetime, timedelta
from functools import cache, partial

from triage.core.actions import WorkflowJob
from triage.core.context import Repository
from triage.core.names import JobName
from triage.store import runs
from triage.store.database import Connection
from triage.store.occurrences import Occurrence, OccurrenceQueries, RecentJob

GREEN_RUNS_TO_BE_REMOVED = 5
"""After this many green runs without a test or a job, it counts as removed."""
# A matrix that is computed from the changed paths leaves jobs out without listing them as skipped.
# A job that one of this many earlier runs lacked may be such a job, and is waited for this long.
_EARLIER_RUNS_SEARCHED, _WAIT_FOR_OCCASIONAL_JOB = 10, timedelta(days=30)
# GitHub does not evaluate the name of a job that it skips.
_EXPRESSION = re.compile(r"\$\{\{|\b(?:matrix|inputs|needs)\.")


class RemovedJobs:
    def __init__(
        self, connection: Connection, repo: Repository, queries: OccurrenceQueries
    ) -> None:
        self._green_matrix_jobs = cache(queries.green_matrix_jobs)
        self._successful_runs = cache(partial(runs.successful_runs, connection, repo))
        self._jobs_of = cache(partial(runs.jobs_of, connection, repo))

    def time_of(self, failure: Occurrence, own_jobs: list[RecentJob]) -> datetime | None:
        """Return the time of the latest run that shows the failure's job to be gone, if any do.

        `own_jobs` are the results of that job, newest first.
        """
        last_seen = max(failure.time, own_jobs[0].time) if own_jobs else failure.time
        # Runs of an event such as `workflow_run` are recorded with that as a prefix.
        prefix = f"{failure.event}:"
        like_it = partial(
            self._successful_runs,
            failure.workflow.removeprefix(prefix),
            branch=None if failure.pr else failure.branch.removeprefix(prefix),
            event=failure.event,
        )
        later = like_it(GREEN_RUNS_TO_BE_REMOVED, after=last_seen)
        if len(later) == GREEN_RUNS_TO_BE_REMOVED and all(
            self._lacks(r.id, failure) for r in later
        ):
            removed: datetime | None = later[0].created
        else:
            removed = self._removed_from_matrix(failure, last_seen)
        if removed and removed - last_seen < _WAIT_FOR_OCCASIONAL_JOB:
            earlier = like_it(_EARLIER_RUNS_SEARCHED, before=last_seen)
            if any(self._lacks(run.id, failure) for run in earlier):
                return None
        return removed

    def _removed_from_matrix(self, failure: Occurrence, last_seen: datetime) -> datetime | None:
        """Return when the job's matrix last passed, if it has done so often enough without it."""
        where = failure.workflow, failure.branch, failure.event
        siblings = self._green_matrix_jobs(*where, JobName.parse(failure.name).base, last_seen)
        time_of_run = {job.run: job.time for job in siblings}
        return max(time_of_run.values()) if len(time_of_run) >= GREEN_RUNS_TO_BE_REMOVED else None

    def _lacks(self, run_id: int, failure: Occurrence) -> bool:
        """Return whether the run lists jobs, and none that may be the failure's, even skipped."""
        beside_it = self._jobs_of(int(failure.run)) if failure.run.isdecimal() else []
        other_names = {job.name for job in beside_it}

        def may_be_it(job: WorkflowJob) -> bool:
            # Jobs that share a name are recorded with their ids after it.
            if failure.name == job.name or failure.name.startswith(f"{job.name} #"):
                return True
            if job.conclusion != "skipped" or job.name in other_names:
                return False
            has_its_base = JobName.parse(job.name).base == JobName.parse(failure.name).base
            return has_its_base or _EXPRESSION.search(job.name) is not None

        listed = self._jobs_of(run_id)
        return bool(listed) and not any(map(may_be_it, listed))
