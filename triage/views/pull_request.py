"""How the checks of one commit stand: each job's result, over workflows, runs and attempts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from triage.analysis.diagnose import link_downstream
from triage.analysis.results import Classification, JobResult
from triage.core.actions import PullRequest, WorkflowJob, WorkflowRun, stem
from triage.core.context import Repository
from triage.core.failure import ParsedJob
from triage.history.cache import HistoryCache
from triage.history.onset import add_shifts
from triage.store import app_schema, jobs, runs, schema
from triage.views.standing_jobs import standing_jobs

_HARMLESS = (None, "success", "skipped", "neutral")


@dataclass(slots=True)
class Check:
    run: WorkflowRun
    job: WorkflowJob
    result: JobResult
    has_since_passed: bool = False


@dataclass(slots=True)
class Checks:
    sha: str
    runs: list[WorkflowRun] = field(default_factory=list)
    """The latest of each workflow."""
    failed: list[Check] = field(default_factory=list)
    """Jobs with failures, among them green ones that retried or swallowed some."""
    passed: list[str] = field(default_factory=list)
    running: list[str] = field(default_factory=list)
    ignored: list[WorkflowJob] = field(default_factory=list)
    """Red jobs that the settings leave out."""
    not_run: list[str] = field(default_factory=list)
    """Workflows that ended badly without a job, and jobs that a failure kept from starting."""

    @property
    def triage(self) -> Classification:
        told = {check.result.job.name for check in self.failed}
        green = [JobResult(ParsedJob(name, name), []) for name in self.passed if name not in told]
        return Classification([check.result for check in self.failed] + green)


def of_pull(connection: Connection, repo: Repository, pull: PullRequest) -> Checks:
    table = app_schema.runs.c
    found = runs.runs_where(connection, repo, table.pr == pull.number, table.pr_head == pull.head)
    unplaced = runs.runs_where(connection, repo, table.sha == pull.head, ~table.is_placed)
    placed = {run.id for run in found}
    checks = of_runs(connection, repo, pull.head, found + [r for r in unplaced if r.id in placed])
    others = [run for run in unplaced if run.id not in placed]
    checks.running += dict.fromkeys(run.title for run in others if not run.is_read)
    checks.not_run += (r.title for r in others if r.is_read and r.conclusion not in _HARMLESS)
    return checks


def of_runs(
    connection: Connection, repo: Repository, sha: str, attempts: Iterable[WorkflowRun]
) -> Checks:
    workflows: dict[tuple[str, str], list[WorkflowRun]] = defaultdict(list)
    for run in sorted(attempts, key=lambda run: (run.created, run.id, run.attempt)):
        # A label can start a run that skips everything, which says nothing of the commit.
        if run.conclusion != "skipped":
            workflows[run.workflow, run.event].append(run)
    history_cache = HistoryCache(connection, repo)
    read = [_Workflow(history_cache, own) for own in workflows.values()]
    homes = Counter(name for each in read for name in {job.name for job in each.jobs})
    checks = Checks(sha)
    for each in read:
        each.add_to(checks, {name for name, number in homes.items() if number > 1})
    return checks


class _Workflow:
    def __init__(self, history_cache: HistoryCache, attempts: list[WorkflowRun]) -> None:
        self._memory, self._latest = history_cache, attempts[-1]
        self._attempts = {(run.id, run.attempt): run for run in attempts}
        ids, table = dict.fromkeys(run.id for run in attempts), schema.jobs.c
        listed = (
            job
            for each in ids
            for job in runs.jobs_of(history_cache.connection, history_cache.repo, each)
        )
        self.jobs = [job for job in listed if (job.run_id, job.attempt) in self._attempts]
        with_failures = select(table.id, table.verdict).where(
            table.repo_id == history_cache.repo.id,
            table.run.in_(map(str, ids)),
            table.verdict != "passed",
        )
        self._verdicts = {
            row.id: row.verdict for row in history_cache.connection.execute(with_failures)
        }

    def add_to(self, checks: Checks, shared_names: set[str]) -> None:
        run, verdicts = self._latest, self._verdicts

        def label(job: WorkflowJob) -> str:
            prefix = f"{run.title} / " * (job.name in shared_names)
            return ("merge queue / " if run.queue else prefix) + job.name

        checks.runs.append(run)
        own = [job for job in self.jobs if (job.run_id, job.attempt) == (run.id, run.attempt)]
        waiting = [label(job) for job in own if not job.is_read]
        current = standing_jobs(self.jobs, list(self._attempts.values()), verdicts)
        if run.is_read:
            checks.not_run += waiting + list(map(label, self._held_back(current)))
            is_explained = waiting or any(job.is_red for job in current)
            checks.not_run += [run.title] * (run.conclusion not in _HARMLESS and not is_explained)
        else:
            checks.running += waiting or [run.title]
        checks.ignored += [job for job in current if job.is_red and not job.job_id]
        green = [job for job in current if job.job_id and job.job_id not in verdicts]
        checks.passed += map(label, green)
        names = {job.name for job in green}
        flaky = (job for job in self.jobs if verdicts.get(job.job_id) == "flaky")
        mended = {job.name: job for job in flaky if job.name in names}
        failed = [self._check(job, label(job), False) for job in current if job.job_id in verdicts]
        link_downstream([check.result for check in failed])
        checks.failed += failed + [self._check(job, label(job), True) for job in mended.values()]

    def _check(self, job: WorkflowJob, name: str, has_since_passed: bool) -> Check:
        assert job.job_id
        judged = jobs.load(self._memory.connection, job.job_id).result
        add_shifts(self._memory, job.job_id, judged)
        judged.job.name = name
        return Check(self._attempts[job.run_id, job.attempt], job, judged, has_since_passed)

    def _held_back(self, current: list[WorkflowJob]) -> list[WorkflowJob]:
        """GitHub does not say why it skipped a job. One that green runs skip is not missed."""
        ran = {stem(job.name) for job in current if job.conclusion != "skipped"}
        skipped = [j for j in current if j.conclusion == "skipped" and stem(j.name) not in ran]
        if not (skipped and any(job.is_red for job in current)):
            return []
        connection, repo = self._memory.connection, self._memory.repo
        if (green := runs.last_green_like(connection, repo, self._latest)) is None:
            return skipped
        usual = {
            stem(j.name) for j in runs.jobs_of(connection, repo, green) if j.conclusion == "success"
        }
        return [job for job in skipped if stem(job.name) in usual]
