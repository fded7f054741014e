"""The queries behind the App's issues: recent failures, and the jobs that show if they ended."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, select

from triage.core.context import Repository
from triage.store.database import as_record
from triage.store.schema import failures, jobs, merged_pulls, signatures

_IS_CLUSTERED = signatures.c.cluster.is_not(None)
_IS_NOT_A_GUESS = failures.c.basis != "model"
_FAILED_ON_BRANCH = jobs.c.pr.is_(None) & ~jobs.c.from_fork & ~failures.c.passed_on_retry
# A cluster that has failed for years costs no more than this.
_MAX_OLDER_FAILURES = 5000


@dataclass(frozen=True, slots=True)
class Occurrence:
    """One failure in one job. Each field is a column of `failures`, `jobs` or `signatures`."""

    job_id: int
    position: int
    """Its index among the job's failures."""
    time: datetime
    attempt: int
    run: str
    leg: str
    """The key that a job with given matrix values has in every run."""
    workflow: str
    name: str
    """The job's name."""
    sha: str
    branch: str
    event: str | None
    pr: int | None
    author: str | None
    from_fork: bool
    runner: str | None
    runner_labels: tuple[str, ...]
    url: str | None
    swallowed: bool
    """Whether the job stayed green despite its failures."""
    test: str | None
    verdict: str
    cause: str
    proves_flake: bool
    """Whether it passed when the same code ran again."""
    decision: dict[str, object]
    """The verdict's reasons, advice and rule."""
    cluster: str | None
    fingerprint: str
    basis: str = "default"
    duration: float | None = None
    """The job's, in seconds."""

    @property
    def order(self) -> tuple[datetime, int]:
        return self.time, self.attempt


class RecentJob(NamedTuple):
    id: int
    time: datetime
    attempt: int
    run: str
    sha: str
    branch: str
    event: str | None
    pr: int | None
    state: str
    test_set: str | None

    @property
    def order(self) -> tuple[datetime, int]:
        return self.time, self.attempt


class OccurrenceQueries:
    """Reads one repository's failures and jobs from `since` on.

    Failures come oldest first, without those that another job caused. Jobs come newest first,
    without those from forks. Both leave out the `(run, attempt)` pairs in `skip`.
    """

    def __init__(
        self, connection: Connection, repo: Repository, since: datetime, skip: set[tuple[str, int]]
    ) -> None:
        self._connection, self._repo = connection, repo
        self._since, self._skipped = since, skip

    def branch_failures(self) -> list[Occurrence]:
        """Return clustered failures outside pull requests and forks, unless a retry passed."""
        return self._failures(_IS_CLUSTERED, _FAILED_ON_BRANCH)

    def older_branch_failures(self, cluster: str) -> list[Occurrence]:
        """Return the latest such failures of one cluster from before `since`."""
        of_cluster = signatures.c.repo_id == self._repo.id, signatures.c.cluster == cluster
        query = self._select_failures(*of_cluster, _FAILED_ON_BRANCH, jobs.c.time < self._since)
        latest = query.order_by(jobs.c.time.desc()).limit(_MAX_OLDER_FAILURES)
        return self._occurrences(latest)

    def flaky_failures(self) -> list[Occurrence]:
        """Return clustered failures with the verdict flaky, unless the model only guessed it."""
        return self._failures(failures.c.verdict == "flaky", _IS_NOT_A_GUESS, _IS_CLUSTERED)

    def infra_failures(self) -> list[Occurrence]:
        """Return failures with the verdict infra, unless the model only guessed it.

        Forks are left out: they get no secrets, and can print whatever they like.
        """
        return self._failures(failures.c.verdict == "infra", _IS_NOT_A_GUESS, ~jobs.c.from_fork)

    def jobs_of_leg(self, leg: str) -> list[RecentJob]:
        """Return one job's results, except where it was stopped before it tested anything."""
        return self._jobs(jobs.c.leg == leg, jobs.c.state != "void")

    def jobs_on_runner(self, runner: str) -> list[RecentJob]:
        return self._jobs(jobs.c.runner == runner)

    def jobs_on_branch(self, leg: str, branch: str, since: datetime) -> list[RecentJob]:
        """Return those of `jobs_of_leg` that ran for a branch, from any time on."""
        on_branch = jobs.c.branch == branch, jobs.c.pr.is_(None)
        return self._jobs(jobs.c.leg == leg, jobs.c.state != "void", *on_branch, since=since)

    def green_matrix_jobs(
        self, workflow: str, branch: str, event: str | None, base_name: str, after: datetime
    ) -> list[RecentJob]:
        """Return the green jobs named `base_name (…)` that ran after that time."""
        return self._jobs(
            jobs.c.time > after,
            jobs.c.state == "green",
            jobs.c.workflow == workflow,
            jobs.c.branch == branch,
            jobs.c.event == event,
            jobs.c.name.startswith(f"{base_name} (", autoescape=True),
        )

    def _failures(self, *conditions: ColumnElement[bool]) -> list[Occurrence]:
        is_recent = failures.c.repo_id == self._repo.id, failures.c.time >= self._since
        return self._occurrences(self._select_failures(*is_recent, *conditions))

    def _select_failures(self, *conditions: ColumnElement[bool]) -> Select[Any]:
        tables = (failures.c, jobs.c, signatures.c)
        names = [field.name for field in fields(Occurrence)]
        return (
            select(*(next(table[name] for table in tables if name in table) for name in names))
            .select_from(failures.join(jobs))
            .join(signatures, signatures.c.id == failures.c.signature_id)
            .where(failures.c.cause != "downstream", *conditions)
        )

    def _occurrences(self, query: Select[Any]) -> list[Occurrence]:
        found = (as_record(Occurrence, row) for row in self._connection.execute(query))
        kept = (each for each in found if (each.run, each.attempt) not in self._skipped)
        return sorted(kept, key=lambda each: (each.order, each.name, each.position))

    def _jobs(
        self, *conditions: ColumnElement[bool], since: datetime | None = None
    ) -> list[RecentJob]:
        query = (
            select(*(jobs.c[name] for name in RecentJob._fields))
            .where(jobs.c.repo_id == self._repo.id, jobs.c.time >= (since or self._since))
            .where(~jobs.c.from_fork, *conditions)
        )
        found = map(RecentJob._make, self._connection.execute(query))
        kept = (job for job in found if (job.run, job.attempt) not in self._skipped)
        return sorted(kept, key=lambda job: (job.order, job.id), reverse=True)

    def fingerprints(self, cluster: str) -> list[str]:
        """Return every fingerprint in the cluster, however old, even those of earlier releases."""
        query = select(signatures.c.fingerprint).where(signatures.c.repo_id == self._repo.id)
        return list(self._connection.scalars(query.where(signatures.c.cluster == cluster)))


def green_job_names(connection: Connection, repo: Repository, run: str) -> set[str]:
    query = select(jobs.c.name).where(jobs.c.repo_id == repo.id, jobs.c.run == run)
    return set(connection.scalars(query.where(jobs.c.state == "green")))


def merged_pr_numbers(connection: Connection, repo: Repository) -> set[int]:
    query = select(merged_pulls.c.number).where(merged_pulls.c.repo_id == repo.id)
    return set(connection.scalars(query))
