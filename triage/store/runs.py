"""Workflow runs, their jobs and their pull requests, as GitHub reports them.

Webhooks can arrive twice and in any order, so the `upsert_` functions never replace newer data
with older. Lists of runs have one entry for each attempt, oldest first.
"""

from collections.abc import Collection
from dataclasses import asdict, replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from triage.core.actions import PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import Repository
from triage.store import repositories
from triage.store.app_schema import pulls, run_jobs, runs
from triage.store.database import as_record, insert_or_update

_HAS_FAILED = run_jobs.c.conclusion.in_(("failure", "timed_out"))


def get_run(
    connection: Connection, repo: Repository, run_id: int, attempt: int
) -> WorkflowRun | None:
    found = _runs_where(connection, repo, runs.c.id == run_id, runs.c.attempt == attempt)
    return found[0] if found else None


def attempts_of(
    connection: Connection, repo: Repository, run_ids: Collection[int]
) -> list[WorkflowRun]:
    return _runs_where(connection, repo, runs.c.id.in_(run_ids))


def unread_runs(connection: Connection, repo: Repository) -> list[WorkflowRun]:
    """Return the attempts whose jobs and artifacts are not all recorded yet."""
    return _runs_where(connection, repo, ~runs.c.is_read)


def count_read(connection: Connection, repo: Repository) -> int:
    query = select(func.count()).where(runs.c.repo_id == repo.id, runs.c.is_read)
    return connection.execute(query).scalar_one()


def runs_of_pull(connection: Connection, repo: Repository, pull: PullRequest) -> list[WorkflowRun]:
    """Return the attempts that tested a pull request's current head commit."""
    return _runs_where(connection, repo, runs.c.pr == pull.number, runs.c.pr_head == pull.head)


def runs_awaiting_pull_lookup(
    connection: Connection, repo: Repository, sha: str
) -> list[WorkflowRun]:
    """Return the attempts on a commit whose pull request has not been looked up yet."""
    return _runs_where(connection, repo, runs.c.sha == sha, ~runs.c.is_placed)


def push_runs_without_pull(connection: Connection, repo: Repository, sha: str) -> list[WorkflowRun]:
    conditions = runs.c.sha == sha, runs.c.event == "push", runs.c.pr.is_(None)
    return _runs_where(connection, repo, *conditions)


def run_with_same_pull(
    connection: Connection, repo: Repository, run: WorkflowRun
) -> WorkflowRun | None:
    """Return a run whose pull request lookup holds for this one too.

    That is another attempt of the same run, or another workflow's run for the same push.
    """
    trigger = run.event, run.branch, run.fork_owner
    for other in _runs_where(connection, repo, runs.c.sha == run.sha, runs.c.is_placed):
        is_same_push = (other.event, other.branch, other.fork_owner) == trigger
        if other.id == run.id or (is_same_push and other.pr):
            return other
    return None


def last_successful_run_id(
    connection: Connection, repo: Repository, run: WorkflowRun
) -> int | None:
    """Return the latest successful run of the same workflow, preferring one of the same event."""
    query = select(runs.c.id).order_by(runs.c.id.desc()).limit(1)
    query = query.where(runs.c.repo_id == repo.id, runs.c.workflow == run.workflow)
    query = query.where(runs.c.conclusion == "success", runs.c.is_read)
    of_same_event: int | None = connection.scalar(query.where(runs.c.event == run.event))
    return of_same_event or connection.scalar(query)


def successful_runs(
    connection: Connection,
    repo: Repository,
    workflow: str,
    limit: int,
    *,
    branch: str | None,
    event: str | None = None,
    before: datetime | None = None,
    after: datetime | None = None,
) -> list[WorkflowRun]:
    """Return a workflow's latest read attempts that succeeded, newest first. None is a fork's."""
    query = select(runs).where(runs.c.repo_id == repo.id, runs.c.workflow == workflow)
    query = query.where(runs.c.conclusion == "success", runs.c.is_read, runs.c.fork_owner.is_(None))
    if branch:
        query = query.where(runs.c.branch == branch)
    if event:
        query = query.where(runs.c.event == event)
    if before:
        query = query.where(runs.c.created < before)
    if after:
        query = query.where(runs.c.created > after)
    rows = connection.execute(query.order_by(runs.c.id.desc()).limit(limit))
    return [as_record(WorkflowRun, row) for row in rows]


