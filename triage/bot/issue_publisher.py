"""Opens, updates and closes triage's issues on GitHub, and keeps our copy of their state."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from triage.core.context import Repository
from triage.core.settings import IssueSettings
from triage.github.api import GoneError
from triage.github.payloads import GitHubIssue
from triage.github.repository import RepositoryClient
from triage.render.github import marker
from triage.render.github.issue import IssueText, updated_title
from triage.store import installed, notes, posted, repositories
from triage.store.database import Database
from triage.store.posted import IssueState, PostedIssue
from triage.views.issues.plan import TURNED_FLAKY

# Each listing starts this long before the last one ended, in case a change showed up late.
_LISTING_OVERLAP = timedelta(minutes=10)


@dataclass(frozen=True)
class IssuePublisher:
    client: RepositoryClient
    bot_login: str
    database: Database
    repo: Repository
    settings: IssueSettings

    def refresh(self) -> list[PostedIssue]:
        """Update the stored issues from GitHub, and return all of them.

        Call this before `publish`. It picks up issues that people have closed or reopened, and
        ones that we opened but failed to store. GitHub's search lags too much to be used for this.
        An issue that turns out to have been opened twice is closed.
        """
        with self.database.reading() as connection:
            installed_repo = installed.get(connection, self.repo.id)
            # A repository that has moved from `triage run` to the App keeps that token's issues.
            logins = {self.bot_login, notes.get(connection, self.repo.id, "token login")} - {None}
        last_listed = installed_repo.issues_listed if installed_repo else None
        since = last_listed - _LISTING_OVERLAP if last_listed else None
        listed = [issue for login in logins for issue in self.client.issues_by(login, since)]
        with self.database.writing() as connection:
            repositories.lock_existing(connection, self.repo)
            stored = {issue.number: issue for issue in posted.all_issues(connection, self.repo)}
            for on_github in listed:
                issue = _updated(stored.get(on_github.number), on_github)
                if issue and issue != stored.get(issue.number):
                    posted.save_issue(connection, self.repo, issue)
            if listed:
                latest = max(on_github.updated for on_github in listed)
                installed.change(connection, self.repo.id, issues_listed=latest)
            issues = posted.all_issues(connection, self.repo)
        for issue in issues[::-1]:
            if original := _original_of(issue, issues):
                self._close_duplicate(issue, original)
                issues.remove(issue)
        return issues

    def publish(
        self,
        issue: PostedIssue | None,
        text: IssueText,
        tags: Iterable[str],
        clusters: Iterable[str] = (),
        closed: datetime | None = None,
    ) -> bool:
        """Update an issue's body and state, or open a new issue if `issue` is None.

        Return whether comments that link to the issue need updating.
        """
        before, digest = issue, posted.digest_of(text.body, self.client.api.is_dry_run)
        tags, clusters = tuple(sorted(tags)), tuple(sorted(clusters))
        changes: dict[str, object] = {}
        if issue is None:
            labels = [*self.settings.labels, *(self.settings.flaky_labels if text.is_flaky else ())]
            fields = {"title": text.title, "body": text.body, "labels": list(dict.fromkeys(labels))}
            new = self.client.write("POST", "issues", fields)
            created = datetime.fromisoformat(new["created_at"])
            issue = PostedIssue(new["number"], new["html_url"], "open", created, digest=digest)
        elif not closed:
            changes = self._new_title_and_labels(issue, text, tags, clusters)
        if issue.digest != digest:
            changes["body"] = text.body
            if not self.client.api.is_dry_run:
                self._save(replace(issue, digest=posted.UNCONFIRMED))
        issue = self._edit(issue, closed, changes)
        issue = replace(issue, tags=tags, clusters=clusters, digest=digest)
        if issue != before:
            self._save(issue)
        return not before or (before.state, before.clusters) != (issue.state, issue.clusters)

    def close(self, issue: PostedIssue, closed: datetime) -> None:
        digest = posted.digest_of("", self.client.api.is_dry_run)
        self._save(replace(self._edit(issue, closed, {}), digest=digest))

    def _close_duplicate(self, issue: PostedIssue, original: PostedIssue) -> None:
        # Its marker goes with its body. Otherwise it would count as dismissed by a maintainer, and
        # keep the original from being reopened.
        body = f"Duplicate of #{original.number}. It was opened twice after an error from GitHub."
        fields = {"body": body, "state": "closed", "state_reason": "not_planned"}
        with suppress(GoneError):
            self.client.write("PATCH", f"issues/{issue.number}", fields)
        if not self.client.api.is_dry_run:
            with self.database.writing() as connection:
                repo = repositories.lock_existing(connection, self.repo)
                posted.delete_issue(connection, repo, issue.number)

    def _new_title_and_labels(
        self, issue: PostedIssue, text: IssueText, tags: tuple[str, ...], clusters: tuple[str, ...]
    ) -> dict[str, object]:
        """Return the fields to change if it turns flaky or broken, or reopens for other failures.

        At any other time the title and labels are left alone, since people may have edited them.
        """
        has_turned = (TURNED_FLAKY in tags) != (TURNED_FLAKY in issue.tags)
        has_same_failures = clusters == issue.clusters or not issue.clusters
        if not has_turned and (issue.state == "open" or has_same_failures):
            return {}
        try:
            title, labels = self.client.title_and_labels(issue.number)
        except GoneError:
            return {}
        fields: dict[str, object] = {"title": updated_title(title, text.title, has_same_failures)}
        if has_turned:
            # GitHub ignores the case of a label's name.
            flaky = {name.lower(): name for name in self.settings.flaky_labels}
            others = [name for name in labels if name.lower() not in flaky]
            fields["labels"] = [*others, *flaky.values()] if text.is_flaky else others
        return fields

    def _edit(
        self, issue: PostedIssue, closed: datetime | None, fields: dict[str, object]
    ) -> PostedIssue:
        """Send the fields, and close or reopen the issue if needed. Return it in its new state."""
        state: IssueState = "completed" if closed else "open"
        if state != issue.state:
            fields = fields | {"state": "closed" if closed else "open"}
            fields["state_reason"] = "completed" if closed else "reopened"
        try:
            if fields:
                self.client.write("PATCH", f"issues/{issue.number}", fields)
        except GoneError:
            state = "dismissed"
        return replace(issue, state=state, closed=closed)

    def _save(self, issue: PostedIssue) -> None:
        with self.database.writing() as connection:
            posted.save_issue(connection, repositories.lock_existing(connection, self.repo), issue)


def _original_of(issue: PostedIssue, issues: list[PostedIssue]) -> PostedIssue | None:
    """Return the issue that an open one duplicates, if we only found that one on GitHub."""
    if issue.digest or issue.state != "open" or issue.reopened:
        return None
    for other in issues:
        is_preferred = other.digest or (other.state == "open" and other.number < issue.number)
        is_near = abs(other.created - issue.created) <= posted.DUPLICATES_WITHIN
        if is_preferred and is_near and set(issue.tags) <= set(other.tags):
            return other
    return None


def _updated(stored: PostedIssue | None, on_github: GitHubIssue) -> PostedIssue | None:
    """Return the stored issue with GitHub's state, or None if it has no tags to identify it by."""
    tags = {*marker.tags_of(on_github.body), *(stored.tags if stored else ())}
    if not tags:
        return None
    state: IssueState = "open"
    if not on_github.is_open:
        is_dismissed = on_github.state_reason in ("not_planned", "duplicate")
        state = "dismissed" if is_dismissed else "completed"
    issue = stored or PostedIssue(on_github.number, on_github.url, "open", on_github.created)
    if state != issue.state:
        reopened = on_github.updated if on_github.is_open else issue.reopened
        issue = replace(issue, state=state, closed=on_github.closed, reopened=reopened)
    return replace(issue, tags=tuple(sorted(tags)))
