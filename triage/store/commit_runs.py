"""Queries for the workflow runs and job verdicts that make up the checks of a commit."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, select

from triage.core.actions import PullRequest, WorkflowRun
from triage.core.context import Repository
from triage.store.app_schema import runs
from triage.store.rows import as_record
from triage.store.schema import jobs


def attempts_for_pull_head(
    connection: Connection, repo: Repository, pull: PullRequest
) -> list[WorkflowRun]:
    """Return the run attempts that tested the pull request's head commit, oldest first."""
    return _attempts(connection, repo, runs.c.pr == pull.number, runs.c.pr_head == pull.head)


def attempts_awaiting_pull_lookup(
    connection: Connection, repo: Repository, sha: str
) -> list[WorkflowRun]:
    """Return the commit's run attempts whose pull request is not looked up yet, oldest first."""
    return _attempts(connection, repo, runs.c.sha == sha, ~runs.c.is_placed)


def has_newer_run(connection: Connection, repo: Repository, run: WorkflowRun) -> bool:
    """Return whether the run's workflow has been started again on the same branch."""
    query = select(runs.c.id).where(
        runs.c.repo_id == repo.id,
        runs.c.workflow == run.workflow,
        runs.c.branch == run.branch,
        runs.c.created > run.created,
    )
    return connection.scalar(query.order_by(runs.c.id.desc()).limit(1)) is not None


def verdicts_of_failed_jobs(
    connection: Connection, repo: Repository, run_ids: Iterable[int]
) -> dict[int, str]:
    """Return the verdict of each job of these runs that has failures, by the job's stored id."""
    query = select(jobs.c.id, jobs.c.verdict).where(
        jobs.c.repo_id == repo.id, jobs.c.run.in_(map(str, run_ids)), jobs.c.verdict != "passed"
    )
    return {row.id: row.verdict for row in connection.execute(query)}


def _attempts(
    connection: Connection, repo: Repository, *conditions: ColumnElement[bool]
) -> list[WorkflowRun]:
    query = select(runs).where(runs.c.repo_id == repo.id, *conditions)
    found = [as_record(WorkflowRun, row) for row in connection.execute(query)]
    return sorted(found, key=lambda run: (run.created, run.id, run.attempt))
