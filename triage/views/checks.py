"""The current result of each job on one commit, across workflows, runs and attempts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from triage.analysis.diagnose import link_downstream
from triage.analysis.results import Classification, JobResult
from triage.core.actions import PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import Repository
from triage.core.failure import ParsedJob
from triage.core.names import JobName
from triage.history.allowed_to_fail import AllowedToFail
from triage.history.cache import HistoryCache
from triage.history.environment_changes import add_environment_changes
from triage.history.last_green_log import compare_with_green_log, usual_sessions
from triage.store import failure_search, jobs, runs
from triage.store.database import Connection

_NOT_FAILED = (None, "success", "skipped", "neutral")


@dataclass(slots=True)
class _Check:
    """A job that has failures: GitHub's records of it, and our result."""

    run: WorkflowRun
    job: WorkflowJob
    result: JobResult
    has_since_passed: bool
    may_prove_allowed: bool = False
    """Whether its run is still going, and the job has lately been allowed to fail."""

    @property
    def is_allowed(self) -> bool:
        """Whether it failed in a run that succeeded, as a job with `continue-on-error` can."""
        return any(each.verdict.allowed_to_fail for each in self.result.failures)


@dataclass(slots=True)
class Checks:
    """The jobs of one commit, by their state. The lists of strings hold names to show."""

    sha: str
    runs: list[WorkflowRun] = field(default_factory=list)
    """The latest run of each workflow."""
    failed: list[_Check] = field(default_factory=list)
    """Jobs that have failures, including green jobs that retried or swallowed them."""
    passed: list[str] = field(default_factory=list)
    running: list[str] = field(default_factory=list)
    ignored: list[WorkflowJob] = field(default_factory=list)
    """Failed jobs that the repository's settings tell us not to read."""
    not_run: list[str] = field(default_factory=list)
    """Workflows that failed without a job, and jobs that a failure kept from starting."""

    def add_failed(
        self, run: WorkflowRun, job: WorkflowJob, result: JobResult, has_since_passed: bool = False
    ) -> None:
        self.failed.append(_Check(run, job, result, has_since_passed))

    @property
    def classification(self) -> Classification:
        """The failed and the passed jobs, as `triage classify` would return them."""
        failed = [check.result for check in self.failed]
        names = {result.job.name for result in failed}
        passed = [JobResult(ParsedJob(name, name), []) for name in self.passed if name not in names]
        return Classification(failed + passed)


def checks_of_pull(connection: Connection, repo: Repository, pull: PullRequest) -> Checks:
    """Return the checks of a pull request's head commit."""
    attempts = runs.runs_of_pull(connection, repo, pull)
    run_ids = {run.id for run in attempts}
    others = []
    for run in runs.runs_awaiting_pull_lookup(connection, repo, pull.head):
        if run.id in run_ids:
            attempts.append(run)
        else:
            others.append(run)
    checks = checks_of_runs(connection, repo, pull.head, attempts)
    # The other runs may yet turn out to be this pull request's, so it must not look all green.
    checks.running += dict.fromkeys(run.title for run in others if not run.is_read)
    checks.not_run += [r.title for r in others if r.is_read and r.conclusion not in _NOT_FAILED]
    return checks


def checks_of_runs(
    connection: Connection, repo: Repository, sha: str, attempts: Iterable[WorkflowRun]
) -> Checks:
    """Return the checks that these run attempts add up to."""
    by_workflow: dict[tuple[str, str], list[WorkflowRun]] = defaultdict(list)
    for run in sorted(attempts, key=lambda run: (run.created, run.id, run.attempt)):
        # Adding a label can start a run that skips every job, which says nothing of the commit.
        if run.conclusion != "skipped":
            by_workflow[run.workflow, run.event].append(run)
    history = HistoryCache(connection, repo)
    workflows = [_Workflow(history, each) for each in by_workflow.values()]
    names = Counter(name for each in workflows for name in {job.name for job in each.jobs})
    ambiguous_names = {name for name, number in names.items() if number > 1}
    checks = Checks(sha)
    for workflow in workflows:
        workflow.add_to(checks, ambiguous_names)
    return checks


