"""The bot's pending tasks, with the time at which each is due.

Tasks are stored here, and not only in DBOS, for two reasons. A task is queued in the transaction
that stores the data it is about, and is merged there with an equal one. DBOS's deduplication would
drop the new request, even if it is due earlier or the old one is already running. And
`bot.run_due_tasks` must work without DBOS.

Each attempt at a task has a new id, so an attempt that is delivered again after its end is ignored.
"""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, case, delete, func, literal, select, update

from triage.store.app_schema import installations, tasks
from triage.store.database import upsert
from triage.store.installed import InstalledRepo
from triage.store.schema import Timestamp

# These names are stored, and the queues' names are also labels of metrics.
QueueName = Literal["read", "write", "background"]
_ReadKind = Literal["tick", "installation", "configure", "sweep", "job", "run", "artifacts"]
_WriteKind = Literal["comment", "duplicates", "issues", "report", "command", "rerun"]
_BackgroundKind = Literal["history", "past-run", "prune", "train"]
TaskKind = _ReadKind | _WriteKind | _BackgroundKind
QUEUES: tuple[QueueName, ...] = get_args(QueueName)
_QUEUE_OF_KIND = {
    **dict.fromkeys(get_args(_ReadKind), "read"),
    **dict.fromkeys(get_args(_WriteKind), "write"),
    **dict.fromkeys(get_args(_BackgroundKind), "background"),
}
# Stored as the installation of the App's own `tick` task, and of repositories read with a token.
NO_INSTALLATION = 0
# After this many failures a task is *set aside*: nothing waits for it, and it is seldom retried.
FAILURES_TO_SET_ASIDE = 45
_IS_SET_ASIDE = tasks.c.failures >= FAILURES_TO_SET_ASIDE


@dataclass(frozen=True, slots=True)
class DueTask:
    attempt_id: str
    queue: QueueName
    installation: int


@dataclass(frozen=True, slots=True)
class TaskAttempt:
    kind: str
    installation: int
    repo_id: int | None
    arguments: dict[str, Any]
    failures: int
    """How many earlier attempts raised an error."""
    crashes: int
    """How many earlier attempts never ended, because their process died."""
    follows_crash: bool
    """Whether the attempt before this one was among those."""

    @property
    def was_set_aside(self) -> bool:
        return self.failures >= FAILURES_TO_SET_ASIDE


def enqueue(
    connection: Connection,
    kind: TaskKind,
    target: InstalledRepo | int,
    delay: float = 0,
    **arguments: Any,
) -> None:
    """Queue a task for a repository, or for an installation's id, to run in `delay` seconds.

    If an equal task is waiting, it runs once, at the earlier time; but a retry keeps its delay,
    unless it was set aside. If an equal task is running, it runs again afterwards to pick up the
    new data.
    """
    if isinstance(target, int):
        installation, repo_id = target, None
    else:
        installation, repo_id = target.installation, target.repo_id
    due = datetime.now(UTC) + timedelta(seconds=delay)
    row = {
        "key": f"{kind} {repo_id or installation} {json.dumps(arguments)}",
        "kind": kind,
        "queue": _QUEUE_OF_KIND[kind],
        "installation": installation,
        "repo_id": repo_id,
        "arguments": arguments,
        "due": due,
        "failures": 0,
        "crashes": 0,
    }
    is_waiting = ~tasks.c.is_running & ((tasks.c.failures == 0) | _IS_SET_ASIDE)
    merged = {
        "installation": installation,
        "due": case((is_waiting, _earliest(tasks.c.due, due)), else_=tasks.c.due),
        "again": case((tasks.c.is_running, _earliest(tasks.c.again, due))),
    }
    insert = upsert(connection, tasks).on_conflict_do_update(index_elements=["key"], set_=merged)
    connection.execute(insert, row | _new_attempt())


def due_tasks(
    connection: Connection, limit: int, include_dispatched: bool = False
) -> list[DueTask]:
    """Return due tasks, oldest first and background work last. Skip paused installations."""
    query = (
        select(tasks.c.attempt_id, tasks.c.queue, tasks.c.installation)
        .where(tasks.c.due <= datetime.now(UTC), ~_is_paused())
        .order_by(tasks.c.queue == "background", tasks.c.due)
        .limit(limit)
    )
    if not include_dispatched:
        # Written with IN, so that SQLite uses the index.
        query = query.where(tasks.c.is_dispatched.in_([False]))
    return [DueTask(*row) for row in connection.execute(query)]


def mark_dispatched(connection: Connection, attempt_ids: list[str]) -> None:
    """Record that DBOS has been given these attempts."""
    _set_dispatched(connection, tasks.c.attempt_id.in_(attempt_ids), True)


def unmark_all_dispatched(connection: Connection) -> None:
    _set_dispatched(connection, tasks.c.is_dispatched.in_([True]), False)


