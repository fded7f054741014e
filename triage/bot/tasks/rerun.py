"""Re-run the failed jobs of a workflow run, automatically or on a maintainer's command."""

from datetime import UTC, datetime, timedelta

from triage.bot import telemetry
from triage.bot.context import RepoTask
from triage.github.api import GitHubError
from triage.history.refresh import refresh_verdicts
from triage.store import runs
from triage.store.workers import exclusively
from triage.views.checks import Checks, checks_of_runs

_MAX_AGE = timedelta(days=1)


def rerun_if_safe(task: RepoTask, id: int) -> None:
    """Re-run a run's first attempt with jobs, if it is recent and only flakes or infra failed."""
    refresh_verdicts(task.database, task.repo.name)
    with task.database.reading() as connection:
        first = 1 if runs.is_rerun(connection, task.repo, id, 2) else 2
        run = runs.get_run(connection, task.repo, id, first)
        # A merge queue deletes the branch of a run that failed, so that run cannot be repeated.
        if not (task.settings.rerun and run and run.is_read) or run.queue:
            return
        if run.pr and (pull := runs.get_pull(connection, task.repo, run.pr)):
            is_current = pull.is_open and pull.head == run.pr_head
        else:
            is_current = not runs.has_newer_run(connection, task.repo, run)
        checks = checks_of_runs(connection, task.repo, run.sha, [run])
    ends = (check.job.completed or run.started for check in checks.failed)
    is_recent = datetime.now(UTC) - max(ends, default=run.started) < _MAX_AGE
    if is_current and is_recent and _all_failures_allow_rerun(checks):
        try:
            rerun(task, id, first)
        except GitHubError as error:
            if not error.is_access_denied:
                raise
            telemetry.report_error("re-run refused", error, repo_id=task.repo.id)


def rerun(task: RepoTask, run_id: int, attempt: int) -> None:
    """Re-run the attempt's failed jobs unless a later attempt exists, so a repeat is harmless."""
    with exclusively(task.database, f"rerun {run_id}"):
        latest = task.client.run(run_id)
        if latest.attempt == attempt and latest.conclusion:
            task.client.rerun_failed_jobs(latest)


def _all_failures_allow_rerun(checks: Checks) -> bool:
    # A failed job that we do not read could have a real failure.
    if checks.ignored:
        return False
    verdicts = [
        diagnosis.verdict
        for check in checks.failed
        if check.job.is_red and not check.result.caused_by
        for diagnosis in check.result.failures
    ]
    return bool(verdicts) and all(verdict.allows_automatic_rerun for verdict in verdicts)
