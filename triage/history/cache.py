"""Loads each job, test set, signature and cluster of a repository at most once."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache, partial

from triage.core.context import JobContext, Repository
from triage.core.document import Document
from triage.fingerprint.signature import Signature
from triage.history.outcomes import ExecutedTests, JobOutcomes
from triage.store import clusters, corrections, inputs, jobs, past_failures, test_sets
from triage.store.database import Connection
from triage.store.related_jobs import RelatedJobs


class HistoryCache:
    """Never sees later writes, so use it within one transaction and make a new one after edits.

    `preview.py` has a subclass that adds jobs which are not stored. So a query whose answer
    includes the job that is being decided belongs here or in `RelatedJobs`.
    """

    def __init__(self, connection: Connection, repo: Repository) -> None:
        self.connection, self.repo = connection, repo
        self.related_jobs = RelatedJobs(connection, repo)
        self.test_set = test_set = cache(
            lambda digest: ExecutedTests(test_sets.load(connection, repo, digest))
        )
        self._load_packages = cache(partial(jobs.load_packages, connection))
        self.corrections = cache(partial(corrections.in_force, connection, repo))
        self.clusters = clusters.ClusterRows(connection, repo)
        self.cluster = self.clusters.get
        signatures: dict[int, Signature] = {}
        self._signatures = signatures
        self._load_job = cache(
            lambda job_id: JobOutcomes(jobs.load(connection, job_id, signatures), test_set)
        )

    def job(self, job_id: int) -> JobOutcomes:
        return self._load_job(job_id)

    def signature(self, signature_id: int) -> Signature:
        if signature_id not in self._signatures:
            self.load_signatures([signature_id])
        return self._signatures[signature_id]

    def load_signatures(self, ids: Iterable[int]) -> None:
        """Read these signatures together, instead of one for each call of `signature`."""
        missing = (each for each in ids if each not in self._signatures)
        self._signatures |= clusters.load_signatures(self.connection, missing)

    def context(self, job_id: int) -> JobContext:
        return jobs.load_context(self.connection, job_id)

    def packages(self, job_id: int) -> dict[str, str]:
        return self._load_packages(job_id)

    def log(self, job_id: int, max_bytes: int) -> Document | None:
        """Return the job's log, unless it is not stored or is larger than this when compressed."""
        return inputs.load_log(self.connection, job_id, max_bytes)

    def failing_legs(
        self, subjects: Mapping[str, int], until: datetime
    ) -> Callable[[str], list[str]]:
        """Return a function from a subject to the leg of each failure on the default branch."""
        connection, repo = self.connection, self.repo
        return past_failures.legs_failing_on_default_branch(connection, repo, subjects, until)

    def job_names_by_cluster(self, context: JobContext) -> dict[str | None, tuple[str, ...]]:
        """Return, for each cluster, the jobs that have it in any attempt of this run."""
        return past_failures.job_names_by_cluster(self.connection, self.repo, context)
