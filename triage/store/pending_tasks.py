"""Lists one repository's tasks, for a caller that runs them in an order of its own."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from triage.store.app_schema import installations, tasks
from triage.store.task_queue import FAILURES_TO_SET_ASIDE


@dataclass(frozen=True, slots=True)
class PendingTask:
    key: str
    """The same for equal tasks, and for all attempts at one."""
    attempt_id: str
    kind: str
    arguments: dict[str, Any]
    due: datetime
    failures: int
    paused_until: datetime | None

    @property
    def is_set_aside(self) -> bool:
        return self.failures >= FAILURES_TO_SET_ASIDE

    @property
    def is_paused(self) -> bool:
        """Whether a rate limit keeps it from starting."""
        return self.paused_until is not None and self.paused_until > datetime.now(UTC)


def of_repository(connection: Connection, repo_id: int) -> list[PendingTask]:
    names = ("key", "attempt_id", "kind", "arguments", "due", "failures")
    columns = [tasks.c[name].label(name) for name in names]
    joined = tasks.outerjoin(installations, installations.c.id == tasks.c.installation)
    query = select(*columns, installations.c.paused_until).select_from(joined)
    rows = connection.execute(query.where(tasks.c.repo_id == repo_id))
    return [PendingTask(**row) for row in rows.mappings()]


def exists(connection: Connection, key: str) -> bool:
    return connection.scalar(select(tasks.c.key).where(tasks.c.key == key)) is not None
