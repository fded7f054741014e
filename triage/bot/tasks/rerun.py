"""Run failed jobs again."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from triage.bot import telemetry
from triage.bot.service import RepoTask
from triage.github.errors import GitHubError
from triage.history.refresh import refresh_verdicts
from triage.store import app_schema, runs
from triage.store.workers import exclusively
from triage.views.pull_request import Checks, of_runs

_STALE_AFTER = timedelta(days=1)


def rerun_if_safe(site: RepoTask, id: int) -> None:
    refresh_verdicts(site.database, site.repo.name)
    with site.database.reading() as connection:
        run = runs.get_run(connection, site.repo, id, 1)
        # A merge queue has dropped the branch of a run that failed.
        if not (site.settings.rerun and run and run.is_read) or run.queue:
            return
        pull = runs.get_pull(connection, site.repo, run.pr) if run.pr else None
        checks = of_runs(connection, site.repo, run.sha, [run])
        table = app_schema.runs.c
        alike = (table.workflow == run.workflow, table.branch == run.branch)
        is_outdated = runs.any_run(connection, site.repo, *alike, table.created > run.created)
    is_wanted = (pull.is_open and pull.head == run.pr_head) if pull else not is_outdated
    ends = (check.job.completed or run.started for check in checks.failed)
    is_fresh = datetime.now(UTC) - max(ends, default=run.started) < _STALE_AFTER
    if is_wanted and is_fresh and _may_be_mended(checks):
        try:
            rerun(site, id, 1)
        except GitHubError as error:
            if not error.is_refusal:
                raise
            telemetry.report("re-run refused", error, repo_id=site.repo.id)


def rerun(site: RepoTask, run_id: int, attempt: int) -> None:
    """Nothing happens if it has a later attempt, so a repeat does no harm."""
    with exclusively(site.database, f"rerun {run_id}"):
        latest = site.remote.run(run_id)
        if latest.attempt == attempt and latest.conclusion:
            site.remote.rerun_failed_jobs(latest)


def _may_be_mended(checks: Checks) -> bool:
    red = [check.result for check in checks.failed if check.job.is_red]
    own = [job for job in red if not job.caused_by]
    verdicts = [each.verdict for job in own for each in job.failures]
    return bool(verdicts and not checks.ignored) and all(
        each.outcome in ("flaky", "infra") and each.rerun_may_help and each.basis != "model"
        for each in verdicts
    )
