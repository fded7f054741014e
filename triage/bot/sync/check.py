"""Imports what `triage check` needs for one link: its runs, and the base branch's results."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from triage.bot.sync.importer import RunImporter
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.core.failure import InputError
from triage.github.commits import commit_of
from triage.github.repository import RepositoryClient
from triage.github.urls import GitHubLink
from triage.history.refresh import refresh_verdicts
from triage.store import jobs, runs
from triage.views.checks import Checks, checks_of_runs

_OnJob = Callable[[WorkflowJob], None]
_MAX_BASE_RUNS_SEARCHED = 100
# A schedule may have run hundreds of times on the head of a branch.
_MAX_RUNS_OF_WORKFLOW = 3


def check_link(importer: RunImporter, link: GitHubLink, on_job: _OnJob) -> Checks:
    """Import the linked pull request, commit, run or job, and return its results."""
    client, job_names = importer.client, None
    if link.pull:
        sha = client.pull(link.pull).head
        latest_attempts = list(client.runs(head_sha=sha))[::-1]
        attempt_to_show = {run.id: run.attempt for run in latest_attempts}
    elif link.refs:
        sha, latest_attempts = _runs_of_ref(client, link.refs)
        attempt_to_show = {run.id: run.attempt for run in latest_attempts}
    else:
        run_id, attempt = link.run or 0, link.attempt
        if link.job:
            job = client.job(link.job)
            run_id, attempt = job.run_id, job.attempt
            # A test reporter has no log: what it reports is in the logs of its run.
            job_names = None if job.may_be_other_check_run else {job.name}
        latest = client.run(run_id)
        if attempt and attempt != latest.attempt:
            client.run(run_id, attempt)  # Raises if there is no such attempt.
        sha, latest_attempts = latest.sha, [latest]
        attempt_to_show = {run_id: attempt or latest.attempt}
    for run in latest_attempts:
        # Attempts after the linked one count too: a pass in one shows a failure to be flaky.
        _import_all_attempts(importer, run, job_names, on_job)
        _import_base_results(importer, run, on_job)
    refresh_verdicts(importer.database, importer.repo.name)
    with importer.database.reading() as connection:
        stored = runs.attempts_of(connection, importer.repo, attempt_to_show)
        attempts = [run for run in stored if run.attempt <= attempt_to_show[run.id]]
        checks = checks_of_runs(connection, importer.repo, sha, attempts)
    if not job_names:
        return checks
    failed = [check for check in checks.failed if check.job.name in job_names]
    passed = [name for name in checks.passed if name in job_names]
    running = [] if checks.failed or checks.passed else checks.running
    running = [name for name in running if name in job_names]
    return replace(checks, failed=failed, passed=passed, running=running)


def _runs_of_ref(client: RepositoryClient, refs: tuple[str, ...]) -> tuple[str, list[WorkflowRun]]:
    """Return the commit of the first ref that exists, and its latest runs, oldest first."""
    for ref in refs:
        if sha := commit_of(client, ref):
            break
    else:
        raise InputError(f"{client.name} has no branch, tag or commit {refs[-1]}")
    listed = list(client.runs(head_sha=sha))
    # A commit may be on several branches, and its runs on another may have ended differently.
    of_branch = [run for run in listed if run.branch == ref]
    by_workflow = defaultdict(list)
    for run in of_branch or listed:
        by_workflow[run.workflow, run.event].append(run)
    latest = [run for each in by_workflow.values() for run in each[:_MAX_RUNS_OF_WORKFLOW]]
    return sha, sorted(latest, key=lambda run: (run.created, run.id))


def _import_all_attempts(
    importer: RunImporter, latest: WorkflowRun, job_names: set[str] | None, on_job: _OnJob
) -> None:
    for attempt in range(1, latest.attempt):
        importer.import_run(importer.client.run(latest.id, attempt), job_names, on_job)
    importer.import_run(latest, job_names, on_job)


def _import_base_results(importer: RunImporter, run: WorkflowRun, on_job: _OnJob) -> None:
    """Import, from the base branch, the jobs that failed in this run."""
    with importer.database.reading() as connection:
        of_run = runs.jobs_of(connection, importer.repo, run.id)
        recorded = [jobs.load(connection, job.job_id) for job in of_run if job.job_id]
    failed = [job.context for job in recorded if job.result.failures]
    if not failed:
        return
    branch = failed[0].base_branch or importer.repo.default_branch
    sha = next((context.base_sha for context in failed if context.base_sha), None)
    for base_run in _base_runs(importer.client, run, branch, sha):
        is_comparable = base_run.workflow == run.workflow and not base_run.fork_owner
        if is_comparable and base_run.conclusion in ("success", "failure"):
            _import_all_attempts(importer, base_run, {context.name for context in failed}, on_job)
            return


def _base_runs(
    client: RepositoryClient, run: WorkflowRun, branch: str, sha: str | None
) -> Iterator[WorkflowRun]:
    """Yield completed runs on the base commit, then those on the base branch from before `run`."""
    if sha:
        yield from islice(client.runs(status="completed", head_sha=sha), _MAX_BASE_RUNS_SEARCHED)
    on_branch = islice(client.runs(status="completed", branch=branch), _MAX_BASE_RUNS_SEARCHED)
    yield from (other for other in on_branch if other.created < run.created)
