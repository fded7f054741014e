"""Turn a webhook's event into facts and tasks. Events come twice and in any order.

Nothing here asks GitHub, so a burst drains quickly and no installation can hold up another.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from triage.bot.command_text import parse_command
from triage.bot.kinds import enqueue
from triage.bot.sync.configure import SETTINGS_FILES
from triage.core.context import Repository
from triage.github import payloads
from triage.github.payloads import Payload
from triage.store import app_schema, installed, posted, repositories, runs
from triage.store.inbox import Event
from triage.store.installed import Installed


@dataclass(frozen=True, slots=True)
class WebhookEvent:
    connection: Connection
    payload: Payload
    received: datetime

    def place(self) -> tuple[Installed, Repository]:
        """Its repository, which is locked. This may be the first that is heard of it."""
        given, installation = self.payload["repository"], int(self.payload["installation"]["id"])
        known = installed.by_github_id(self.connection, int(given["id"]))
        if known is None:
            since = self.received.replace(microsecond=0)
            installed.save(self.connection, given["id"], installation, given["full_name"], since)
        # An old event may carry an old name, so GitHub is asked which one holds.
        if not known or (known.installation, known.full_name) != (installation, given["full_name"]):
            enqueue(self.connection, "installation", installation)
        home = installed.by_github_id(self.connection, given["id"])
        assert home
        repo = repositories.get(self.connection, home.repo_id)
        return home, repositories.hold(self.connection, repo)


def handle(connection: Connection, event: Event) -> None:
    HANDLERS[event.event](WebhookEvent(connection, json.loads(event.body), event.received))


def _installation(news: WebhookEvent) -> None:
    installation = int(news.payload["installation"]["id"])
    if news.payload["action"] == "deleted":
        installed.forget_installation(news.connection, installation)
    else:
        enqueue(news.connection, "installation", installation)


def _job(news: WebhookEvent) -> None:
    home, repo = news.place()
    job = runs.note_job(news.connection, repo, payloads.job(news.payload["workflow_job"]))
    if job.conclusion and not job.is_read:
        enqueue(news.connection, "job", home, id=job.id)


def _run(news: WebhookEvent) -> None:
    home, repo = news.place()
    run = runs.note_run(news.connection, repo, payloads.run(news.payload["workflow_run"]))
    enqueue(news.connection, "run", home, id=run.id, attempt=run.attempt)


def _pull_request(news: WebhookEvent) -> None:
    home, repo = news.place()
    pull = payloads.pull(news.payload["pull_request"])
    runs.note_pull(news.connection, repo, pull)
    table = app_schema.runs.c
    earlier = (table.sha == pull.head, table.event == "push", table.pr.is_(None))
    for run in runs.runs_where(news.connection, repo, *earlier) if pull.is_open else ():
        enqueue(news.connection, "run", home, id=run.id, attempt=run.attempt)
    if pull.is_open and posted.post(news.connection, repo, pull.number, "comment"):
        enqueue(news.connection, "comment", home, number=pull.number)


def _push(news: WebhookEvent) -> None:
    if news.payload["ref"] != f"refs/heads/{news.payload['repository']['default_branch']}":
        return
    changes = ("added", "modified", "removed")
    commits = news.payload.get("commits") or ()
    paths = {path for commit in commits for key in changes for path in commit.get(key, ())}
    if news.payload.get("forced") or not paths.isdisjoint(SETTINGS_FILES):
        enqueue(news.connection, "configure", news.place()[0])


def _comment(news: WebhookEvent) -> None:
    comment, issue = news.payload["comment"], news.payload["issue"]
    command = parse_command(comment.get("body") or "")
    if command and news.payload["action"] == "created" and comment["user"]["type"] != "Bot":
        enqueue(
            news.connection,
            "command",
            news.place()[0],
            id=int(comment["id"]),
            number=int(issue["number"]),
            is_pull="pull_request" in issue,
            user=comment["user"]["login"],
            words=command,
        )


def _issue(news: WebhookEvent) -> None:
    action, number = news.payload["action"], news.payload["issue"]["number"]
    if action not in ("closed", "reopened", "deleted", "transferred"):
        return
    home, repo = news.place()
    for issue in posted.all_issues(news.connection, repo):
        if issue.number == number and action in ("deleted", "transferred"):
            posted.save_issue(news.connection, repo, replace(issue, state="dismissed"))
        elif issue.number == number:
            enqueue(news.connection, "issues", home)


HANDLERS: dict[str, Callable[[WebhookEvent], None]] = {
    "installation": _installation,
    "installation_repositories": _installation,
    "issue_comment": _comment,
    "issues": _issue,
    "pull_request": _pull_request,
    "push": _push,
    "workflow_job": _job,
    "workflow_run": _run,
}
