"""Loads each job, test set and cluster of a repository at most once."""

from functools import cache, partial

from triage.core.context import Repository
from triage.history.outcomes import ExecutedTests, JobOutcomes
from triage.store import clusters, corrections, jobs, test_sets
from triage.store.database import Connection
from triage.store.related_jobs import RelatedJobs


class HistoryCache:
    """Never sees later writes, so use it within one transaction and make a new one after edits."""

    def __init__(self, connection: Connection, repo: Repository) -> None:
        self.connection, self.repo = connection, repo
        self.related_jobs = RelatedJobs(connection, repo)
        self.job = cache(partial(JobOutcomes, connection, repo))
        self.test_set = cache(
            lambda digest: ExecutedTests(test_sets.load(connection, repo, digest))
        )
        self.packages = cache(partial(jobs.load_packages, connection))
        self.cluster = cache(partial(clusters.get, connection, repo))
        self.corrections = cache(partial(corrections.in_force, connection, repo))
        self.signature = cache(partial(clusters.load_signature, connection))