def failed_in_successful_attempt(connection: Connection, repo: Repository, run_id: int) -> set[str]:
    """Return the names of the run's jobs that failed although their attempt succeeded."""
    successful = select(runs.c.attempt).filter_by(repo_id=repo.id, id=run_id, conclusion="success")
    query = select(run_jobs.c.name).filter_by(repo_id=repo.id, run_id=run_id)
    return set(connection.scalars(query.where(_HAS_FAILED, run_jobs.c.attempt.in_(successful))))


def jobs_failed_in_successful_attempts(
    connection: Connection, repo: Repository, since: datetime
) -> set[int]:
    """Return the ids of the stored jobs, outside PRs, that failed in an attempt that succeeded."""
    same = (run_jobs.c.repo_id == runs.c.repo_id) & (run_jobs.c.run_id == runs.c.id)
    query = select(run_jobs.c.job_id).join(runs, same & (run_jobs.c.attempt == runs.c.attempt))
    query = query.where(runs.c.repo_id == repo.id, runs.c.created >= since, runs.c.pr.is_(None))
    return set(connection.scalars(query.where(runs.c.conclusion == "success", _HAS_FAILED)))


def workflows_with_allowed_failures(connection: Connection, repo: Repository) -> set[str]:
    """Return the workflows that have succeeded although one of their jobs failed."""
    same = (run_jobs.c.repo_id == runs.c.repo_id) & (run_jobs.c.run_id == runs.c.id)
    query = select(runs.c.workflow).join(run_jobs, same & (run_jobs.c.attempt == runs.c.attempt))
    query = query.where(runs.c.repo_id == repo.id, runs.c.conclusion == "success", _HAS_FAILED)
    return set(connection.scalars(query.distinct()))


def is_rerun(connection: Connection, repo: Repository, run_id: int, attempt: int) -> bool:
    """Return whether an earlier attempt ran jobs.

    A run that had to be approved begins with attempt 2, since attempt 1 only waited for that.
    """
    if attempt == 2 and (first := get_run(connection, repo, run_id, 1)):
        return first.conclusion != "action_required"
    return attempt > 1


def has_run_since(connection: Connection, repo: Repository, time: datetime) -> bool:
    return _any_run(connection, repo, runs.c.created > time)


def has_newer_run(connection: Connection, repo: Repository, run: WorkflowRun) -> bool:
    """Return whether the same workflow has been started again on the same branch."""
    conditions = runs.c.workflow == run.workflow, runs.c.branch == run.branch
    return _any_run(connection, repo, *conditions, runs.c.created > run.created)


def has_unread_completed_run(connection: Connection, repo: Repository, before: datetime) -> bool:
    conditions = ~runs.c.is_read, runs.c.conclusion.is_not(None), runs.c.created < before
    return _any_run(connection, repo, *conditions)


def upsert_run(connection: Connection, repo: Repository, reported: WorkflowRun) -> WorkflowRun:
    """Store a new attempt, or the conclusion of a known one. Return the attempt as stored."""
    stored = get_run(connection, repo, reported.id, reported.attempt)
    run = reported
    if stored:
        run = replace(stored, conclusion=reported.conclusion or stored.conclusion)
    if run != stored:
        insert_or_update(connection, runs, asdict(run) | {"repo_id": repo.id})
    return run


def update_run(
    connection: Connection, repo: Repository, run: WorkflowRun, **values: object
) -> None:
    conditions = runs.c.repo_id == repo.id, runs.c.id == run.id, runs.c.attempt == run.attempt
    connection.execute(update(runs).where(*conditions).values(**values))


def jobs_of(connection: Connection, repo: Repository, run_id: int) -> list[WorkflowJob]:
    """Return the jobs of all attempts of a run, by id."""
    query = select(run_jobs).where(run_jobs.c.repo_id == repo.id, run_jobs.c.run_id == run_id)
    jobs = [as_record(WorkflowJob, row) for row in connection.execute(query)]
    return sorted(jobs, key=lambda job: job.id)


