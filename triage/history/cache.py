"""The store as one transaction sees it, with each thing loaded once."""

from __future__ import annotations

from functools import cache, partial

from sqlalchemy import Connection

from triage.core.context import Repository
from triage.history.outcomes import JobOutcomes
from triage.store import clusters, corrections
from triage.store.neighbours import Neighbours


class HistoryCache:
    def __init__(self, connection: Connection, repo: Repository) -> None:
        self.connection, self.repo = connection, repo
        self.neighbours = Neighbours(connection, repo)
        self.result = cache(partial(JobOutcomes, connection, repo))
        self.corrections = cache(partial(corrections.in_force, connection, repo))
        self.cluster = cache(partial(clusters.get, connection, repo))
        self.signature = cache(partial(clusters.signature, connection))
