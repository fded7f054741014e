"""Converts PyGithub's objects, from the REST API or from a webhook, to our records."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import github
from github.Artifact import Artifact as PyGithubArtifact
from github.GithubObject import CompletableGithubObject, GithubObject
from github.Issue import Issue as PyGithubIssue
from github.PullRequest import PullRequest as PyGithubPull
from github.WorkflowJob import WorkflowJob as PyGithubJob
from github.WorkflowRun import WorkflowRun as PyGithubRun

from triage.core.actions import Artifact, PullRequest, WorkflowJob, WorkflowRun
from triage.core.safe_text import safe_line

Payload = dict[str, Any]
_Value = TypeVar("_Value")
_Object = TypeVar("_Object", bound=GithubObject)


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


# It sends no requests, so its URL is a placeholder.
_WEBHOOK_PARSER = github.Github(base_url="http://127.0.0.1", lazy=True)


def as_sent(item: _Object) -> _Object:
    """Make a field that GitHub left out read as None, also in the objects that `item` holds.

    PyGithub would fetch the whole object to look for the field, or raise if it has no URL, and
    has no setting against that. An item that has not been fetched at all is fetched first.
    """
    if isinstance(item, CompletableGithubObject) and not item._headers:
        item.complete()
    _mark_complete(item)
    return item


def _mark_complete(value: object) -> None:
    if isinstance(value, list):
        for each in value:
            _mark_complete(each)
    elif isinstance(value, GithubObject):
        if isinstance(value, CompletableGithubObject):
            value._set_complete()
        for attribute in vars(value).values():
            _mark_complete(getattr(attribute, "_value", None))


def run_from_webhook(payload: Payload) -> WorkflowRun:
    # The list may hold nulls, and PyGithub then rejects all of it.
    payload = payload | {"pull_requests": list(filter(None, payload.get("pull_requests") or ()))}
    return to_run(_WEBHOOK_PARSER.create_from_raw_data(PyGithubRun, payload))


def job_from_webhook(payload: Payload) -> WorkflowJob:
    return to_job(_WEBHOOK_PARSER.create_from_raw_data(PyGithubJob, payload))


def pull_from_webhook(payload: Payload) -> PullRequest:
    return to_pull(_WEBHOOK_PARSER.create_from_raw_data(PyGithubPull, payload))


def to_run(run: PyGithubRun) -> WorkflowRun:
    run = as_sent(run)
    repo_id, head = run.repository.id, run.head_repository
    fork_owner = None
    if head is None or head.id != repo_id:
        # A run from a deleted fork has no head repository, or one without an owner.
        login = head.owner.login if head and head.owner else None
        fork_owner = safe_line(login or "ghost")
    pulls = []
    with suppress(github.BadAttributeException):  # PyGithub's answer to a list that is null.
        pulls = [pull for pull in run.pull_requests or () if pull.base and pull.base.repo]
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
    job, labels = as_sent(job), []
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
    pull = as_sent(pull)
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
    artifact = as_sent(artifact)
    name, size = safe_line(artifact.name), artifact.size_in_bytes
    return Artifact(artifact.id, name, size, artifact.created_at, artifact.expired)


def to_issue(issue: PyGithubIssue) -> GitHubIssue:
    issue = as_sent(issue)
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
