"""The commits between two runs on a branch, as GitHub lists them."""

from dataclasses import dataclass
from typing import Literal

# - listed: all its commits are known
# - too-long: it has too many commits to fetch
# - force-pushed: its first commit is gone, or is not an ancestor of its last
# - unknown: GitHub has not been asked, or did not answer
RangeStatus = Literal["listed", "too-long", "force-pushed", "unknown"]


@dataclass(frozen=True, slots=True)
class BranchCommit:
    """A commit, or a merge with all that it brought in. The field names are database columns."""

    sha: str
    title: str
    pr: int | None
    author: str | None
    """A login or, for an author without an account, the name in the commit."""
    files: tuple[str, ...]
    """The changed paths, with ANY_FILE if some may be missing."""


@dataclass(frozen=True, slots=True)
class CommitRange:
    """The commits after `last_pass`, up to and including `first_failure`."""

    last_pass: str
    first_failure: str
    status: RangeStatus = "unknown"
    total: int | None = None
    """How many commits it has, if that is known."""
    commits: tuple[BranchCommit, ...] = ()
    """Oldest first. Empty unless the status is `listed`."""
