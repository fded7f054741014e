"""Find the runs of the past that are not yet in the store."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from triage.bot.sync.collect import Collector
from triage.store import repositories, runs

HISTORY_DAYS = 30
_CLOCK_SKEW = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Unread:
    run: int
    attempt: int
    created: datetime
    has_ended: bool


def unread_attempts(collector: Collector, since: datetime) -> list[Unread]:
    """Note the runs created since then. Gives each attempt that is not read, oldest first."""
    listed = collector.remote.runs_between(since, datetime.now(UTC) + _CLOCK_SKEW)
    unread = []
    for latest in sorted(listed, key=lambda run: (run.created, run.id)):
        with collector.database.writing() as connection:
            repo = repositories.hold(connection, collector.repo)
            runs.note_run(connection, repo, latest)
            for attempt in range(1, latest.attempt + 1):
                known = runs.get_run(connection, repo, latest.id, attempt)
                if not (known and known.is_read):
                    has_ended = attempt < latest.attempt or latest.conclusion is not None
                    unread.append(Unread(latest.id, attempt, latest.created, has_ended))
    return unread
