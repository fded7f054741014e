"""Where a job of GitHub Actions stands in a repository's history."""

from __future__ import annotations

from collections import Counter

from sqlalchemy import Connection

from triage.core.actions import WorkflowJob, WorkflowRun
from triage.core.context import JobContext, Repository
from triage.store import runs

_TESTING_THEIR_REF = ("push", "schedule", "workflow_dispatch", "pull_request", "merge_group")


def context_of(
    connection: Connection, repo: Repository, run: WorkflowRun, job: WorkflowJob
) -> JobContext:
    pull = runs.get_pull(connection, repo, run.pr) if run.pr else None
    queue = run.queue
    # A run that a comment or another run starts names the default branch, whatever it checks out.
    aside = "" if run.pr or run.event in _TESTING_THEIR_REF else f"{run.event}:"
    return JobContext(
        name=_distinct_name(job, runs.jobs_of(connection, repo, run.id)),
        sha=run.sha,
        # A fork may call its branch `main` too.
        branch=f"{run.fork_owner}:{run.branch}" if run.fork_owner else aside + run.branch,
        # Runs begin in the order of their commits. A slow job or a re-run may end in any order.
        time=run.created,
        run=str(run.id),
        attempt=run.attempt,
        workflow=aside + run.workflow,
        event=run.event,
        conclusion="failure" if job.is_red else "success",
        pr=run.pr,
        author=pull.author if pull else None,
        from_fork=run.fork_owner is not None,
        base_branch=queue["base"] if queue else pull.base if pull else None,
        base_sha=queue["sha"] if queue else None,
        changed_files=runs.changed_files(connection, repo, run.pr)[1] if run.pr else (),
        runner=job.runner,
        runner_labels=job.labels,
        duration=job.seconds,
        url=job.url,
    )


def _distinct_name(job: WorkflowJob, siblings: list[WorkflowJob]) -> str:
    """GitHub cuts long names, so legs can share one. A pass of one must not excuse another."""
    namesakes = Counter(each.attempt for each in siblings if each.name == job.name)
    return f"{job.name} #{job.id}" if max(namesakes.values(), default=0) > 1 else job.name
