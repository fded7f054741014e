"""Lists a repository's recent runs, pull requests and comments, as webhooks would report them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile

from github.IssueComment import IssueComment
from github.Repository import Repository as PyGithubRepository

from triage.core.actions import PullRequest
from triage.github.api import GoneError
from triage.github.payloads import as_sent, to_pull
from triage.github.repository import RepositoryClient

# The login that GitHub shows for a deleted account.
_GHOST = "ghost"
_MAX_LATEST = 500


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


def default_branch_and_last_push(client: RepositoryClient) -> tuple[str, datetime | None]:
    """The push may have been to any branch."""
    repo = as_sent(_repository(client))
    return repo.default_branch, repo.pushed_at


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


def latest_comments(client: RepositoryClient, since: datetime) -> Iterator[Comment]:
    """Yield the comments that were last written or edited, newest first, up to a limit."""
    listed = _repository(client).get_issues_comments("updated", "desc", since)
    with suppress(GoneError):
        yield from map(_comment, islice(listed, _MAX_LATEST))


def latest_issues_of_bots(client: RepositoryClient, since: datetime) -> Iterator[tuple[str, str]]:
    """Yield the author and body of each issue that a bot has opened, among the newest."""
    listed = _repository(client).get_issues(state="all", since=since)
    with suppress(GoneError):
        for issue in map(as_sent, islice(listed, _MAX_LATEST)):
            if issue.created_at < since:
                return
            if issue.user and issue.user.type == "Bot" and not issue.pull_request:
                yield issue.user.login, issue.body or ""


def comments_on(client: RepositoryClient, number: int) -> Iterator[Comment]:
    """Yield the comments on an issue or a pull request, oldest first."""
    return map(_comment, _repository(client).get_issue(number).get_comments())


def reactions_by(client: RepositoryClient, login: str, comment: Comment) -> set[str]:
    url = f"{client.path}/issues/comments/{comment.id}"
    listed = IssueComment(client.api.requester, url=url).get_reactions()
    with suppress(GoneError):
        reactions = map(as_sent, listed if comment.has_reactions else ())
        return {each.content for each in reactions if each.user and each.user.login == login}
    return set()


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
