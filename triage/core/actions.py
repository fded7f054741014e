"""What GitHub Actions says of runs, jobs and pull requests, as far as triage needs it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from triage.core.names import JobName  # FORWARD

_CLOCK_SKEW = timedelta(seconds=60)
_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?P<base>.+)/pr-(?P<pr>\d{1,9})-(?P<sha>[0-9a-f]+)")


def stem(job_name: str) -> str:  # FORWARD
    return JobName.parse(job_name).base


@dataclass(frozen=True, slots=True)
class WorkflowRun:
    """One attempt of a workflow run."""

    id: int
    attempt: int
    workflow: str
    """The workflow's file, which outlasts a change of its name."""
    title: str
    event: str
    sha: str
    branch: str
    fork_owner: str | None
    created: datetime
    started: datetime
    conclusion: str | None
    """None while it is running."""
    url: str
    candidates: tuple[int, ...] = ()
    """Open pull requests that GitHub finds to match it."""
    pr: int | None = None
    pr_head: str | None = None
    """The pull request's commit that it tested."""
    is_placed: bool = False
    """Its pull request has been looked for."""
    is_read: bool = False
    """All its jobs and artifacts are recorded."""

    @property
    def queue(self) -> re.Match[str] | None:
        """For a merge queue's run: the groups `pr`, `base` and the base's `sha`."""
        return _QUEUE_BRANCH.fullmatch(self.branch) if self.event == "merge_group" else None


@dataclass(frozen=True, slots=True)
class WorkflowJob:
    id: int
    run_id: int
    attempt: int
    name: str
    conclusion: str | None
    """None while it is waiting or running."""
    started: datetime | None
    completed: datetime | None
    runner: str | None
    labels: tuple[str, ...]
    url: str | None
    is_read: bool = False
    job_id: int | None = None
    """Where it is recorded. Skipped, copied and ignored jobs are not."""

    @property
    def is_red(self) -> bool:
        return self.conclusion in ("failure", "timed_out", "cancelled")

    @property
    def seconds(self) -> float | None:
        """How long it kept a runner."""
        if not (self.runner and self.started and self.completed):
            return None
        return max(0.0, (self.completed - self.started).total_seconds())

    @property
    def execution(self) -> tuple[object, ...]:
        """Equal for a job and its copies."""
        return self.run_id, self.name, self.started, self.completed, self.conclusion

    def is_copy(self, run: WorkflowRun) -> bool:
        """A re-run lists the jobs that it did not run again, with their old times."""
        if run.attempt == 1 or not (self.started and self.completed):
            return False
        return self.started < run.started - _CLOCK_SKEW or self.completed < run.started


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    head: str
    base: str
    author: str | None
    is_open: bool
    is_merged: bool
    updated: datetime


@dataclass(frozen=True, slots=True)
class Artifact:
    id: int
    name: str
    size: int
    created: datetime | None
    expired: bool
