"""Shows jobs to the rest of `history/` as if they had been recorded, without writing anything.

The jobs are those of one run, and each has a leg (a workflow and job name) of its own.
"""

from collections.abc import Callable, Mapping
from datetime import datetime

from triage.core.context import JobContext, Repository
from triage.core.document import Document
from triage.history.cache import HistoryCache
from triage.history.outcomes import ExecutedTests, JobOutcomes
from triage.history.record import PreparedJob, find_attempt
from triage.store import inputs, jobs, test_sets
from triage.store.database import Connection
from triage.store.new_signatures import ClusterAssignment
from triage.store.related_jobs import MAX_JOBS_ON_BRANCH, JobSummary, RelatedJobs, order_of

# Above every stored id, because a job's id tells whether it came after a correction.
_FIRST_ID = 2**62


class Preview(HistoryCache):
    """The stored history with these jobs added. `logs` is a connection that has the stored logs."""

    def __init__(
        self,
        connection: Connection,
        logs: Connection,
        repo: Repository,
        new_jobs: list[tuple[JobContext, PreparedJob]],
        next_attempt: bool,
    ) -> None:
        super().__init__(connection, repo)
        self._logs = logs
        self.recorded: list[tuple[int, bool]] = []
        """What `record` would return for each job."""
        self._prepared: dict[int, PreparedJob] = {}
        contexts = {}
        for job_id, (given, prepared) in enumerate(new_jobs, _FIRST_ID):
            context, stored = find_attempt(connection, repo, given, prepared, next_attempt)
            self.recorded.append(stored or (job_id, True))
            if not stored:
                contexts[job_id], self._prepared[job_id] = context, prepared

        keyed = (
            each for job in self._prepared.values() for each in job.failures.signatures.values()
        )
        distinct = {each.signature: each for each in keyed}.values()
        clusters = ClusterAssignment(connection, repo, dict(enumerate(distinct)), {})
        self._added = {
            job_id: _as_recorded(job_id, contexts[job_id], prepared, clusters)
            for job_id, prepared in self._prepared.items()
        }
        self.related_jobs = _RelatedJobs(connection, repo, self._added)

    def job(self, job_id: int) -> JobOutcomes:
        return self._added.get(job_id) or super().job(job_id)

    def context(self, job_id: int) -> JobContext:
        return self._added[job_id].context if job_id in self._added else super().context(job_id)

    def packages(self, job_id: int) -> dict[str, str]:
        added = self._prepared.get(job_id)
        return added.packages if added else super().packages(job_id)

    def log(self, job_id: int, max_bytes: int) -> Document | None:
        if added := self._prepared.get(job_id):
            return inputs.unpack([each for each in added.files if len(each.data) <= max_bytes]).log
        return inputs.load_log(self._logs, job_id, max_bytes)

    def failing_legs(
        self, subjects: Mapping[str, int], until: datetime
    ) -> Callable[[str], list[str]]:
        stored = super().failing_legs(subjects, until)
        added: dict[str, list[str]] = {}
        for job in self._added.values():
            context = job.context
            if context.pr is None and context.branch == self.repo.default_branch:
                for failure in job.stored.result.job.failures:
                    if not failure.passed_on_retry:
                        subject = jobs.subject_of(failure.test, context.leg)
                        added.setdefault(subject, []).append(context.leg)
        return lambda subject: stored(subject) + added.get(subject, [])

    def job_names_by_cluster(self, context: JobContext) -> dict[str | None, tuple[str, ...]]:
        names = super().job_names_by_cluster(context)
        for job in self._added.values():
            for cluster in {each.cluster for each in job.stored.result.failures if each.cluster}:
                names[cluster] = tuple(dict.fromkeys((*names.get(cluster, ()), job.context.name)))
        return names


def _as_recorded(
    job_id: int, context: JobContext, prepared: PreparedJob, clusters: ClusterAssignment
) -> JobOutcomes:
    tests = prepared.tests
    stored = jobs.as_if_stored(
        job_id, context, prepared.result, prepared.packages, tests.digest if tests else None
    )
    for diagnosis in stored.result.failures:
        diagnosis.cluster = clusters.cluster_of(diagnosis.signature)
    executed = ExecutedTests(test_sets.unpack(tests.names) if tests else ())
    return JobOutcomes(stored, lambda _: executed)


class _RelatedJobs(RelatedJobs):
    """Adds the jobs to those answers in which a job needs to find itself or others of its run."""

    def __init__(
        self, connection: Connection, repo: Repository, added: Mapping[int, JobOutcomes]
    ) -> None:
        super().__init__(connection, repo)
        self._added = {job_id: job.stored for job_id, job in added.items()}

    def on_commit(self, leg: str, sha: str) -> list[int]:
        added = [job.id for job in self._of_leg(leg) if job.context.sha == sha]
        ids = super().on_commit(leg, sha)
        return sorted(ids + added, key=self._order) if added else ids

    def on_branch(
        self, leg: str, branch: str, until: datetime, with_prs: bool = False, void: bool = False
    ) -> list[int]:
        ids = super().on_branch(leg, branch, until, with_prs, void)
        for job in self._of_leg(leg):
            context = job.context
            is_ours = not context.from_fork if with_prs else context.pr is None
            is_on_branch = is_ours and context.branch == branch and context.time <= until
            if is_on_branch and (void or job.state != "void"):
                ids = sorted([*ids, job.id], key=self._order, reverse=True)
        return ids[:MAX_JOBS_ON_BRANCH]

    def summaries(self, job_ids: list[int]) -> list[JobSummary]:
        added = [
            JobSummary(job.id, job.context.sha, job.context.time, job.state, job.test_set)
            for job in filter(None, map(self._added.get, job_ids))
        ]
        return super().summaries(job_ids) + added

    def green_names_in_run(self, context: JobContext) -> tuple[str, ...]:
        added = (job.context.name for job in self._added.values() if job.state == "green")
        return tuple(dict.fromkeys((*super().green_names_in_run(context), *added)))

    def with_failures_in_attempt(self, context: JobContext) -> list[int]:
        in_attempt = (job for job in self._added.values() if job.context.attempt == context.attempt)
        added = [job.id for job in in_attempt if job.result.outcome != "passed"]
        return super().with_failures_in_attempt(context) + added

    def _of_leg(self, leg: str) -> list[jobs.StoredJob]:
        return [job for job in self._added.values() if job.context.leg == leg]

    def _order(self, job_id: int) -> tuple[datetime, int, str]:
        added = self._added.get(job_id)
        return order_of(added.context if added else jobs.load_context(self._connection, job_id))
