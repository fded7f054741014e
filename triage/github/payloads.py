"""Converts PyGithub's objects, from the REST API or from a webhook, to our records.

Read only attributes that GitHub includes in lists: for any other, PyGithub fetches the whole item.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import github
from github.Artifact import Artifact as PyGithubArtifact
from github.Issue import Issue as PyGithubIssue
from github.PullRequest import PullRequest as PyGithubPull
from github.WorkflowJob import WorkflowJob as PyGithubJob
from github.WorkflowRun import WorkflowRun as PyGithubRun

from triage.core.actions import Artifact, PullRequest, WorkflowJob, WorkflowRun
from triage.core.safe_text import safe_line

Payload = dict[str, Any]
_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class GitHubIssue:
    number: int
    url: str
    body: str
    is_open: bool
    state_reason: str | None
    created: datetime
    updated: datetime
    closed: datetime | None


class _NoRequests(github.Auth.Token):
    """Stops PyGithub from fetching an attribute that a webhook lacks."""

    def authentication(self, headers: dict[str, str]) -> None:
        raise ValueError("a webhook's payload lacks a required field")


# It sends no requests, so its token and URL are placeholders.
_WEBHOOK_PARSER = github.Github(auth=_NoRequests("unused"), base_url="http://127.0.0.1", lazy=True)


def run_from_webhook(payload: Payload) -> WorkflowRun:
    # The list may hold nulls, and PyGithub then rejects all of it.
    payload = payload | {"pull_requests": list(filter(None, payload.get("pull_requests") or ()))}
    return to_run(_WEBHOOK_PARSER.create_from_raw_data(PyGithubRun, payload))


def job_from_webhook(payload: Payload) -> WorkflowJob:
    return to_job(_WEBHOOK_PARSER.create_from_raw_data(PyGithubJob, payload))


def pull_from_webhook(payload: Payload) -> PullRequest:
    return to_pull(_WEBHOOK_PARSER.create_from_raw_data(PyGithubPull, payload))


def to_run(run: PyGithubRun) -> WorkflowRun:
    repo_id, head = run.repository.id, run.head_repository
    fork_owner = None
    if head is None or head.id != repo_id:
        # A run from a deleted fork has no head repository.
        fork_owner = safe_line(head.owner.login) if head and head.owner else "ghost"
    pulls = []
    with suppress(github.BadAttributeException):  # PyGithub's answer to a list that is null.
        pulls = run.pull_requests
    return WorkflowRun(
        id=_required(run.id),
        attempt=run.run_attempt or 1,
        workflow=safe_line(run.path or str(_required(run.workflow_id))).partition("@")[0],
        title=safe_line(run.name or ""),
        event=safe_line(_required(run.event)),
        sha=safe_line(_required(run.head_sha)),
        branch=safe_line(run.head_branch or ""),
        fork_owner=fork_owner,
        created=_required(run.created_at),
        started=run.run_started_at or run.created_at,
        conclusion=_conclusion(run),
        url=_required(run.html_url),
        # The list also holds pull requests from this repository to others.
        candidates=tuple(pull.number for pull in pulls if pull.base.repo.id == repo_id),
    )


def to_job(job: PyGithubJob) -> WorkflowJob:
    labels = []
    with suppress(github.BadAttributeException):  # PyGithub's answer to a list that is null.
        labels = job.labels or []
    return WorkflowJob(
        id=_required(job.id),
        run_id=_required(job.run_id),
        attempt=job.run_attempt or 1,
        name=safe_line(_required(job.name)) or "job",
        conclusion=_conclusion(job),
        started=job.started_at,
        completed=job.completed_at,
        runner=safe_line(job.runner_name or "") or None,
        labels=tuple(map(safe_line, labels)),
        url=job.html_url,
    )


def to_pull(pull: PyGithubPull) -> PullRequest:
    return PullRequest(
        number=_required(pull.number),
        head=_required(pull.head.sha),
        base=safe_line(_required(pull.base.ref)),
        author=pull.user.login if pull.user else None,
        is_open=_required(pull.state) == "open",
        is_merged=pull.merged_at is not None,
        updated=_required(pull.updated_at),
    )


def to_artifact(artifact: PyGithubArtifact) -> Artifact:
    name, size = safe_line(artifact.name), artifact.size_in_bytes
    return Artifact(artifact.id, name, size, artifact.created_at, artifact.expired)


def to_issue(issue: PyGithubIssue) -> GitHubIssue:
    is_open = issue.state == "open"
    reason = None if is_open else issue.state_reason
    times = issue.created_at, issue.updated_at, issue.closed_at
    return GitHubIssue(issue.number, issue.html_url, issue.body or "", is_open, reason, *times)


def _conclusion(run_or_job: PyGithubRun | PyGithubJob) -> str | None:
    if _required(run_or_job.status) != "completed":
        return None
    return run_or_job.conclusion or "neutral"


def _required(value: _Value | None) -> _Value:
    """Return the value of a required field. PyGithub gives None for one that is missing."""
    if value is None:
        raise ValueError("GitHub's JSON lacks a required field")
    return value
