"""Workflow runs, their jobs and their pull requests. News may come twice and in any order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, select, update

from triage.core.actions import PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import Repository
from triage.store import repositories
from triage.store.app_schema import pulls, run_jobs, runs
from triage.store.database import put
from triage.store.rows import as_record


def runs_where(
    connection: Connection, repo: Repository, *conditions: ColumnElement[bool]
) -> list[WorkflowRun]:
    query = select(runs).where(runs.c.repo_id == repo.id, *conditions)
    found = [as_record(WorkflowRun, row) for row in connection.execute(query)]
    return sorted(found, key=lambda run: (run.created, run.id, run.attempt))


def get_run(
    connection: Connection, repo: Repository, run_id: int, attempt: int
) -> WorkflowRun | None:
    found = runs_where(connection, repo, runs.c.id == run_id, runs.c.attempt == attempt)
    return found[0] if found else None


def placed_like(connection: Connection, repo: Repository, run: WorkflowRun) -> WorkflowRun | None:
    """Another attempt of it, or another workflow of the same push, whose pull request is known."""
    for other in runs_where(connection, repo, runs.c.sha == run.sha, runs.c.is_placed):
        is_sibling = all(
            getattr(other, name) == getattr(run, name) for name in ("event", "branch", "fork_owner")
        )
        if other.id == run.id or (is_sibling and other.pr):
            return other
    return None


def last_green_like(connection: Connection, repo: Repository, run: WorkflowRun) -> int | None:
    """The id of a run of its workflow that passed, by the same event if there is one."""
    query = select(runs.c.id).order_by(runs.c.id.desc()).limit(1)
    query = query.where(runs.c.repo_id == repo.id, runs.c.workflow == run.workflow)
    query = query.where(runs.c.conclusion == "success", runs.c.is_read)
    alike: int | None = connection.scalar(query.where(runs.c.event == run.event))
    return alike or connection.scalar(query)


def any_run(connection: Connection, repo: Repository, *conditions: ColumnElement[bool]) -> bool:
    query = select(runs.c.id).where(runs.c.repo_id == repo.id, *conditions)
    return connection.scalar(query.order_by(runs.c.id.desc()).limit(1)) is not None


def note_run(connection: Connection, repo: Repository, news: WorkflowRun) -> WorkflowRun:
    """All that is now known of it."""
    known = get_run(connection, repo, news.id, news.attempt)
    run = replace(known, conclusion=news.conclusion or known.conclusion) if known else news
    if run != known:
        put(connection, runs, asdict(run) | {"repo_id": repo.id})
    return run


def change_run(
    connection: Connection, repo: Repository, run: WorkflowRun, **values: object
) -> None:
    it = (runs.c.repo_id == repo.id, runs.c.id == run.id, runs.c.attempt == run.attempt)
    connection.execute(update(runs).where(*it).values(**values))


def jobs_of(connection: Connection, repo: Repository, run_id: int) -> list[WorkflowJob]:
    """Of all its attempts."""
    query = select(run_jobs).where(run_jobs.c.repo_id == repo.id, run_jobs.c.run_id == run_id)
    return sorted(
        (as_record(WorkflowJob, row) for row in connection.execute(query)), key=lambda j: j.id
    )


def get_job(connection: Connection, repo: Repository, job_id: int) -> WorkflowJob | None:
    query = select(run_jobs).where(run_jobs.c.repo_id == repo.id, run_jobs.c.id == job_id)
    row = connection.execute(query).first()
    return as_record(WorkflowJob, row) if row else None


def note_job(connection: Connection, repo: Repository, news: WorkflowJob) -> WorkflowJob:
    known = get_job(connection, repo, news.id)
    if known and (known.conclusion or not news.conclusion):
        return known
    save_job(connection, repo, news)
    return news


def drop_unlisted(
    connection: Connection, repo: Repository, run: WorkflowRun, listed: list[WorkflowJob]
) -> None:
    """GitHub can announce a job that then never runs."""
    its = (run_jobs.c.run_id == run.id, run_jobs.c.attempt == run.attempt)
    unlisted = (run_jobs.c.conclusion.is_(None), run_jobs.c.id.not_in(job.id for job in listed))
    connection.execute(delete(run_jobs).where(run_jobs.c.repo_id == repo.id, *its, *unlisted))


def save_job(connection: Connection, repo: Repository, job: WorkflowJob) -> None:
    put(connection, run_jobs, asdict(job) | {"repo_id": repo.id})


def get_pull(connection: Connection, repo: Repository, number: int) -> PullRequest | None:
    row = connection.execute(select(pulls).where(*_is_pull(repo, number))).first()
    return as_record(PullRequest, row) if row else None


def open_pull_at(connection: Connection, repo: Repository, sha: str) -> PullRequest | None:
    query = select(pulls).where(pulls.c.repo_id == repo.id, pulls.c.head == sha, pulls.c.is_open)
    row = connection.execute(query.order_by(pulls.c.number)).first()
    return as_record(PullRequest, row) if row else None


def note_pull(connection: Connection, repo: Repository, news: PullRequest) -> None:
    known = get_pull(connection, repo, news.number)
    if known is None or news.updated >= known.updated:
        put(connection, pulls, asdict(news) | {"repo_id": repo.id})
    if news.is_merged:
        repositories.mark_merged(connection, repo, news.number)


def changed_files(
    connection: Connection, repo: Repository, number: int
) -> tuple[str | None, tuple[str, ...]]:
    """The commit for which they were listed, and the files."""
    query = select(pulls.c.files_of, pulls.c.files).where(*_is_pull(repo, number))
    row = connection.execute(query).first()
    return (row.files_of, tuple(row.files or ())) if row else (None, ())


def save_changed_files(
    connection: Connection, repo: Repository, pull: PullRequest, files: Sequence[str]
) -> None:
    values = {"files": list(files), "files_of": pull.head}
    connection.execute(update(pulls).where(*_is_pull(repo, pull.number)), values)


def prune(connection: Connection, repo: Repository, before: datetime) -> None:
    """Forget GitHub's view of old runs. Their recorded jobs and verdicts stay."""
    is_old = (runs.c.repo_id == repo.id, runs.c.created < before)
    theirs = run_jobs.c.run_id.in_(select(runs.c.id).where(*is_old))
    connection.execute(delete(run_jobs).where(run_jobs.c.repo_id == repo.id, theirs))
    connection.execute(delete(runs).where(*is_old))


def _is_pull(repo: Repository, number: int) -> tuple[ColumnElement[bool], ...]:
    return pulls.c.repo_id == repo.id, pulls.c.number == number
