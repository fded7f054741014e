"""Load the past runs of a new repository. They get no comments, only one baseline issue."""

from datetime import UTC, datetime, timedelta

from triage.bot.context import RepoTask, RetryLater
from triage.bot.sync.importer import HISTORY_DAYS, attempts_to_import
from triage.bot.tasks.installations import ensure_settings_loaded
from triage.bot.tasks.read import undo_skip_run
from triage.store import installed, posted, task_queue
from triage.store.task_queue import enqueue

# The stored key which says that the `past-run` tasks have been queued.
_LISTED = "history listed"
_SECONDS_BETWEEN_CHECKS = 60
_RECENT = timedelta(days=1)


def load_history(task: RepoTask) -> None:
    """Queue a `past-run` task for each past run, then retry until all of those are done."""
    if task.installed.has_history:
        return
    task.defer_if_rate_limit_low()
    ensure_settings_loaded(task)
    if not is_listed(task):
        since = datetime.now(UTC) - timedelta(days=HISTORY_DAYS)
        unread = attempts_to_import(task.importer, since, task.context.own_workflow)
        with task.writing() as (connection, repo):
            posted.save_completed_action(connection, repo, _LISTED, True)
            for run in unread:
                if run.has_ended:
                    enqueue(connection, "past-run", task.installed, id=run.run, attempt=run.attempt)
    if not _finish_if_all_read(task, own_tasks=0):
        raise RetryLater(_SECONDS_BETWEEN_CHECKS)


def is_listed(task: RepoTask) -> bool:
    """Return whether a task has been queued for each past run."""
    with task.database.reading() as connection:
        return bool(posted.completed_action(connection, task.repo, _LISTED))


def read_past_run(task: RepoTask, id: int, attempt: int) -> None:
    task.defer_if_rate_limit_low()
    undo_skip_run(task, id, attempt)
    importer = task.importer
    run = importer.attempt(id, attempt, may_have_ended=True)
    if run.started >= max(task.installed.live_since, datetime.now(UTC) - _RECENT):
        # Its events were missed while the server was down, so it still gets its comment.
        task.enqueue("run", id=id, attempt=attempt)
    else:
        importer.import_run(run)
        with task.writing() as (connection, repo):
            task_queue.wake_delayed(connection, repo.id, "command")
    if not task.installed.has_history:
        _finish_if_all_read(task, own_tasks=0 if task.attempt.was_set_aside else 1)


def _finish_if_all_read(task: RepoTask, own_tasks: int) -> bool:
    """Mark the history as loaded, unless `past-run` tasks remain besides the caller's own."""
    with task.writing() as (connection, repo):
        if task_queue.count(connection, repo.id, "past-run") > own_tasks:
            return False
        installed.change(connection, repo.id, has_history=True)
        enqueue(connection, "issues", task.installed)
        enqueue(connection, "sweep", task.installed)
    task.refresh_comments()
    return True
