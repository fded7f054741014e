"""How a request to GitHub can fail."""

from __future__ import annotations

from datetime import datetime

from triage.core.failure import InputError


class GitHubError(InputError):
    def __init__(self, message: str, status: int = 0) -> None:
        """The status is 0 where nobody answered."""
        super().__init__(message)
        self.status = status

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)

    @property
    def is_refusal(self) -> bool:
        """A permission may yet be granted, or a suspension lifted."""
        return self.status in (401, 403)

    @property
    def may_pass(self) -> bool:
        return self.status in (0, 408) or self.status >= 500


class RateLimitError(InputError):
    def __init__(self, until: datetime) -> None:
        super().__init__(f"GitHub's rate limit is used up until {until:%H:%M:%S} UTC")
        self.until = until


class FileTooLargeError(InputError):
    """GitHub does not send a file's content along when it is over 1 MB."""


class LogLateError(GitHubError):
    """A job has ended, and its log is not there yet."""
