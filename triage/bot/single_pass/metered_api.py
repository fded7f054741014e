"""GitHub's API for one pass: it keeps to a budget, and notes writes and missing permissions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triage.bot.context import RetryLater
from triage.github.api import Api, Credentials, DryRunApi, GitHubError

# All workflows of a repository share one hourly limit. This share of it is left to the others.
_SHARE_FOR_OTHERS = 0.1
# The permission for each first part of a path after the repository's name.
_PERMISSIONS = {
    "actions": "actions",
    "check-runs": "checks",
    "commits": "contents",
    "compare": "contents",
    "contents": "contents",
    "issues": "issues",
    "pulls": "pull-requests",
}


@dataclass(frozen=True, slots=True)
class Write:
    method: str
    path: str
    """Relative to the repository, such as `issues/12/comments`."""
    fields: dict[str, Any]
    url: str
    """The page of what was written, if it has one."""


class MeteredApi(Api):
    def __init__(
        self,
        url: str,
        credentials: Credentials,
        max_requests: int,
        show_instead: Callable[[str], None] | None = None,
    ) -> None:
        """With `show_instead`, this is a dry run, and writes are passed to that."""
        super().__init__(url, credentials)
        self._dry_run = DryRunApi(url, credentials, show_instead) if show_instead else None
        self.is_dry_run = show_instead is not None
        self._max_requests = max_requests
        self.requests = 0
        self.writes: list[Write] = []
        self.missing_permissions: dict[str, str] = {}
        """The level that is needed of each, in the words of a workflow file."""
        self.token_error: GitHubError | None = None
        """GitHub's rejection of the token itself."""
        self.reserve = 0.0
        """The share of the budget that the running task must leave for others."""
        self.is_on_pull = False
        """Whether the running task is about a pull request, whose comments have an issue's path."""
        self.before_write: Callable[[], None] = lambda: None

    def has_more_than(self, share: float) -> bool:
        """Return whether over this share is left, both of the pass's requests and of the hour's."""
        left = 1 - self.requests / self._max_requests
        if self.rate_limit and self.rate_limit.limit:
            of_hour = self.rate_limit.remaining / self.rate_limit.limit
            left = min(left, (of_hour - _SHARE_FOR_OTHERS) / (1 - _SHARE_FOR_OTHERS))
        return left > share

    def before_request(self) -> None:
        if not self.has_more_than(self.reserve):
            raise RetryLater(0)
        self.requests += 1

    def on_error(self, method: str, path: str, error: GitHubError) -> None:
        if error.status == 401:
            self.token_error = error
        name = _PERMISSIONS.get(_within_repository(path).partition("/")[0])
        if not (name and error.status == 403 and "not accessible by" in str(error)):
            return
        if name == "issues" and self.is_on_pull:
            name = "pull-requests"
        if method != "GET" or name in ("issues", "pull-requests"):
            self.missing_permissions[name] = "write"
        else:
            self.missing_permissions.setdefault(name, "read")

    def write(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        self.before_write()
        write = self._dry_run.write if self._dry_run else super().write
        answer = write(method, path, body)
        url = (answer or {}).get("html_url") or ""
        self.writes.append(Write(method, _within_repository(path), body or {}, url))
        return answer


def _within_repository(path: str) -> str:
    return "/".join(path.partition("/repos/")[2].split("/")[2:])
