"""Read a job's log when the job ends, and a run's artifacts when all its jobs have been read."""

from datetime import UTC, datetime

from triage.bot.context import RepoTask, RetryLater
from triage.bot.tasks.installations import ensure_settings_loaded
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.github.api import GitHubError
from triage.github.repository import LogNotReadyError
from triage.inputs.storage import NoSpaceError
from triage.store import runs, task_queue

# After this many failures the job is shown as unread, although the retries go on.
_FAILURES_BEFORE_SHOWN_UNREAD = 3
# GitHub's list of jobs can lag behind the end of their run. It is asked again this many times.
_RETRIES_FOR_JOB_LIST = 6
# A green job changes only a count, and GitHub allows 500 edits an hour, so such edits are batched.
_DELAY_FOR_GREEN_SECONDS = 30
# The waits before each further look for the artifacts of a run on Enterprise Server.
_SECONDS_BEFORE_LOOKS = (60, 600)
_UNREAD_REASON = "its log could not be fetched or read"


def read_job(task: RepoTask, id: int) -> None:
    if (job := _stored_job(task, id)) is None:
        return
    run = _fetch_run(task, job.run_id, job.attempt)
    was_shown_unread = task.attempt.failures > _FAILURES_BEFORE_SHOWN_UNREAD
    if not job.is_read or was_shown_unread:
        try:
            task.importer.import_job(run, job, can_retry=True)
        except LogNotReadyError:
            waited = (datetime.now(UTC) - (job.completed or run.started)).total_seconds()
            raise RetryLater(max(1, waited / 2)) from None
        except (GitHubError, NoSpaceError, OSError):
            if task.attempt.failures == _FAILURES_BEFORE_SHOWN_UNREAD:
                skip_job(task, id)
            raise
        if was_shown_unread:
            # The run was finished without this log, so its artifacts must be matched again.
            _set_run_read(task, run, False)
    _enqueue_after_job(task, job)


def skip_job(task: RepoTask, id: int) -> None:
    """Record the job without its log, so that the rest of its run can be reported."""
    if job := _stored_job(task, id):
        if not job.is_read:
            run = _fetch_run(task, job.run_id, job.attempt)
            task.importer.import_job_without_files(run, job, _UNREAD_REASON)
        _enqueue_after_job(task, job)


def read_run(task: RepoTask, id: int, attempt: int, ask_github: bool = False) -> None:
    """Queue the attempt's unread jobs or, if there are none, read its artifacts.

    `ask_github` says that events may have been lost, so that the stored state may be outdated.
    """
    undo_skip_run(task, id, attempt)
    run = _fetch_run(task, id, attempt, may_have_ended=ask_github)
    if (run.conclusion or ask_github) and not run.is_read:
        importer = task.importer
        unread = importer.list_unread_jobs(run)
        if ended := [job for job in unread if job.conclusion]:
            # The last of these tasks to finish queues this one again.
            for job in ended:
                task.enqueue("job", id=job.id)
            return
        if run.conclusion:
            if unread and task.attempt.failures < _RETRIES_FOR_JOB_LIST:
                raise GitHubError("a run has ended, and a job of it is still listed as running")
            _look_again_later(task, run, importer.import_artifacts(run), look=0)
            importer.mark_read(run)
    if attempt > 1:
        previous = _stored_run(task, id, attempt - 1)
        if previous is None or not previous.is_read:
            task.enqueue("run", id=id, attempt=attempt - 1, ask_github=True)
    _enqueue_after_run(task, run)


def read_late_artifacts(task: RepoTask, id: int, attempt: int, listed: int, look: int) -> None:
    """Read the attempt's artifacts again, if GitHub no longer lists just `listed` of them."""
    if (run := _stored_run(task, id, attempt)) is None:
        return
    now_listed = task.importer.import_artifacts(run, already_listed=listed)
    if now_listed != listed:
        _enqueue_after_run(task, run)
    _look_again_later(task, run, now_listed, look + 1)


def _look_again_later(task: RepoTask, run: WorkflowRun, listed: int, look: int) -> None:
    """Queue a look for late artifacts, if the attempt has a failure to explain or to disprove."""
    if look == len(_SECONDS_BEFORE_LOOKS) or not task.importer.may_get_late_artifacts:
        return
    with task.database.reading() as connection:
        has_red_job = any(job.is_red for job in runs.jobs_of(connection, task.repo, run.id))
    if has_red_job:
        delay = _SECONDS_BEFORE_LOOKS[look]
        task.enqueue("artifacts", delay, id=run.id, attempt=run.attempt, listed=listed, look=look)