def get_job(connection: Connection, repo: Repository, job_id: int) -> WorkflowJob | None:
    query = select(run_jobs).where(run_jobs.c.repo_id == repo.id, run_jobs.c.id == job_id)
    row = connection.execute(query).first()
    return as_record(WorkflowJob, row) if row else None


def upsert_job(connection: Connection, repo: Repository, reported: WorkflowJob) -> WorkflowJob:
    """Store a job if it is new or has just completed. Return the job as stored."""
    stored = get_job(connection, repo, reported.id)
    if stored and (stored.conclusion or not reported.conclusion):
        return stored
    save_job(connection, repo, reported)
    return reported


def save_job(connection: Connection, repo: Repository, job: WorkflowJob) -> None:
    insert_or_update(connection, run_jobs, asdict(job) | {"repo_id": repo.id})


def delete_unlisted_jobs(
    connection: Connection, repo: Repository, run: WorkflowRun, listed: list[WorkflowJob]
) -> None:
    """Delete a completed attempt's jobs that a webhook announced, but that never ran."""
    of_attempt = run_jobs.c.run_id == run.id, run_jobs.c.attempt == run.attempt
    unlisted = run_jobs.c.conclusion.is_(None), run_jobs.c.id.not_in(job.id for job in listed)
    query = delete(run_jobs).where(run_jobs.c.repo_id == repo.id, *of_attempt, *unlisted)
    connection.execute(query)


def get_pull(connection: Connection, repo: Repository, number: int) -> PullRequest | None:
    row = connection.execute(select(pulls).where(*_is_pull(repo, number))).first()
    return as_record(PullRequest, row) if row else None


def open_pull_at(connection: Connection, repo: Repository, sha: str) -> PullRequest | None:
    """Return the oldest open pull request with this head commit."""
    query = select(pulls).where(pulls.c.repo_id == repo.id, pulls.c.head == sha, pulls.c.is_open)
    row = connection.execute(query.order_by(pulls.c.number)).first()
    return as_record(PullRequest, row) if row else None


def upsert_pull(
    connection: Connection, repo: Repository, reported: PullRequest, files: list[str] | None = None
) -> None:
    """Store a pull request, and the files that it changes at the reported head, if given."""
    stored = get_pull(connection, repo, reported.number)
    if stored is None or reported.updated >= stored.updated:
        insert_or_update(connection, pulls, asdict(reported) | {"repo_id": repo.id})
    if files is not None:
        values = {"files": files, "files_of": reported.head}
        connection.execute(update(pulls).where(*_is_pull(repo, reported.number)), values)
    if reported.is_merged:
        repositories.mark_merged(connection, repo, reported.number)


def changed_files(
    connection: Connection, repo: Repository, number: int
) -> tuple[str | None, tuple[str, ...]]:
    """Return the head commit at which a pull request's files were last listed, and those files."""
    query = select(pulls.c.files_of, pulls.c.files).where(*_is_pull(repo, number))
    row = connection.execute(query).first()
    return (row.files_of, tuple(row.files or ())) if row else (None, ())


def prune(connection: Connection, repo: Repository, before: datetime) -> None:
    """Delete old runs and their job lists. The failures and verdicts recorded from them stay."""
    is_old = runs.c.repo_id == repo.id, runs.c.created < before
    of_old_run = run_jobs.c.run_id.in_(select(runs.c.id).where(*is_old))
    connection.execute(delete(run_jobs).where(run_jobs.c.repo_id == repo.id, of_old_run))
    connection.execute(delete(runs).where(*is_old))


def _runs_where(
    connection: Connection, repo: Repository, *conditions: ColumnElement[bool]
) -> list[WorkflowRun]:
    query = select(runs).where(runs.c.repo_id == repo.id, *conditions)
    found = [as_record(WorkflowRun, row) for row in connection.execute(query)]
    return sorted(found, key=lambda run: (run.created, run.id, run.attempt))


def _any_run(connection: Connection, repo: Repository, *conditions: ColumnElement[bool]) -> bool:
    query = select(runs.c.id).where(runs.c.repo_id == repo.id, *conditions)
    return connection.scalar(query.order_by(runs.c.id.desc()).limit(1)) is not None


def _is_pull(repo: Repository, number: int) -> tuple[ColumnElement[bool], ...]:
    return pulls.c.repo_id == repo.id, pulls.c.number == number
