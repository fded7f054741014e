"""GitHub's records of workflow runs, jobs, pull requests and artifacts.

The field names of the first three are also database columns.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

_CLOCK_SKEW = timedelta(seconds=60)
# The events whose runs test the branch that they report.
BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch", "pull_request", "merge_group")
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?P<base>.+)/pr-(?P<pr>\d{1,9})-(?P<sha>[0-9a-f]+)")


@dataclass(frozen=True, slots=True)
class WorkflowRun:
    """One attempt of a workflow run."""

    id: int
    attempt: int
    workflow: str
    """The workflow's file, which stays the same when the workflow is renamed."""
    title: str
    """The workflow's name, as GitHub shows it."""
    event: str
    sha: str
    branch: str
    fork_owner: str | None
    created: datetime
    """When the run was created, which is the same for all its attempts."""
    started: datetime
    conclusion: str | None
    """None while it is running."""
    url: str
    candidates: tuple[int, ...] = ()
    """Numbers of the open pull requests that GitHub lists for the run."""
    pr: int | None = None
    pr_head: str | None = None
    """The head commit of the pull request that the run tested."""
    is_placed: bool = False
    """Whether `pr` has been looked up. It stays None if the run has no pull request."""
    is_read: bool = False
    """Whether all its jobs and artifacts have been downloaded and recorded."""

    @property
    def queue(self) -> re.Match[str] | None:
        """For a merge queue's run, its parsed branch: the groups `pr`, `base` and base `sha`."""
        return QUEUE_BRANCH.fullmatch(self.branch) if self.event == "merge_group" else None


@dataclass(frozen=True, slots=True)
class WorkflowJob:
    """One job of one attempt of a workflow run."""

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
    """Whether it has been processed: recorded, or found to need no recording."""
    job_id: int | None = None
    """Its id in our `jobs` table. None for skipped, copied and ignored jobs."""

    @property
    def is_red(self) -> bool:
        return self.conclusion in ("failure", "timed_out", "cancelled")

    @property
    def may_be_other_check_run(self) -> bool:
        """Whether it looks like a check run that a step made, such as a test reporter's.

        GitHub lists those among the jobs. They neither ask for a runner nor get one.
        """
        return not (self.labels or self.runner or self.conclusion in ("skipped", "cancelled"))

    @property
    def seconds(self) -> float | None:
        """How long it occupied a runner."""
        if not (self.runner and self.started and self.completed):
            return None
        return max(0.0, (self.completed - self.started).total_seconds())

    @property
    def execution(self) -> tuple[object, ...]:
        """A key that is equal for a job and its copies in later attempts; see `is_copy`."""
        return self.run_id, self.name, self.started, self.completed, self.conclusion

    def is_copy(self, run: WorkflowRun) -> bool:
        """Return whether the job really ran in an earlier attempt than `run`.

        After a partial re-run, GitHub also lists the other jobs, with new ids and their old times.
        """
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