class _Workflow:
    """All runs and attempts of one workflow on one commit, given oldest first."""

    def __init__(self, history: HistoryCache, attempts: list[WorkflowRun]) -> None:
        connection, repo = history.connection, history.repo
        self._history, self._latest = history, attempts[-1]
        self._attempts = {(run.id, run.attempt): run for run in attempts}
        run_ids = dict.fromkeys(run.id for run in attempts)
        stored = (job for run_id in run_ids for job in runs.jobs_of(connection, repo, run_id))
        self.jobs = [job for job in stored if (job.run_id, job.attempt) in self._attempts]
        self._verdicts = failure_search.verdicts_of_failed_jobs(connection, repo, run_ids)
        self._allowed = AllowedToFail(connection, repo)

    def add_to(self, checks: Checks, ambiguous_names: set[str]) -> None:
        """Add its jobs to `checks`. `ambiguous_names` are job names that several workflows use."""
        run = self._latest

        def label(job: WorkflowJob) -> str:
            if run.queue:
                return f"merge queue / {job.name}"
            return f"{run.title} / {job.name}" if job.name in ambiguous_names else job.name

        checks.runs.append(run)
        current = self._current_jobs()
        unread = [label(job) for job in self._jobs_of(run) if not job.is_read]
        if run.is_read:
            skipped = [] if run.conclusion == "success" else self._skipped_after_failure(current)
            checks.not_run += [*unread, *map(label, skipped)]
            has_job_to_blame = unread or any(job.is_red for job in current)
            if run.conclusion not in _NOT_FAILED and not has_job_to_blame:
                checks.not_run.append(run.title)
        else:
            checks.running += unread or [run.title]
        checks.ignored += [job for job in current if job.is_red and not job.job_id]

        passed = [job for job in current if job.job_id and not self._verdict(job)]
        checks.passed += map(label, passed)
        failed = [(job, self._result(job, label(job))) for job in current if self._verdict(job)]
        link_downstream([result for _, result in failed])
        for job, result in failed:
            checks.failed.append(self._failed_check(job, result))

        # A job that passed on a re-run is still shown with its latest flaky failure.
        passed_names = {job.name for job in passed}
        flaky = (job for job in self.jobs if self._verdict(job) == "flaky")
        for job in {job.name: job for job in flaky if job.name in passed_names}.values():
            attempt, result = self._attempts[job.run_id, job.attempt], self._result(job, label(job))
            checks.add_failed(attempt, job, result, has_since_passed=True)

    def _failed_check(self, job: WorkflowJob, result: JobResult) -> _Check:
        run, allowed = self._attempts[job.run_id, job.attempt], self._allowed
        # Matrix jobs can share a name, and only some of them may be allowed to fail.
        has_own_name = sum(other.name == job.name for other in self._jobs_of(run)) == 1
        is_certain = has_own_name or "success" in (run.conclusion, self._latest.conclusion)
        if job.is_red and is_certain and job.name in allowed.in_run(run.id):
            for each in result.failures:
                each.verdict = replace(each.verdict, allowed_to_fail=True)
        lately = () if run.conclusion else allowed.lately(run, self._history.repo.default_branch)
        return _Check(run, job, result, False, may_prove_allowed=job.name in lately)

    def _jobs_of(self, run: WorkflowRun) -> list[WorkflowJob]:
        return [job for job in self.jobs if (job.run_id, job.attempt) == (run.id, run.attempt)]

    def _verdict(self, job: WorkflowJob) -> str | None:
        """Return the job's verdict, or None if it has no recorded failure."""
        return self._verdicts.get(job.job_id) if job.job_id else None

    def _result(self, job: WorkflowJob, name: str) -> JobResult:
        assert job.job_id
        result = jobs.load(self._history.connection, job.job_id).result
        add_environment_changes(self._history, job.job_id, result)
        compare_with_green_log(self._history, job.job_id, result)
        # A step that fails outside the tests, such as an upload, skips any test steps after it.
        sessions = result.job.finished_sessions
        may_have_skipped = sessions and not all(each.test for each in result.job.failures)
        if may_have_skipped and sessions < usual_sessions(self._history, job.job_id):
            result.job.finished_sessions = 0
        result.job.name = name
        return result

    def _current_jobs(self) -> list[WorkflowJob]:
        """Return, for each job name, the jobs of the attempt whose result counts now."""
        # A re-run lists copies of the jobs that it did not repeat. Only the original is recorded.
        originals = {job.execution: job for job in reversed(self.jobs)}
        current: dict[str, list[WorkflowJob]] = {}
        for run in self._attempts.values():
            # Matrix jobs can share a name, because GitHub shortens long ones.
            by_name: dict[str, list[WorkflowJob]] = defaultdict(list)
            for job in self._jobs_of(run):
                if not job.is_read:
                    continue
                if not job.job_id and job.is_copy(run):
                    job = originals[job.execution]
                if run.id == self._latest.id or self._counts_despite_newer_run(job, run):
                    by_name[job.name].append(job)
            for name, later in by_name.items():
                if name not in current or self._replaces(later, current[name]):
                    current[name] = later
        return [job for name in sorted(current) for job in current[name]]

    def _counts_despite_newer_run(self, job: WorkflowJob, run: WorkflowRun) -> bool:
        if job.conclusion == "success" or self._verdict(job) == "real":
            return True
        return job.conclusion == "failure" and run.conclusion != "cancelled"

    def _replaces(self, later: list[WorkflowJob], earlier: list[WorkflowJob]) -> bool:
        """Return whether the results of `later` take the place of those of `earlier`."""
        if len(later) < len(earlier) or all(job.conclusion == "skipped" for job in later):
            return False
        # An attempt that never reached the tests does not clear an earlier real failure.
        was_real = any(self._verdict(job) == "real" for job in earlier)
        verdicts = set(map(self._verdict, later))
        return not was_real or "real" in verdicts or verdicts.isdisjoint(("infra", "unknown"))

    def _skipped_after_failure(self, current: list[WorkflowJob]) -> list[WorkflowJob]:
        """Return the jobs that were skipped because another job failed.

        GitHub does not say why it skipped a job, so these are the skipped jobs that ran in the
        workflow's last green run.
        """
        ran = {_base_name(job) for job in current if job.conclusion != "skipped"}
        skipped = [job for job in current if _base_name(job) not in ran]
        if not (skipped and any(job.is_red for job in current)):
            return []
        connection, repo = self._history.connection, self._history.repo
        if (green_run := runs.last_successful_run_id(connection, repo, self._latest)) is None:
            return skipped
        green_jobs = runs.jobs_of(connection, repo, green_run)
        usually_run = {_base_name(job) for job in green_jobs if job.conclusion == "success"}
        return [job for job in skipped if _base_name(job) in usually_run]


def _base_name(job: WorkflowJob) -> str:
    """Return the name without matrix values, which is all that a skipped job has."""
    return JobName.parse(job.name).base
