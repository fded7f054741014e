"""Works out where a workflow job ran: its pull request, branch, base and distinct name."""

from collections import Counter

from triage.core.actions import BRANCH_EVENTS, PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import JobContext, Repository
from triage.github.repository import RepositoryClient
from triage.store import runs
from triage.store.database import Connection

_PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target", "pull_request_review")
_MAX_CANDIDATE_PULLS = 3


def is_push_to_unwatched_branch(repo: Repository, run: WorkflowRun) -> bool:
    return run.event == "push" and not repo.watches(run.branch)


def find_pull(client: RepositoryClient, repo: Repository, run: WorkflowRun) -> PullRequest | None:
    """Ask GitHub for the pull request that a run belongs to."""
    if queue := run.queue:
        return client.pull(int(queue["pr"]))
    is_pull_event = run.event in _PULL_REQUEST_EVENTS
    if run.candidates and (is_pull_event or is_push_to_unwatched_branch(repo, run)):
        pulls = [client.pull(number) for number in run.candidates[:_MAX_CANDIDATE_PULLS]]
    elif is_pull_event:
        # GitHub lists no pull requests with a run from a fork.
        pulls = client.pulls_from_branch(run)
    else:
        return None
    if not pulls:
        return client.open_pull_at(run.sha)
    # If none is at the run's commit, the run tested an earlier commit of the branch.
    return next((pull for pull in pulls if pull.head == run.sha), pulls[0])


def job_context(
    connection: Connection, repo: Repository, run: WorkflowRun, job: WorkflowJob
) -> JobContext:
    pull = runs.get_pull(connection, repo, run.pr) if run.pr else None
    base_branch, base_sha = pull.base if pull else None, None
    if queue := run.queue:
        base_branch, base_sha = queue["base"], queue["sha"]
    # A run started by a comment or by another run reports the default branch, whatever it checks
    # out. The prefix keeps its results out of that branch's history.
    prefix = "" if run.pr or run.event in BRANCH_EVENTS else f"{run.event}:"
    return JobContext(
        name=_distinct_name(job, runs.jobs_of(connection, repo, run.id)),
        sha=run.sha,
        # A fork may call its branch `main` too.
        branch=f"{run.fork_owner}:{run.branch}" if run.fork_owner else prefix + run.branch,
        # Runs are created in the order of their commits, but can complete in any order.
        time=run.created,
        run=str(run.id),
        attempt=run.attempt,
        workflow=prefix + run.workflow,
        event=run.event,
        conclusion="failure" if job.is_red else "success",
        pr=run.pr,
        author=pull.author if pull else None,
        from_fork=run.fork_owner is not None,
        base_branch=base_branch,
        base_sha=base_sha,
        changed_files=runs.changed_files(connection, repo, run.pr)[1] if run.pr else (),
        runner=job.runner,
        runner_labels=job.labels,
        duration=job.seconds,
        url=job.url,
    )


def _distinct_name(job: WorkflowJob, jobs_of_run: list[WorkflowJob]) -> str:
    """Return the job's name, with its id added if two jobs of one attempt have that name.

    GitHub truncates long names, so matrix jobs can share one. If they were taken for one job, a
    pass of one would make a failure of the other look flaky.
    """
    per_attempt = Counter(other.attempt for other in jobs_of_run if other.name == job.name)
    return f"{job.name} #{job.id}" if max(per_attempt.values(), default=0) > 1 else job.name