def dispatched_queues(connection: Connection) -> dict[QueueName, bool]:
    """Return the queues that have dispatched tasks, and whether any of those is yet to start."""
    waiting = func.count().filter(~tasks.c.is_running)
    query = select(tasks.c.queue, waiting).where(tasks.c.is_dispatched.in_([True]))
    return {queue: count > 0 for queue, count in connection.execute(query.group_by(tasks.c.queue))}


def start(connection: Connection, attempt_id: str) -> TaskAttempt | None:
    """Mark the attempt as running. Return None if it is over, or its installation is paused."""
    is_attempt = tasks.c.attempt_id == attempt_id
    query = select(tasks, _is_paused().label("is_paused")).where(is_attempt)
    if (row := connection.execute(query.with_for_update(of=tasks)).first()) is None:
        return None
    if row.is_paused:
        connection.execute(update(tasks).where(is_attempt), _new_attempt())
        return None
    crashes = row.crashes + 1 if row.is_running else row.crashes
    values = {"is_running": True, "again": None, "crashes": crashes}
    connection.execute(update(tasks).where(is_attempt), values)
    task = (row.kind, row.installation, row.repo_id, row.arguments)
    return TaskAttempt(*task, row.failures, crashes, follows_crash=row.is_running)


def finish(connection: Connection, attempt_id: str) -> None:
    """Delete the task or, if it was queued again while it ran, let it wait for that time."""
    is_attempt = tasks.c.attempt_id == attempt_id
    connection.execute(delete(tasks).where(is_attempt, tasks.c.again.is_(None)))
    values = {"due": tasks.c.again, "again": None, "failures": 0, "crashes": 0}
    connection.execute(update(tasks).where(is_attempt).values(values | _new_attempt()))


def reschedule(connection: Connection, attempt_id: str, delay: float, has_failed: bool) -> None:
    due = datetime.now(UTC) + timedelta(seconds=delay)
    values = {"due": due, "again": None, "failures": tasks.c.failures + int(has_failed)}
    is_attempt = tasks.c.attempt_id == attempt_id
    connection.execute(update(tasks).where(is_attempt).values(values | _new_attempt()))


def drop_waiting(connection: Connection, repo_id: int, keep: TaskKind) -> None:
    """Delete the repository's tasks that are not running, except those of one kind."""
    which = tasks.c.repo_id == repo_id, tasks.c.kind != keep, ~tasks.c.is_running
    unlocked = select(tasks.c.key).where(*which).with_for_update(skip_locked=True)
    connection.execute(delete(tasks).where(tasks.c.key.in_(unlocked)))


def wake_set_aside(connection: Connection, repo_id: int, limit: int | None = None) -> None:
    """Make the repository's tasks that were set aside due now, first those tried longest ago."""
    _wake(connection, (tasks.c.repo_id == repo_id) & _IS_SET_ASIDE, limit)


def wake_delayed(connection: Connection, repo_id: int, kind: TaskKind) -> None:
    """Make the repository's tasks of one kind due now, except those that have failed."""
    of_kind = (tasks.c.repo_id == repo_id) & (tasks.c.kind == kind)
    _wake(connection, of_kind & (tasks.c.failures == 0))


def _wake(connection: Connection, which: ColumnElement[bool], limit: int | None = None) -> None:
    now = datetime.now(UTC)
    keys = select(tasks.c.key).where(which, ~tasks.c.is_running, tasks.c.due > now)
    keys = keys.order_by(tasks.c.due).limit(limit).with_for_update(skip_locked=True)
    connection.execute(update(tasks).where(tasks.c.key.in_(keys)), {"due": now})


def unfinished_among(connection: Connection, attempt_ids: Iterable[str]) -> list[str]:
    query = select(tasks.c.attempt_id).where(tasks.c.attempt_id.in_(attempt_ids))
    return list(connection.scalars(query))


def count(connection: Connection, repo_id: int, kind: TaskKind) -> int:
    """Count the repository's tasks of one kind, except those that were set aside."""
    query = select(func.count()).where(tasks.c.repo_id == repo_id, tasks.c.kind == kind)
    return connection.execute(query.where(~_IS_SET_ASIDE)).scalar_one()


def _set_dispatched(connection: Connection, which: ColumnElement[bool], value: bool) -> None:
    # Waiting for locked rows could deadlock. A row left unmarked is just dispatched again.
    unlocked = select(tasks.c.key).where(which).with_for_update(skip_locked=True)
    connection.execute(update(tasks).where(tasks.c.key.in_(unlocked)), {"is_dispatched": value})


def _is_paused() -> ColumnElement[bool]:
    paused = select(installations.c.id).where(installations.c.paused_until > datetime.now(UTC))
    return tasks.c.installation.in_(paused)


def _earliest(column: ColumnElement[datetime], time: datetime) -> ColumnElement[datetime]:
    return case((column < time, column), else_=literal(time, Timestamp()))


def _new_attempt() -> dict[str, Any]:
    return {"attempt_id": uuid.uuid4().hex, "is_dispatched": False, "is_running": False}
