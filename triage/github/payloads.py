"""GitHub's JSON as typed records. Webhooks and the REST API use the same shapes."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from triage.core.actions import Artifact, PullRequest, WorkflowJob, WorkflowRun
from triage.core.safe_text import safe_line

Payload = dict[str, Any]


def moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def run(given: Payload) -> WorkflowRun:
    repository, head = given["repository"], given.get("head_repository")
    # A fork that has been deleted has no repository at all.
    fork_owner = None if head and head["id"] == repository["id"] else _owner(head)
    created = datetime.fromisoformat(given["created_at"])
    pulls = filter(None, given.get("pull_requests") or ())
    return WorkflowRun(
        id=int(given["id"]),
        attempt=int(given.get("run_attempt") or 1),
        workflow=safe_line(given.get("path") or str(given["workflow_id"])).partition("@")[0],
        title=safe_line(given.get("name") or ""),
        event=safe_line(given["event"]),
        sha=safe_line(given["head_sha"]),
        branch=safe_line(given.get("head_branch") or ""),
        fork_owner=fork_owner,
        created=created,
        started=moment(given.get("run_started_at")) or created,
        conclusion=_conclusion(given),
        url=given["html_url"],
        candidates=tuple(p["number"] for p in pulls if p["base"]["repo"]["id"] == repository["id"]),
    )


def job(given: Payload) -> WorkflowJob:
    return WorkflowJob(
        id=int(given["id"]),
        run_id=int(given["run_id"]),
        attempt=int(given.get("run_attempt") or 1),
        name=safe_line(given["name"]) or "job",
        conclusion=_conclusion(given),
        started=moment(given.get("started_at")),
        completed=moment(given.get("completed_at")),
        runner=safe_line(given.get("runner_name") or "") or None,
        labels=tuple(map(safe_line, given.get("labels") or ())),
        url=given.get("html_url"),
    )


def pull(given: Payload) -> PullRequest:
    return PullRequest(
        number=int(given["number"]),
        head=given["head"]["sha"],
        base=safe_line(given["base"]["ref"]),
        author=(given.get("user") or {}).get("login"),
        is_open=given["state"] == "open",
        is_merged=bool(given.get("merged_at")),
        updated=datetime.fromisoformat(given["updated_at"]),
    )


def artifact(given: Payload) -> Artifact:
    return Artifact(
        id=given["id"],
        name=safe_line(given["name"]),
        size=given["size_in_bytes"],
        created=moment(given.get("created_at")),
        expired=given["expired"],
    )


def _conclusion(given: Payload) -> str | None:
    return (given.get("conclusion") or "neutral") if given["status"] == "completed" else None


def _owner(repository: Payload | None) -> str:
    return safe_line(((repository or {}).get("owner") or {}).get("login") or "ghost")
