"""Queries over workflow runs and jobs that the bot's tasks and the metrics need."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import Connection, func, select

from triage.core.actions import WorkflowRun
from triage.core.context import Repository
from triage.store.app_schema import runs
from triage.store.runs import any_run, runs_where
from triage.store.schema import jobs


def push_runs_without_pull(connection: Connection, repo: Repository, sha: str) -> list[WorkflowRun]:
    """Return the commit's `push` runs that belong to no pull request yet."""
    conditions = (runs.c.sha == sha, runs.c.event == "push", runs.c.pr.is_(None))
    return runs_where(connection, repo, *conditions)


def unread_runs(connection: Connection, repo: Repository) -> list[WorkflowRun]:
    return runs_where(connection, repo, ~runs.c.is_read)


def has_run_since(connection: Connection, repo: Repository, since: datetime) -> bool:
    return any_run(connection, repo, runs.c.created > since)


def count_by_verdict(connection: Connection) -> dict[str, int]:
    """Return how many recorded jobs have each verdict, in all repositories."""
    query = select(jobs.c.verdict, func.count()).group_by(jobs.c.verdict)
    return dict(connection.execute(query).all())
