"""Triage's issues on GitHub, and the ledger that mirrors them. Search is never used: it lags."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from triage.core.context import Repository
from triage.github import payloads
from triage.github.api import Json
from triage.github.errors import GitHubError
from triage.github.remote import Remote, stamp
from triage.render.github import marker
from triage.render.github.issue import Text
from triage.store import installed, posted, repositories
from triage.store.database import Database
from triage.store.posted import IssueState, PostedIssue

_OVERLAP = timedelta(minutes=10)


@dataclass(frozen=True)
class Tracker:
    remote: Remote
    bot: str
    database: Database
    repo: Repository
    labels: tuple[str, ...]

    def refresh(self) -> list[PostedIssue]:
        """Call this before filing. It finds what people did, and issues that the ledger lacks."""
        with self.database.reading() as connection:
            home = installed.get(connection, self.repo.id)
        last = home.issues_listed if home else None
        since = {"since": stamp(last - _OVERLAP)} if last else {}
        path = f"{self.remote.path}/issues"
        listed = list(self.remote.api.pages(path, creator=self.bot, state="all", **since))
        with self.database.writing() as connection:
            repositories.hold(connection, self.repo)
            known = {issue.number: issue for issue in posted.all_issues(connection, self.repo)}
            for given in listed:
                is_ours = "pull_request" not in given and given["user"]["login"] == self.bot
                issue = _merged(known.get(given["number"]), given) if is_ours else None
                if issue and issue != known.get(issue.number):
                    posted.save_issue(connection, self.repo, issue)
            if listed:
                latest = max(datetime.fromisoformat(given["updated_at"]) for given in listed)
                installed.change(connection, self.repo.id, issues_listed=latest)
            return posted.all_issues(connection, self.repo)

    def publish(
        self,
        issue: PostedIssue | None,
        text: Text,
        tags: Iterable[str],
        clusters: Iterable[str] = (),
        closed: datetime | None = None,
    ) -> bool:
        """File it, or bring it up to date. The title is left to people once it is filed.

        Says whether a comment that links to it would now read differently.
        """
        api, before = self.remote.api, issue
        digest = api.digest(text.body)
        if issue is None:
            fields = {"title": text.title, "body": text.body, "labels": list(self.labels)}
            made = api.write("POST", f"{self.remote.path}/issues", fields)
            created = datetime.fromisoformat(made["created_at"])
            issue = PostedIssue(made["number"], made["html_url"], "open", created, digest=digest)
        issue = self._change(issue, closed, {"body": text.body} if issue.digest != digest else {})
        facts = {"tags": tuple(sorted(tags)), "clusters": tuple(sorted(clusters))}
        issue = replace(issue, tags=facts["tags"], clusters=facts["clusters"], digest=digest)
        if issue != before:
            self._save(issue)
        return not before or (before.state, before.clusters) != (issue.state, issue.clusters)

    def close(self, issue: PostedIssue, closed: datetime) -> None:
        self._save(replace(self._change(issue, closed, {}), digest=self.remote.api.digest("")))

    def _change(
        self, issue: PostedIssue, closed: datetime | None, fields: dict[str, str]
    ) -> PostedIssue:
        state: IssueState = "completed" if closed else "open"
        if state != issue.state:
            fields = fields | {"state": "closed" if closed else "open"}
            fields["state_reason"] = "completed" if closed else "reopened"
        try:
            if fields:
                self.remote.api.write("PATCH", f"{self.remote.path}/issues/{issue.number}", fields)
        except GitHubError as error:
            if not error.is_gone:
                raise
            state = "dismissed"
        return replace(issue, state=state, closed=closed)

    def _save(self, issue: PostedIssue) -> None:
        with self.database.writing() as connection:
            posted.save_issue(connection, repositories.hold(connection, self.repo), issue)


def _merged(known: PostedIssue | None, given: Json) -> PostedIssue | None:
    tags = {*marker.tags_of(given.get("body") or ""), *(known.tags if known else ())}
    if not tags:
        return None
    state: IssueState = "open"
    if given["state"] == "closed":
        is_dismissed = given.get("state_reason") in ("not_planned", "duplicate")
        state = "dismissed" if is_dismissed else "completed"
    created = datetime.fromisoformat(given["created_at"])
    issue = known or PostedIssue(given["number"], given["html_url"], "open", created)
    if state != issue.state:
        reopened = payloads.moment(given["updated_at"]) if state == "open" else issue.reopened
        closed = payloads.moment(given.get("closed_at"))
        issue = replace(issue, state=state, closed=closed, reopened=reopened)
    return replace(issue, tags=tuple(sorted(tags)))
