"""The workflow runs of pull requests that some clusters failed, and that are worth re-running."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Literal

from triage.core.context import Repository
from triage.store import runs
from triage.store.database import Connection
from triage.store.failure_search import FailedJob, FailureQueries
from triage.store.job_results import github_run_id

RerunOutcome = Literal[
    "started", "already-rerun", "still-running", "closed", "new-commits", "refused"
]
# GitHub refuses to re-run anything older.
_MAX_AGE = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class RunToRerun:
    """The field names are JSON keys."""

    pr: int
    run: int
    attempt: int
    """The latest that is known. If GitHub has a later one, the run has been re-run already."""
    pr_head: str | None
    """The head commit of the pull request that it tested, if that was recorded."""
    jobs: list[str]
    """Those that the clusters failed. GitHub re-runs its other failed jobs too."""


def runs_to_rerun(
    connection: Connection, repo: Repository, clusters: Iterable[str], now: datetime
) -> list[RunToRerun]:
    """Return the runs by pull request, without those of closed ones and of earlier commits."""
    by_run: dict[tuple[int, int], list[FailedJob]] = defaultdict(list)
    for cluster in clusters:
        failures = FailureQueries.of_cluster(connection, repo, cluster)
        for job in failures.still_failed_on_pulls(now - _MAX_AGE):
            # A merge queue deletes its branches, so its runs cannot be repeated.
            if (run_id := github_run_id(job.run)) and job.event != "merge_group":
                by_run[job.pr, run_id].append(job)
    latest = {run.id: run for run in runs.attempts_of(connection, repo, [id for _, id in by_run])}
    get_pull, found = cache(partial(runs.get_pull, connection, repo)), []
    for (pr, run_id), jobs in sorted(by_run.items()):
        pull, run = get_pull(pr), latest.get(run_id)
        head = run.pr_head if run else None
        if (pull and not (pull.is_open and head in (None, pull.head))) or (
            run and run.conclusion == "success"
        ):
            continue
        attempt = run.attempt if run else max(job.attempt for job in jobs)
        found.append(RunToRerun(pr, run_id, attempt, head, sorted({job.name for job in jobs})))
    return found
