"""Store what a webhook event says, and queue the tasks that it calls for.

Events may arrive twice and in any order. Nothing here calls GitHub, so a burst is handled quickly
and one installation cannot delay another.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from triage.bot.context import BotContext, TokenClient
from triage.bot.sync.repo_settings import SETTINGS_FILES
from triage.core.actions import PullRequest
from triage.core.context import Repository
from triage.github import payloads
from triage.github.payloads import Payload
from triage.render.github import marker
from triage.store import installed, posted, repositories, runs
from triage.store.database import Connection
from triage.store.installed import InstalledRepo
from triage.store.task_queue import NO_INSTALLATION, enqueue

_MAX_COMMAND_WORDS = 3
_COMMAND_WORD = re.compile(r"[\w./:\[\]-]{1,300}", re.ASCII)


def handle_event(
    context: BotContext, name: str, payload: Payload, received: datetime | None = None
) -> None:
    """Handle one event in one transaction. `name` is GitHub's, such as `workflow_run`.

    Events that the bot has no use for are ignored.
    """
    if name not in HANDLERS:
        return
    has_token = isinstance(context.github, TokenClient)
    installation = NO_INSTALLATION if has_token else int(payload["installation"]["id"])
    with context.database.writing() as connection:
        event = WebhookEvent(connection, payload, installation, received or datetime.now(UTC))
        HANDLERS[name](event)


def parse_command(body: str) -> list[str] | None:
    """Return the words after `/triage` in a comment, or None if the comment is no command.

    Only the first line counts, so a quoted or pasted log is never a command. A missing word, or
    one that would be unsafe to repeat in a reply, becomes "?".
    """
    words = body.strip().partition("\n")[0].split()[:_MAX_COMMAND_WORDS]
    # The third word may be a test's name, whose case matters.
    words[:2] = map(str.lower, words[:2])
    if words[:1] != ["/triage"]:
        return None
    stripped = (word.strip("`.,:") for word in words[1:])
    return [word if _COMMAND_WORD.fullmatch(word) else "?" for word in stripped] or ["?"]


@dataclass(frozen=True, slots=True)
class WebhookEvent:
    connection: Connection
    payload: Payload
    installation: int
    received: datetime

    def lock_repository(self) -> tuple[InstalledRepo, Repository]:
        """Lock and return the event's repository, adding it if it is new."""
        connection, installation = self.connection, self.installation
        github_id = int(self.payload["repository"]["id"])
        full_name = self.payload["repository"]["full_name"]
        known = installed.by_github_id(connection, github_id)
        # An old event may carry an old name or owner, so a task asks GitHub for the current ones.
        is_current = known and (known.installation, known.full_name) == (installation, full_name)
        if known is None:
            since = self.received.replace(microsecond=0)
            known = installed.save(connection, github_id, installation, full_name, since)
        if not is_current:
            enqueue(connection, "installation", installation)
        repo = repositories.get(connection, known.repo_id)
        return known, repositories.lock_existing(connection, repo)


def _on_installation(event: WebhookEvent) -> None:
    if event.payload["action"] == "deleted":
        installed.delete_installation(event.connection, event.installation)
    else:
        enqueue(event.connection, "installation", event.installation)


def _on_workflow_job(event: WebhookEvent) -> None:
    target, repo = event.lock_repository()
    job = payloads.job_from_webhook(event.payload["workflow_job"])
    job = runs.upsert_job(event.connection, repo, job)
    if job.conclusion and not job.is_read:
        enqueue(event.connection, "job", target, id=job.id)


def _on_workflow_run(event: WebhookEvent) -> None:
    target, repo = event.lock_repository()
    run = payloads.run_from_webhook(event.payload["workflow_run"])
    run = runs.upsert_run(event.connection, repo, run)
    enqueue(event.connection, "run", target, id=run.id, attempt=run.attempt)


def _on_pull_request(event: WebhookEvent) -> None:
    target, repo = event.lock_repository()
    pull = payloads.pull_from_webhook(event.payload["pull_request"])
    store_pull(event.connection, repo, target, pull)


def store_pull(
    connection: Connection, repo: Repository, target: InstalledRepo, pull: PullRequest
) -> None:
    """Store a new or changed pull request, and queue the tasks that this calls for."""
    runs.upsert_pull(connection, repo, pull)
    if not pull.is_open:
        return
    # The branch may have been pushed, and tested, before the pull request was opened.
    for run in runs.push_runs_without_pull(connection, repo, pull.head):
        enqueue(connection, "run", target, id=run.id, attempt=run.attempt)
    if posted.get_post(connection, repo, pull.number, "comment"):
        enqueue(connection, "comment", target, number=pull.number)


def _on_push(event: WebhookEvent) -> None:
    """Have the settings read again if the push may have changed them."""
    if event.payload["ref"] != f"refs/heads/{event.payload['repository']['default_branch']}":
        return
    changes = ("added", "modified", "removed")
    commits = event.payload.get("commits") or ()
    paths = {path for commit in commits for key in changes for path in commit.get(key, ())}
    if event.payload.get("forced") or not paths.isdisjoint(SETTINGS_FILES):
        target, _ = event.lock_repository()
        enqueue(event.connection, "configure", target)


def _on_issue_comment(event: WebhookEvent) -> None:
    comment, issue = event.payload["comment"], event.payload["issue"]
    words = parse_command(comment.get("body") or "")
    if words and event.payload["action"] == "created" and comment["user"]["type"] != "Bot":
        target, _ = event.lock_repository()
        enqueue(
            event.connection,
            "command",
            target,
            id=int(comment["id"]),
            number=int(issue["number"]),
            is_pull="pull_request" in issue,
            user=comment["user"]["login"],
            words=words,
            written=comment["created_at"],
        )


def _on_issues(event: WebhookEvent) -> None:
    """React when an issue that the bot filed appears, or a person closes, reopens or removes it."""
    action, number = event.payload["action"], event.payload["issue"]["number"]
    if action == "opened" and marker.tags_of(event.payload["issue"].get("body") or ""):
        target, repo = event.lock_repository()
        # One that is not stored may be a duplicate, from a write that GitHub carried out late.
        if all(issue.number != number for issue in posted.all_issues(event.connection, repo)):
            enqueue(event.connection, "issues", target)
    if action not in ("closed", "reopened", "deleted", "transferred"):
        return
    target, repo = event.lock_repository()
    for issue in posted.all_issues(event.connection, repo):
        if issue.number == number and action in ("deleted", "transferred"):
            posted.save_issue(event.connection, repo, replace(issue, state="dismissed"))
        elif issue.number == number:
            enqueue(event.connection, "issues", target)


HANDLERS: dict[str, Callable[[WebhookEvent], None]] = {
    "installation": _on_installation,
    "installation_repositories": _on_installation,
    "issue_comment": _on_issue_comment,
    "issues": _on_issues,
    "pull_request": _on_pull_request,
    "push": _on_push,
    "workflow_job": _on_workflow_job,
    "workflow_run": _on_workflow_run,
}
