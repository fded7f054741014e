"""What the maintainers should hear of: each topic is worth an issue until passes end it."""

from __future__ import annotations

from datetime import datetime

from triage.core.settings import Settings
from triage.history.cache import HistoryCache
from triage.views.issues.broken import broken_topics
from triage.views.issues.flaky import flaky_topics
from triage.views.issues.infra import infra_topics
from triage.views.issues.problem import Problem
from triage.views.issues.record import Record


def find_topics(history_cache: HistoryCache, settings: Settings, now: datetime) -> list[Problem]:
    """Verdicts must be settled. A run counts once all of it has been read."""
    record = Record(history_cache, now)
    return [
        *broken_topics(record, settings),
        *flaky_topics(record, settings.issues),
        *infra_topics(record, settings.issues),
    ]
