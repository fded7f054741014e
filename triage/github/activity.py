"""Lists a repository's recent runs, pull requests and comments, as webhooks would report them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from github.IssueComment import IssueComment
from github.Repository import Repository as PyGithubRepository

from triage.core.actions import PullRequest
from triage.github.api import GoneError
from triage.github.payloads import as_sent, to_pull
from triage.github.repository import RepositoryClient

# The login that GitHub shows for a deleted account.
_GHOST = "ghost"


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    number: int
    """The number of the issue or pull request that it is on."""
    is_on_pull: bool
    author: str
    is_by_bot: bool
    body: str
    created: datetime
    is_edited: bool
    has_reactions: bool


def has_pushes_since(client: RepositoryClient, time: datetime, default_branch: str) -> bool:
    """Return whether any branch has been pushed to, or another has become the default branch."""
    repo = as_sent(_repository(client))
    return repo.default_branch != default_branch or (repo.pushed_at or time) >= time


def pulls_updated_since(client: RepositoryClient, time: datetime) -> list[PullRequest]:
    listed = _repository(client).get_pulls(state="all", sort="updated", direction="desc")
    # A repository can turn pull requests off.
    with suppress(GoneError):
        return list(takewhile(lambda pull: pull.updated >= time, map(to_pull, listed)))
    return []


def comments_updated_since(client: RepositoryClient, time: datetime) -> list[Comment]:
    """Return the comments on all issues and pull requests, oldest first."""
    with suppress(GoneError):
        return list(map(_comment, _repository(client).get_issues_comments(since=time)))
    return []


def comments_on(client: RepositoryClient, number: int) -> Iterator[Comment]:
    """Yield the comments on an issue or a pull request, oldest first."""
    return map(_comment, _repository(client).get_issue(number).get_comments())


def has_reacted(client: RepositoryClient, login: str, comment: Comment) -> bool:
    url = f"{client.path}/issues/comments/{comment.id}"
    listed = IssueComment(client.api.requester, url=url).get_reactions()
    with suppress(GoneError):
        users = (each.user for each in map(as_sent, listed if comment.has_reactions else ()))
        return any(user and user.login == login for user in users)
    return False


def _repository(client: RepositoryClient) -> PyGithubRepository:
    return PyGithubRepository(client.api.requester, url=client.path)


def _comment(comment: IssueComment) -> Comment:
    user = as_sent(comment).user
    return Comment(
        id=comment.id,
        number=int(comment.issue_url.rpartition("/")[2]),
        is_on_pull=comment.html_url.split("/")[-2] == "pull",
        author=user.login if user else _GHOST,
        is_by_bot=bool(user and user.type == "Bot"),
        body=comment.body or "",
        created=comment.created_at,
        is_edited=comment.updated_at != comment.created_at,
        has_reactions=bool((comment.reactions or {}).get("total_count")),
    )
