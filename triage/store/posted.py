"""What triage has posted and done on GitHub. A negative id stands for a post of a dry run."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, insert, select, update

from triage.core.context import Repository
from triage.store.app_schema import deeds, installed, issues, posts, pulls
from triage.store.database import put
from triage.store.rows import as_record
from triage.store.schema import clusters, signatures

# `dismissed`: closed as not planned or as a duplicate, or deleted. Triage leaves it alone.
IssueState = Literal["open", "completed", "dismissed"]
PostKind = Literal["comment", "check"]
DRY_DIGEST = "dry-"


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
    """What it is about. Its marker lists them too, so that they outlive the database."""
    clusters: tuple[str, ...] = ()
    digest: str = ""

    @property
    def fingerprints(self) -> list[str]:
        return [tag.rpartition(":")[2] for tag in self.tags if tag.count(":") == 2]


@dataclass(frozen=True, slots=True)
class IssueLink:
    number: int
    url: str
    is_open: bool


@dataclass(frozen=True, slots=True)
class Post:
    pr: int
    kind: PostKind
    id: int
    sha: str
    digest: str
    annotated: tuple[str, ...] = ()


def all_issues(connection: Connection, repo: Repository) -> list[PostedIssue]:
    query = select(issues).where(issues.c.repo_id == repo.id).order_by(issues.c.number)
    return [as_record(PostedIssue, row) for row in connection.execute(query)]


def save_issue(connection: Connection, repo: Repository, issue: PostedIssue) -> None:
    put(connection, issues, asdict(issue) | {"repo_id": repo.id})


def clusters_of(connection: Connection, repo: Repository, issue: PostedIssue) -> list[Row[Any]]:
    """By its fingerprints, which hold where the database is newer than the issue."""
    theirs = select(signatures.c.cluster).where(
        signatures.c.repo_id == repo.id, signatures.c.fingerprint.in_(issue.fingerprints)
    )
    query = select(clusters).where(clusters.c.repo_id == repo.id, clusters.c.id.in_(theirs))
    return list(connection.execute(query))


def links(connection: Connection, repo: Repository) -> dict[str, IssueLink]:
    """By cluster. An open issue wins over a closed one."""
    ranked = sorted(all_issues(connection, repo), key=lambda issue: issue.state == "open")
    return {
        cluster: IssueLink(issue.number, issue.url, issue.state == "open")
        for issue in ranked
        for cluster in issue.clusters
    }


def post(connection: Connection, repo: Repository, pr: int, kind: PostKind) -> Post | None:
    query = select(posts).where(posts.c.repo_id == repo.id, posts.c.pr == pr, posts.c.kind == kind)
    row = connection.execute(query).first()
    return as_record(Post, row) if row else None


def save_post(connection: Connection, repo: Repository, made: Post) -> None:
    put(connection, posts, asdict(made) | {"repo_id": repo.id})


def open_pulls_with_posts(connection: Connection, repo: Repository, since: datetime) -> list[int]:
    posted = select(posts.c.pr).where(posts.c.repo_id == repo.id)
    query = select(pulls.c.number).where(
        pulls.c.repo_id == repo.id, pulls.c.is_open, pulls.c.updated >= since
    )
    return list(connection.scalars(query.where(pulls.c.number.in_(posted))))


def completed_action(connection: Connection, repo: Repository, key: str) -> Any:
    """What was noted when it was done, or None if it was not."""
    query = select(deeds.c.facts).where(deeds.c.repo_id == repo.id, deeds.c.key == key)
    return connection.scalar(query)


def save_completed_action(
    connection: Connection, repo: Repository, key: str, facts: object
) -> None:
    connection.execute(insert(deeds), {"repo_id": repo.id, "key": key, "facts": facts})


def forget_dry_runs(connection: Connection) -> None:
    """The next look at GitHub's issues is then a whole one, and restores their true states."""
    is_dry = issues.c.digest.startswith(DRY_DIGEST)
    touched = installed.c.repo_id.in_(select(issues.c.repo_id).where(is_dry))
    connection.execute(update(installed).where(touched), {"issues_listed": None})
    connection.execute(delete(issues).where(issues.c.number < 0))
    connection.execute(update(issues).where(is_dry), {"digest": ""})
    connection.execute(delete(posts).where(posts.c.digest.startswith(DRY_DIGEST)))
