"""What all workers must know of an installation's rate limits, also after a restart."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, insert, select

from triage.store.app_schema import installations, writes
from triage.store.database import upsert


def count_write(
    connection: Connection, installation: int, limits: Mapping[timedelta, int]
) -> timedelta | None:
    """Record a write that is about to be sent, or else return how long it has to wait.

    `limits` gives the most writes that are allowed in any period of each length.
    """
    _lock(connection, installation)
    now, is_own = datetime.now(UTC), writes.c.installation == installation
    connection.execute(delete(writes).where(is_own, writes.c.time <= now - max(limits)))
    newest_first = select(writes.c.time).where(is_own).order_by(writes.c.time.desc())
    free_at = now
    for period, most in limits.items():
        if oldest_counted := connection.scalar(newest_first.offset(most - 1).limit(1)):
            free_at = max(free_at, oldest_counted + period)
    if free_at > now:
        return free_at - now
    connection.execute(insert(writes), {"installation": installation, "time": now})
    return None


def last_pause(connection: Connection, installation: int) -> tuple[datetime, int] | None:
    """Lock the installation, and return the end and the seconds of its latest pause."""
    _lock(connection, installation)
    query = select(installations).where(installations.c.id == installation)
    row = connection.execute(query).one()
    return (row.paused_until, row.pause_seconds) if row.paused_until else None


def _lock(connection: Connection, installation: int) -> None:
    """Make other workers wait for this transaction. The installation may have no row yet."""
    row = {"id": installation}
    statement = upsert(connection, installations)
    connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=row), row)
