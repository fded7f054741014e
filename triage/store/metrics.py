"""The counts that the server exports as metrics."""

from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from triage.store.app_schema import installations, tasks
from triage.store.schema import jobs
from triage.store.task_queue import QUEUES


def task_backlog(connection: Connection) -> dict[str, tuple[int, datetime | None]]:
    """Return, for each queue, how many tasks are due and when the oldest became due."""
    query = select(tasks.c.queue, func.count(), func.min(tasks.c.due)).group_by(tasks.c.queue)
    rows = connection.execute(query.where(tasks.c.due <= datetime.now(UTC)))
    return dict.fromkeys(QUEUES, (0, None)) | {name: (size, oldest) for name, size, oldest in rows}


def jobs_by_verdict(connection: Connection) -> dict[str, int]:
    query = select(jobs.c.verdict, func.count()).group_by(jobs.c.verdict)
    return dict(connection.execute(query).all())


def requests_left(connection: Connection) -> dict[str, int]:
    """Return, by installation id, what was last seen to be left of the hourly rate limit."""
    query = select(installations).where(installations.c.budget.is_not(None))
    return {str(row.id): row.budget for row in connection.execute(query)}
