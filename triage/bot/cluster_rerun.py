"""Re-runs the runs that a cluster failed, for `triage rerun` and `/triage rerun` on an issue."""

from triage.github.repository import RepositoryClient
from triage.store.database import Database
from triage.store.workers import exclusively
from triage.views.rerun import RerunOutcome, RunToRerun


def rerun_if_current(
    client: RepositoryClient, database: Database, planned: RunToRerun
) -> RerunOutcome:
    """Re-run the run's failed jobs, unless GitHub shows that the database was behind.

    Re-running an earlier commit would cancel the newer run, in a workflow with a concurrency group.
    """
    with exclusively(database, f"rerun {planned.run}"):
        run = client.run(planned.run)
        if run.attempt != planned.attempt or run.conclusion == "success":
            return "already-rerun"
        if run.conclusion is None:
            return "still-running"
        pull = client.pull(planned.pr)
        if not pull.is_open:
            return "closed"
        if pull.head != (planned.pr_head or run.sha):
            return "new-commits"
        client.rerun_failed_jobs(run)
    return "started"
