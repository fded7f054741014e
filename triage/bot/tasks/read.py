"""Read a job when it ends, and a run's artifacts when all its jobs have."""

from __future__ import annotations

from datetime import UTC, datetime

from triage.bot.service import NotYet, RepoTask
from triage.bot.tasks.install import ensure_configured
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.github.errors import GitHubError, LogLateError
from triage.store import repositories, runs

# After this many failures the job is shown as unread, while the tries go on.
_TRIES_IN_SILENCE = 3
_TRIES_FOR_THE_LIST = 6
# A green job changes only the tally, and GitHub allows 500 edits an hour.
_SECONDS_FOR_GOOD_NEWS = 30
_UNREAD = "its log could not be fetched or read"


def read_job(site: RepoTask, id: int) -> None:
    if (job := _job(site, id)) is None:
        return
    run = _run(site, job.run_id, job.attempt)
    was_skipped = site.attempt.failures > _TRIES_IN_SILENCE
    if not job.is_read or was_skipped:
        try:
            site.collector.take_job(run, job, is_patient=True)
        except LogLateError:
            waited = (datetime.now(UTC) - (job.completed or run.started)).total_seconds()
            raise NotYet(max(1, waited / 2)) from None
        except GitHubError:
            if site.attempt.failures == _TRIES_IN_SILENCE:
                skip_job(site, id)
            raise
        if was_skipped:
            _set_read(site, run, False)
    _after_job(site, job)


def skip_job(site: RepoTask, id: int) -> None:
    if job := _job(site, id):
        if not job.is_read:
            site.collector.take_unread_job(_run(site, job.run_id, job.attempt), job, _UNREAD)
        _after_job(site, job)


def read_run(site: RepoTask, id: int, attempt: int, ask_github: bool = False) -> None:
    """With `ask_github`, its events may have been lost."""
    run = _run(site, id, attempt, ask_github)
    if (run.conclusion or ask_github) and not run.is_read:
        collector = site.collector
        unread = collector.list_jobs(run)
        ended = [job for job in unread if job.conclusion]
        for job in ended:
            site.enqueue("job", id=job.id)
        if ended:
            return
        if run.conclusion:
            if unread and site.attempt.failures < _TRIES_FOR_THE_LIST:
                raise GitHubError("a run has ended, and a job of it is still listed as running")
            collector.take_artifacts(run)
            collector.mark_read(run)
    if attempt > 1 and not _is_read(site, id, attempt - 1):
        site.enqueue("run", id=id, attempt=attempt - 1, ask_github=True)
    _after_run(site, run)


def skip_run(site: RepoTask, id: int, attempt: int, **_: object) -> None:
    with site.database.reading() as connection:
        run = runs.get_run(connection, site.repo, id, attempt)
    if run:
        _set_read(site, run, True)
        if run.created >= site.home.live_since:
            _after_run(site, run)


def _job(site: RepoTask, job_id: int) -> WorkflowJob | None:
    with site.database.reading() as connection:
        return runs.get_job(connection, site.repo, job_id)


def _run(site: RepoTask, run_id: int, attempt: int, may_have_ended: bool = False) -> WorkflowRun:
    ensure_configured(site)
    run = site.collector.attempt(run_id, attempt, may_have_ended)
    if run.event == "push" and run.branch == site.repo.default_branch:
        ensure_configured(site, run.created)
    return run


def _is_read(site: RepoTask, run_id: int, attempt: int) -> bool:
    with site.database.reading() as connection:
        run = runs.get_run(connection, site.repo, run_id, attempt)
    return run is not None and run.is_read


def _set_read(site: RepoTask, run: WorkflowRun, is_read: bool) -> None:
    with site.database.writing() as connection:
        runs.change_run(connection, repositories.hold(connection, site.repo), run, is_read=is_read)


def _after_job(site: RepoTask, job: WorkflowJob) -> None:
    with site.database.reading() as connection:
        run = runs.get_run(connection, site.repo, job.run_id, job.attempt)
        every = runs.jobs_of(connection, site.repo, job.run_id)
    if run is None:
        return
    if run.pr:
        is_urgent = job.is_red or job.attempt > 1
        site.enqueue("comment", 0 if is_urgent else _SECONDS_FOR_GOOD_NEWS, number=run.pr)
    awaited = (each for each in every if each.attempt == run.attempt and each.conclusion)
    if run.conclusion and all(each.is_read for each in awaited):
        site.enqueue("run", id=run.id, attempt=run.attempt)


def _after_run(site: RepoTask, run: WorkflowRun) -> None:
    if run.pr:
        site.enqueue("comment", number=run.pr)
    with site.database.reading() as connection:
        has_results = any(job.job_id for job in runs.jobs_of(connection, site.repo, run.id))
    if not (run.conclusion and has_results):
        return
    is_routine = run.conclusion == "success" and run.attempt == 1
    site.enqueue("issues", _SECONDS_FOR_GOOD_NEWS if is_routine and run.pr else 0)
    if run.attempt > 1 or site.settings.watches(site.repo, run.branch, run.event):
        # A result on the base, or a proven flake, revises the verdicts of other pull requests.
        site.refresh_comments(_SECONDS_FOR_GOOD_NEWS if is_routine else 0)
    elif run.conclusion == "failure":
        site.refresh_comments(like=run)
    if site.settings.rerun and run.attempt == 1 and run.conclusion == "failure":
        site.enqueue("rerun", id=run.id)
