"""The kinds of task, each with its lane. Their names and arguments are stored in the agenda."""

from __future__ import annotations

from typing import Any, Literal

from sqlalchemy import Connection

from triage.store import task_queue
from triage.store.installed import Installed
from triage.store.task_queue import Lane, Task

TaskKind = Literal[
    "tick",
    "installation",
    "configure",
    "sweep",
    "job",
    "run",
    "comment",
    "issues",
    "report",
    "command",
    "rerun",
    "history",
    "past-run",
    "prune",
    "train",
]
_WRITING = ("comment", "issues", "report", "command", "rerun")
_IN_BACKGROUND = ("history", "past-run", "prune", "train")


def enqueue(
    connection: Connection,
    kind: TaskKind,
    home: Installed | int,
    delay: float = 0,
    **arguments: Any,
) -> None:
    """`home` is a repository, or an installation's id. Of several requests the earliest counts."""
    lane: Lane = "write" if kind in _WRITING else "background" if kind in _IN_BACKGROUND else "read"
    if isinstance(home, int):
        task_queue.add(connection, Task(kind, lane, home, None, arguments, delay))
    else:
        task_queue.add(
            connection, Task(kind, lane, home.installation, home.repo_id, arguments, delay)
        )