def skip_run(task: RepoTask, id: int, attempt: int, **_: object) -> None:
    """Mark the attempt as read, and report the jobs of it that were recorded."""
    if run := _stored_run(task, id, attempt):
        _set_run_read(task, run, True)
        if run.created >= task.installed.live_since:
            _enqueue_after_run(task, run)


def undo_skip_run(task: RepoTask, id: int, attempt: int) -> None:
    """If the task was set aside, mark the attempt as unread, so that it is read after all."""
    # The last try before that counts too: it is repeated if the process dies after `skip_run`.
    may_be_skipped = task.attempt.failures + 1 >= task_queue.FAILURES_TO_SET_ASIDE
    if may_be_skipped and (run := _stored_run(task, id, attempt)):
        _set_run_read(task, run, False)


def _stored_job(task: RepoTask, job_id: int) -> WorkflowJob | None:
    with task.database.reading() as connection:
        return runs.get_job(connection, task.repo, job_id)


def _stored_run(task: RepoTask, run_id: int, attempt: int) -> WorkflowRun | None:
    with task.database.reading() as connection:
        return runs.get_run(connection, task.repo, run_id, attempt)


def _fetch_run(task: RepoTask, id: int, attempt: int, may_have_ended: bool = False) -> WorkflowRun:
    """Return the attempt, from GitHub if need be, and load the settings that apply to it."""
    ensure_settings_loaded(task)
    run = task.importer.attempt(id, attempt, may_have_ended)
    if attempt == 2:
        # Only the first attempt shows whether this one is a re-run, or follows an approval.
        task.importer.attempt(id, 1, may_have_ended=True)
    if run.event == "push" and run.branch == task.repo.default_branch:
        # The push may have changed the settings, and its own event may be late or lost.
        ensure_settings_loaded(task, run.created)
    return run


def _set_run_read(task: RepoTask, run: WorkflowRun, is_read: bool) -> None:
    with task.writing() as (connection, repo):
        runs.update_run(connection, repo, run, is_read=is_read)


def _enqueue_after_job(task: RepoTask, job: WorkflowJob) -> None:
    with task.database.reading() as connection:
        run = runs.get_run(connection, task.repo, job.run_id, job.attempt)
        run_jobs = runs.jobs_of(connection, task.repo, job.run_id)
        is_rerun = runs.is_rerun(connection, task.repo, job.run_id, job.attempt)
    if run is None:
        return
    if run.pr:
        is_urgent = job.is_red or is_rerun
        task.enqueue("comment", 0 if is_urgent else _DELAY_FOR_GREEN_SECONDS, number=run.pr)
    ended = (each for each in run_jobs if each.attempt == run.attempt and each.conclusion)
    if run.conclusion and all(each.is_read for each in ended):
        task.enqueue("run", id=run.id, attempt=run.attempt)


def _enqueue_after_run(task: RepoTask, run: WorkflowRun) -> None:
    if run.pr:
        task.enqueue("comment", number=run.pr)
    with task.writing() as (connection, repo):
        # A command that a sweep found waits for the runs from before it.
        task_queue.wake_delayed(connection, repo.id, "command")
    with task.database.reading() as connection:
        has_results = any(job.job_id for job in runs.jobs_of(connection, task.repo, run.id))
        is_rerun = runs.is_rerun(connection, task.repo, run.id, run.attempt)
    if not (run.conclusion and has_results):
        return
    passed_at_once = run.conclusion == "success" and not is_rerun
    task.enqueue("issues", _DELAY_FOR_GREEN_SECONDS if passed_at_once and run.pr else 0)
    if is_rerun or task.settings.watches(task.repo, run.branch, run.event):
        # A result on a base branch, or a proven flake, revises the verdicts of other pull requests.
        task.refresh_comments(_DELAY_FOR_GREEN_SECONDS if passed_at_once else 0)
    elif run.conclusion == "failure":
        task.refresh_comments(like=run)
    if task.settings.rerun and not is_rerun and run.conclusion == "failure":
        task.enqueue("rerun", id=run.id)
