"""Triage what one link points at, with the little history that bears on it. It only reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from triage.bot.sync.collect import Collector
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.github.link import GitHubLink
from triage.history.refresh import refresh_verdicts
from triage.store import app_schema, jobs, runs
from triage.views.pull_request import Checks, of_runs

Progress = Callable[[WorkflowJob], None]
_BASE_RUNS_SEARCHED = 100


def look_at(collector: Collector, link: GitHubLink, progress: Progress) -> Checks:
    remote, only = collector.remote, None
    if link.pull:
        sha = remote.pull(link.pull).head
        shown = latest = list(remote.runs(head_sha=sha))[::-1]
    else:
        job = remote.job(link.job) if link.job else None
        last = remote.run(job.run_id if job else link.run or 0)
        attempt, only = (job.attempt, {job.name}) if job else (link.attempt or last.attempt, None)
        shown = [last if attempt == last.attempt else remote.run(last.id, attempt)]
        sha, latest = last.sha, [last]
    for run in latest:
        # Later attempts count too: a pass in one shows an earlier failure to be flaky.
        for number in range(1, run.attempt):
            collector.take_run(remote.run(run.id, number), only, progress)
        collector.take_run(run, only, progress)
        _take_base(collector, run, progress)
    refresh_verdicts(collector.database, collector.repo.name)
    with collector.database.reading() as connection:
        table, up_to = app_schema.runs.c, {run.id: run.attempt for run in shown}
        known = runs.runs_where(connection, collector.repo, table.id.in_(up_to))
        attempts = [run for run in known if run.attempt <= up_to[run.id]]
        checks = of_runs(connection, collector.repo, sha, attempts)
    return _narrowed(checks, only) if only else checks


def _take_base(collector: Collector, run: WorkflowRun, progress: Progress) -> None:
    """The jobs that failed here, as they ran on the commit that this was merged with."""
    with collector.database.reading() as connection:
        every = runs.jobs_of(connection, collector.repo, run.id)
        failed = [jobs.load(connection, job.job_id) for job in every if job.job_id]
    contexts = [stored.context for stored in failed if stored.result.failures]
    if not contexts:
        return
    remote, branch = collector.remote, contexts[0].base_branch
    base_sha = next((each.base_sha for each in contexts if each.base_sha), None)
    searches: list[dict[str, object]] = [{"head_sha": base_sha}] * bool(base_sha)
    searches.append({"branch": branch or collector.repo.default_branch})
    for search in searches:
        for other in islice(remote.runs(status="completed", **search), _BASE_RUNS_SEARCHED):
            is_alike = other.workflow == run.workflow and not other.fork_owner
            is_earlier = "head_sha" in search or other.created < run.created
            if is_alike and is_earlier and other.conclusion in ("success", "failure"):
                names = {each.name for each in contexts}
                for number in range(1, other.attempt):
                    collector.take_run(remote.run(other.id, number), names, progress)
                collector.take_run(other, names, progress)
                return


def _narrowed(checks: Checks, names: set[str]) -> Checks:
    return replace(
        checks,
        failed=[each for each in checks.failed if each.job.name in names],
        passed=[name for name in checks.passed if name in names],
        running=[] if checks.failed or checks.passed else [n for n in checks.running if n in names],
    )
