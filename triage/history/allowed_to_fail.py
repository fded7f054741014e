"""Which failed jobs have `continue-on-error`. GitHub shows that only by letting the run succeed."""

from functools import cache

from triage.core.actions import WorkflowJob, WorkflowRun
from triage.core.context import Repository
from triage.store import failure_search, runs
from triage.store.database import Connection


class AllowedToFail:
    """Its methods return the names of jobs."""

    def __init__(self, connection: Connection, repo: Repository) -> None:
        self._connection, self._repo = connection, repo
        self.in_run = cache(self._in_run)

    def _in_run(self, run_id: int) -> set[str]:
        """Return the jobs that failed in an attempt that succeeded."""
        return runs.failed_in_successful_attempt(self._connection, self._repo, run_id)

    def lately(self, run: WorkflowRun, branch: str) -> set[str]:
        """Return those of the workflow's last successful run on a branch before `run`.

        The workflow may have changed since, so this must never clear a pull request.
        """
        earlier = runs.successful_runs(
            self._connection, self._repo, run.workflow, 1, branch=branch, before=run.created
        )
        return self.in_run(earlier[0].id) if earlier else set()

    def probably(self, run_id: int, attempt: int) -> set[str]:
        """Return those of `in_run`, and of `lately` unless only they explain a failed run."""
        known = self.in_run(run_id)
        run = runs.get_run(self._connection, self._repo, run_id, attempt)
        if run is None or run.conclusion == "success":
            return known
        lately = self.lately(run, self._repo.default_branch if run.pr else run.branch)
        if lately and run.conclusion and all(job.name in lately for job in self._causes(run)):
            return known
        return known | lately

    def _causes(self, run: WorkflowRun) -> list[WorkflowJob]:
        """Return the jobs that failed with an error of their own, not because another job did."""
        verdicts = failure_search.verdicts_of_failed_jobs(self._connection, self._repo, [run.id])
        return [
            job
            for job in runs.jobs_of(self._connection, self._repo, run.id)
            if job.attempt == run.attempt
            and job.is_red
            and verdicts.get(job.job_id or 0, "unknown") != "unknown"
        ]
