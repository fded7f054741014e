"""Loads each job, test set and cluster of a repository at most once."""

from __future__ import annotations

from functools import cache, partial

from triage.core.context import Repository
from triage.history.outcomes import ExecutedTests, JobOutcomes
from triage.store import clusters, corrections, test_sets
from triage.store.database import Connection
from triage.store.neighbours import Neighbours


class HistoryCache:
    """Never sees later writes, so use it within one transaction and make a new one after edits."""

    def __init__(self, connection: Connection, repo: Repository) -> None:
        @cache
        def test_set(digest: str) -> ExecutedTests:
            return ExecutedTests(test_sets.load(connection, repo, digest))

        self.connection, self.repo = connection, repo
        self.neighbours = Neighbours(connection, repo)
        self.test_set = test_set
        self.job = cache(partial(JobOutcomes, connection, repo))
        self.result = self.job  # FORWARD
        self.corrections = cache(partial(corrections.in_force, connection, repo))
        self.cluster = cache(partial(clusters.get, connection, repo))
        self.signature = cache(partial(clusters.signature, connection))
