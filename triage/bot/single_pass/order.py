"""Decide which task of a pass runs next, and how much of the budget it must leave."""

from datetime import datetime
from enum import IntEnum, auto
from typing import NamedTuple

from triage.core.actions import WorkflowRun
from triage.core.context import Repository
from triage.store import runs
from triage.store.database import Connection
from triage.store.pending_tasks import PendingTask


class Stage(IntEnum):
    """In the order in which they run. New runs are read first, so that a post is right at once."""

    LISTING = auto()
    TRIGGERING_RUN = auto()
    OPEN_PULL = auto()
    WATCHED_BRANCH = auto()
    OTHER_RUN = auto()
    POST = auto()
    PAST_OPEN_PULL = auto()
    PAST_WATCHED_BRANCH = auto()
    PAST_OTHER_RUN = auto()
    LAST = auto()

    @property
    def is_history(self) -> bool:
        return Stage.POST < self < Stage.LAST

    @property
    def reserve(self) -> float:
        """The share of the budget at which it stops: history for the next pass, runs for posts."""
        if self in (Stage.LISTING, Stage.POST, Stage.LAST):
            return 0
        return 0.5 if self.is_history else 0.1 if self is Stage.TRIGGERING_RUN else 0.2


# Each kind of task that is not about one run, in order. Commands and comments refer to issues.
_STAGE_OF_KIND = {
    **dict.fromkeys(("configure", "history", "sweep"), Stage.LISTING),
    **dict.fromkeys(("issues", "command", "comment", "rerun", "duplicates"), Stage.POST),
    **dict.fromkeys(("report", "prune", "train"), Stage.LAST),
}


class Place(NamedTuple):
    """Tasks run in the order of their places."""

    stage: Stage
    within_stage: tuple[float, ...]


def place_of(
    connection: Connection, repo: Repository, task: PendingTask, triggering_run: int | None
) -> Place:
    if task.kind in _STAGE_OF_KIND:
        position = list(_STAGE_OF_KIND).index(task.kind)
        return Place(_STAGE_OF_KIND[task.kind], (position, task.arguments.get("id", 0)))
    run_id, attempt = task.arguments["id"], task.arguments.get("attempt", 1)
    if task.kind == "job" and (job := runs.get_job(connection, repo, run_id)):
        run_id, attempt = job.run_id, job.attempt
    run = next(iter(runs.attempts_of(connection, repo, [run_id])), None)
    stage = _stage_of_run(connection, repo, run)
    if task.kind == "past-run":
        stage = Stage(stage - Stage.OPEN_PULL + Stage.PAST_OPEN_PULL)
    elif run_id == triggering_run:
        stage = Stage.TRIGGERING_RUN
    # One run is finished before the next is begun, in case the budget ends between them.
    created = run.created if run else datetime.now().astimezone()
    return Place(stage, (created.timestamp(), run_id, attempt, task.kind != "job"))


def _stage_of_run(connection: Connection, repo: Repository, run: WorkflowRun | None) -> Stage:
    if run is None:
        return Stage.OTHER_RUN
    if run.queue or runs.open_pull_at(connection, repo, run.sha):
        return Stage.OPEN_PULL
    if repo.watches(run.branch) and not run.fork_owner:
        return Stage.WATCHED_BRANCH
    # A pull request that has not changed lately is not stored, but GitHub lists it with its runs.
    return Stage.OPEN_PULL if run.candidates else Stage.OTHER_RUN
