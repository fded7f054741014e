"""Where and when a job ran: its repository, commit, pull request and runner."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from triage.core.failure import Conclusion
from triage.core.names import JobName

# In a list of changed files, this stands for the further files that GitHub does not list.
ANY_FILE = "**"
# The workflow of a job whose name is unknown, so that it may be any job of the repository.
ANY_WORKFLOW = "(any)"
WATCHED_BY_DEFAULT = ("release/*", "rel-*")
# Runners that serve one job: GitHub's own, and names that end in an instance id, a pod's suffix
# or a random number.
_SHORT_LIVED = re.compile(
    r"(?i)^(?:GitHub Actions|Hosted Agent|hosted$)|\bi-[0-9a-f]{8,}|-runner-[a-z0-9]{5}$"
    r"|[0-9a-f]{8}-[0-9a-f]{4}-|[-_](?=[a-f]*\d)[0-9a-f]{9,}$"
)


def is_named_runner(name: str | None, labels: Sequence[str]) -> bool:
    """Return whether the runner's name identifies one machine that runs job after job."""
    is_ephemeral = any("ephemeral" in label.lower() for label in labels)
    return bool(name and not is_ephemeral and not _SHORT_LIVED.search(name))


def short_key(*parts: str) -> str:
    """Return a 16-digit hash of the parts. Such keys are stored, so it must not change."""
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


@dataclass(frozen=True, slots=True)
class Repository:
    id: int
    name: str
    default_branch: str = "main"
    watched: tuple[str, ...] = WATCHED_BY_DEFAULT
    """Globs of the branches whose failures are tracked like those of the default branch."""

    def watches(self, branch: str) -> bool:
        return branch == self.default_branch or any(fnmatchcase(branch, p) for p in self.watched)


@dataclass(frozen=True, slots=True)
class JobContext:
    """The facts about a job that its log does not give. The field names are database columns."""

    name: str
    sha: str
    """The commit that was tested."""
    branch: str
    time: datetime
    run: str
    """The workflow run's id. Jobs with the same name and run are attempts of one job."""
    attempt: int = 1
    workflow: str = ""
    event: str | None = None
    conclusion: Conclusion | None = None
    pr: int | None = None
    author: str | None = None
    from_fork: bool = False
    base_branch: str | None = None
    base_sha: str | None = None
    changed_files: tuple[str, ...] = ()
    runner: str | None = None
    runner_labels: tuple[str, ...] = ()
    duration: float | None = None
    """In seconds."""
    url: str | None = None

    @property
    def leg(self) -> str:
        """A key for this job with these matrix values, which is the same in every run."""
        return short_key(self.workflow, self.name)

    @property
    def matrix(self) -> list[str]:
        """The values that GitHub puts in brackets after a job's name."""
        return list(JobName.parse(self.name).matrix_values)
