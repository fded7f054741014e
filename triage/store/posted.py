"""The issues, comments and check runs that triage has posted, and its one-time actions.

A negative id or number belongs to something that a dry run only pretended to post.
"""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, insert, select, update

from triage.core.context import Repository, short_key
from triage.store.app_schema import completed_actions, installed, issues, posts, pulls
from triage.store.database import as_record, insert_or_update
from triage.store.old_signatures import replacements
from triage.store.schema import clusters, signatures

# `dismissed` is closed as not planned or as a duplicate, or deleted. Triage never reopens those.
IssueState = Literal["open", "completed", "dismissed"]
PostKind = Literal["comment", "check"]
_DRY_RUN_PREFIX = "dry-"
# The digest of a post while it is edited: if that fails, GitHub may have either text.
UNCONFIRMED = "unconfirmed"
# A write that GitHub carries out late, and our second try at it, are at most this far apart.
DUPLICATES_WITHIN = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class PostedIssue:
    number: int
    url: str
    state: IssueState
    created: datetime
    closed: datetime | None = None
    """Failures up to this time do not reopen it."""
    reopened: datetime | None = None
    """When a person last reopened it. Passes up to this time do not close it."""
    tags: tuple[str, ...] = ()
    """Keys of the problems that it covers. The issue's body holds them too, in a hidden marker,
    so that they can be recovered if the database is lost."""
    clusters: tuple[str, ...] = ()
    digest: str = ""
    """The `digest_of` the body that was last posted. Empty if it was only found on GitHub."""

    @property
    def fingerprints(self) -> list[str]:
        """The last part of each tag that has three parts, which is a failure's fingerprint."""
        return [tag.rpartition(":")[2] for tag in self.tags if tag.count(":") == 2]


@dataclass(frozen=True, slots=True)
class IssueLink:
    number: int
    url: str
    is_open: bool


@dataclass(frozen=True, slots=True)
class Post:
    """Triage's comment on a pull request, or its check run on that pull request's commit."""

    pr: int
    kind: PostKind
    id: int
    sha: str
    digest: str
    annotated: tuple[str, ...] = ()
    """Keys of the lines that the check run has annotations on."""


def digest_of(text: str, is_dry_run: bool) -> str:
    """Return a hash that shows whether a text has changed since it was posted.

    A dry run's is marked, so that a later real run does not take the text as posted.
    """
    return _DRY_RUN_PREFIX + short_key(text) if is_dry_run else short_key(text)


def all_issues(connection: Connection, repo: Repository) -> list[PostedIssue]:
    """Return the issues. One that names a version-1 fingerprint also gets the tag of today's."""
    query = select(issues).where(issues.c.repo_id == repo.id).order_by(issues.c.number)
    found = [as_record(PostedIssue, row) for row in connection.execute(query)]
    current = replacements(connection, repo, (each for one in found for each in one.fingerprints))
    return [_with_current_tags(issue, current) for issue in found] if current else found


def _with_current_tags(issue: PostedIssue, current: dict[str, set[str]]) -> PostedIssue:
    parts = (tag.rpartition(":") for tag in issue.tags)
    added = {f"{scope}:{new}" for scope, _, old in parts for new in current.get(old, ())}
    return replace(issue, tags=(*issue.tags, *sorted(added.difference(issue.tags))))


def save_issue(connection: Connection, repo: Repository, issue: PostedIssue) -> None:
    insert_or_update(connection, issues, asdict(issue) | {"repo_id": repo.id})


def delete_issue(connection: Connection, repo: Repository, number: int) -> None:
    connection.execute(delete(issues).where(issues.c.repo_id == repo.id, issues.c.number == number))


def clusters_of(connection: Connection, repo: Repository, issue: PostedIssue) -> list[Row[Any]]:
    """Return an issue's clusters by fingerprint, since their ids differ in a rebuilt database."""
    of_issue = signatures.c.fingerprint.in_(issue.fingerprints)
    cluster_ids = select(signatures.c.cluster).where(signatures.c.repo_id == repo.id, of_issue)
    query = select(clusters).where(clusters.c.repo_id == repo.id, clusters.c.id.in_(cluster_ids))
    return list(connection.execute(query))


def issue_links(connection: Connection, repo: Repository) -> dict[str, IssueLink]:
    """Return the issue of each cluster, preferring an open one."""
    open_last = sorted(all_issues(connection, repo), key=lambda issue: issue.state == "open")
    # One that was closed before the database was rebuilt has only the fingerprints of its marker.
    rebuilt = (each for each in open_last if each.state != "open" and not each.clusters)
    pairs = [
        (row.id, issue)
        for issue in rebuilt
        if issue.fingerprints
        for row in clusters_of(connection, repo, issue)
    ]
    pairs += [(cluster, issue) for issue in open_last for cluster in issue.clusters]
    return {key: IssueLink(each.number, each.url, each.state == "open") for key, each in pairs}


def get_post(connection: Connection, repo: Repository, pr: int, kind: PostKind) -> Post | None:
    query = select(posts).where(posts.c.repo_id == repo.id, posts.c.pr == pr, posts.c.kind == kind)
    row = connection.execute(query).first()
    return as_record(Post, row) if row else None


def save_post(connection: Connection, repo: Repository, post: Post) -> None:
    insert_or_update(connection, posts, asdict(post) | {"repo_id": repo.id})


def open_pulls_with_posts(connection: Connection, repo: Repository, since: datetime) -> list[int]:
    with_posts = select(posts.c.pr).where(posts.c.repo_id == repo.id)
    conditions = pulls.c.is_open, pulls.c.updated >= since, pulls.c.number.in_(with_posts)
    query = select(pulls.c.number).where(pulls.c.repo_id == repo.id, *conditions)
    return list(connection.scalars(query))


def completed_action(connection: Connection, repo: Repository, key: str) -> Any:
    """Return the JSON value saved for a one-time action, or None if it has not been done."""
    conditions = completed_actions.c.repo_id == repo.id, completed_actions.c.key == key
    return connection.scalar(select(completed_actions.c.facts).where(*conditions))


def save_completed_action(
    connection: Connection, repo: Repository, key: str, facts: object
) -> None:
    connection.execute(insert(completed_actions), {"repo_id": repo.id, "key": key, "facts": facts})


def forget_dry_runs(connection: Connection) -> None:
    """Undo what dry runs stored. All issues are then listed again, to restore their real states."""
    from_dry_run = issues.c.digest.startswith(_DRY_RUN_PREFIX)
    affected = installed.c.repo_id.in_(select(issues.c.repo_id).where(from_dry_run))
    connection.execute(update(installed).where(affected), {"issues_listed": None})
    connection.execute(delete(issues).where(issues.c.number < 0))
    connection.execute(update(issues).where(from_dry_run), {"digest": ""})
    connection.execute(delete(posts).where(posts.c.digest.startswith(_DRY_RUN_PREFIX)))
