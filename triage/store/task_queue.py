"""The App's work to come. Asking twice for the same task before it begins is asking once.

A task has one ticket at a time, so no two workers have it, and gets a new one for each try.
"""

from __future__ import annotations

import json
import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, case, delete, func, literal, select, update

from triage.store.app_schema import agenda, installations
from triage.store.database import upsert
from triage.store.rows import as_record
from triage.store.schema import Moment

Lane = Literal["read", "write", "background"]
LANES: tuple[Lane, ...] = get_args(Lane)


@dataclass(frozen=True, slots=True)
class Task:
    kind: str
    lane: Lane
    installation: int = 0
    repo_id: int | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    delay: float = 0
    """In seconds."""


@dataclass(frozen=True, slots=True)
class TaskAttempt:
    ticket: str
    kind: str
    installation: int
    repo_id: int | None
    arguments: dict[str, Any]
    failures: int
    crashes: int
    is_running: bool
    """The last try never ended: its process died."""


def add(connection: Connection, task: Task) -> None:
    due = datetime.now(UTC) + timedelta(seconds=task.delay)
    key = f"{task.kind} {task.repo_id or task.installation} {json.dumps(task.arguments)}"
    row = {name: getattr(task, name) for name in ("kind", "lane", "installation", "repo_id")}
    row |= {"key": key, "arguments": task.arguments, "due": due, "failures": 0, "crashes": 0}
    # A task that has begun may have missed the news, so it runs again. One that has failed waits.
    is_waiting = ~agenda.c.is_running & (agenda.c.failures == 0)
    merged = {
        "installation": task.installation,
        "due": case((is_waiting, _earliest(agenda.c.due, due)), else_=agenda.c.due),
        "again": case((agenda.c.is_running, _earliest(agenda.c.again, due))),
    }
    insert = upsert(connection, agenda).on_conflict_do_update(index_elements=["key"], set_=merged)
    connection.execute(insert, row | _new_ticket())


def ready(connection: Connection, shares: Mapping[Lane, int]) -> list[tuple[str, Lane]]:
    """Tickets to queue. An installation has at most its share of a lane, so none crowds others."""
    now, group = datetime.now(UTC), (agenda.c.installation, agenda.c.lane)
    paused = select(installations.c.id).where(installations.c.paused_until > now)
    is_due = (agenda.c.is_queued.in_([False]), agenda.c.due <= now)
    waiting = select(*group).where(*is_due, agenda.c.installation.not_in(paused)).distinct()
    groups = connection.execute(waiting).all()
    if not groups:
        return []
    queued = connection.execute(select(*group).where(agenda.c.is_queued.in_([True])))
    taken = Counter(map(tuple, queued))
    tickets: list[tuple[str, Lane]] = []
    for installation, lane in groups:
        room = shares[lane] - taken[installation, lane]
        theirs = (agenda.c.installation == installation, agenda.c.lane == lane)
        query = select(agenda.c.ticket).where(*is_due, *theirs).order_by(agenda.c.due)
        tickets += [(ticket, lane) for ticket in connection.scalars(query.limit(max(room, 0)))]
    return tickets


def mark_queued(connection: Connection, tickets: list[str]) -> None:
    """It waits for no row, since that could deadlock. One that it skips is offered again."""
    free = (
        select(agenda.c.key).where(agenda.c.ticket.in_(tickets)).with_for_update(skip_locked=True)
    )
    connection.execute(update(agenda).where(agenda.c.key.in_(free)), {"is_queued": True})


def queued(connection: Connection) -> dict[str, Lane]:
    query = select(agenda.c.ticket, agenda.c.lane).where(agenda.c.is_queued.in_([True]))
    return {row.ticket: row.lane for row in connection.execute(query)}


def begin(connection: Connection, ticket: str) -> TaskAttempt | None:
    """None if the ticket is no longer good."""
    it = agenda.c.ticket == ticket
    if (row := connection.execute(select(agenda).where(it).with_for_update()).first()) is None:
        return None
    values = {"is_running": True, "again": None, "crashes": row.crashes + row.is_running}
    connection.execute(update(agenda).where(it), values)
    return as_record(TaskAttempt, row)


def finish(connection: Connection, ticket: str) -> None:
    it = agenda.c.ticket == ticket
    connection.execute(delete(agenda).where(it, agenda.c.again.is_(None)))
    values = {"due": agenda.c.again, "again": None, "failures": 0, "crashes": 0}
    connection.execute(update(agenda).where(it).values(values | _new_ticket()))


def reschedule(connection: Connection, ticket: str, seconds: float, has_failed: bool) -> None:
    due = datetime.now(UTC) + timedelta(seconds=seconds)
    values = {"due": due, "again": None, "failures": agenda.c.failures + int(has_failed)}
    connection.execute(
        update(agenda).where(agenda.c.ticket == ticket).values(values | _new_ticket())
    )


def count(connection: Connection, repo_id: int, kind: str) -> int:
    query = select(func.count()).where(agenda.c.repo_id == repo_id, agenda.c.kind == kind)
    return connection.execute(query).scalar_one()


def backlog(connection: Connection) -> dict[str, tuple[int, datetime]]:
    """By lane: how many tasks are due, and since when the oldest has been."""
    query = select(agenda.c.lane, func.count(), func.min(agenda.c.due)).group_by(agenda.c.lane)
    rows = connection.execute(query.where(agenda.c.due <= datetime.now(UTC)))
    return {lane: (due, oldest) for lane, due, oldest in rows}


def _earliest(column: ColumnElement[datetime], time: datetime) -> ColumnElement[datetime]:
    return case((column < time, column), else_=literal(time, Moment()))


def _new_ticket() -> dict[str, Any]:
    return {"ticket": uuid.uuid4().hex, "is_queued": False, "is_running": False}
