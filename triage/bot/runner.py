"""Run stored tasks, and decide whether one that fails is retried, set aside or given up.

Retries are stored with the task, not left to DBOS. Its retries sleep in one of the queue's few
threads, which an outage of GitHub would soon fill, and `run_due_tasks` works without DBOS.
"""

import random
import time
from datetime import UTC, datetime

from triage.bot import tasks, telemetry
from triage.bot.context import BotContext, RepoTask, RetryLater, UninstalledError
from triage.github.api import ArchivedError, GitHubError, RateLimitError
from triage.github.rate_limits import Pause
from triage.inputs.storage import NoSpaceError
from triage.store import installed, rate_limits, task_queue
from triage.store.database import UnavailableError
from triage.store.task_queue import FAILURES_TO_SET_ASIDE, TaskAttempt

# The delay doubles with each failure, up to this, so a task is set aside after about three hours.
_MAX_DELAY_SECONDS = 300
# A sweep that reaches GitHub wakes it sooner.
_SET_ASIDE_SECONDS = 6 * 3600
# With a try at each sweep, this is a week in which GitHub answers, yet refuses this one task.
_TRIES_IN_OUTAGE = 1000
_TRIES_OTHERWISE = 3
# GitHub stops work on a request after 10 seconds, and its lists can lag a little more.
_SECONDS_FOR_LATE_WRITE = 30
_MAX_CRASHES = 4


def run_due_tasks(context: BotContext) -> int:
    """Run tasks in this thread until none is due, and return how many were tried.

    That includes the tasks that these queue, and those that a stopped worker left unfinished, so
    no worker may be using the database. A delayed task or a retry is left for a later call.
    """
    tried = 0
    while True:
        with context.database.reading() as connection:
            due = task_queue.due_tasks(connection, limit=1, include_dispatched=True)
        if not due:
            return tried
        run_task(context, due[0].attempt_id)
        tried += 1


def run_task(context: BotContext, attempt_id: str) -> None:
    """Try a task once, then delete or reschedule it. Raise only if the database fails."""
    with context.database.writing() as connection:
        attempt = task_queue.start(connection, attempt_id)
    if attempt is None:
        return
    delay, has_failed = None, False
    try:
        delay = _run(context, attempt)
    except UnavailableError:
        raise
    except Exception as error:
        delay, has_failed = _handle_failure(context, attempt, error), True
    with context.database.writing() as connection:
        if delay is None:
            task_queue.finish(connection, attempt_id)
        else:
            task_queue.reschedule(connection, attempt_id, delay, has_failed)
        if attempt.repo_id is not None:
            if attempt.was_set_aside and delay is None and not has_failed:
                # The outage is over for this task, so probably for the others too.
                task_queue.wake_set_aside(connection, attempt.repo_id)
            rate_limit = context.github.as_installation(attempt.installation).rate_limit
            if rate_limit and installed.get(connection, attempt.repo_id):
                installed.save_requests_left(connection, attempt.installation, rate_limit.remaining)


def _run(context: BotContext, attempt: TaskAttempt) -> float | None:
    """Return the seconds after which the task must run again, or None if it is over."""
    if attempt.crashes >= _MAX_CRASHES:
        _give_up(context, attempt, RuntimeError("reading it ends the worker"))
        return None
    if attempt.follows_crash and attempt.crashes > 1:
        # Spread out the tasks that crashed together, so that only the one at fault crashes again.
        return random.uniform(0, 10)
    started = time.monotonic()
    with telemetry.traced(attempt.kind, tasks.interval_of(attempt.kind, context)):
        try:
            if attempt.repo_id is None:
                tasks.APP_TASKS[attempt.kind](context, attempt.installation)
            else:
                tasks.REPO_TASKS[attempt.kind](RepoTask(context, attempt), **attempt.arguments)
        except UninstalledError:
            pass
        except RetryLater as retry:
            return retry.seconds
        except RateLimitError as limit:
            return _pause(context, attempt.installation, limit.pause)
        except ArchivedError:
            telemetry.warn("repository archived", None, **_log_fields(attempt))
            with context.database.writing() as connection:
                task_queue.drop_waiting(connection, attempt.repo_id or 0, keep="prune")
            return None
    seconds = round(time.monotonic() - started, 3)
    telemetry.info("task done", **_log_fields(attempt), seconds=seconds)
    return None


def _pause(context: BotContext, installation: int, pause: Pause) -> float:
    """Hold back the installation's tasks after a rate limit, and return for how many seconds."""
    with context.database.writing() as connection:
        last, now = rate_limits.last_pause(connection, installation), datetime.now(UTC)
        pause = pause.after(Pause(*last) if last else None, now)
        installed.pause_installation(connection, installation, pause.until, pause.seconds)
    telemetry.warn("rate limit", installation=installation, until=pause.until)
    return max(0, (pause.until - now).total_seconds())


def _handle_failure(context: BotContext, attempt: TaskAttempt, error: Exception) -> float | None:
    """Log a task's error. Return the seconds until its next try, or None if it is given up."""
    failures = attempt.failures + 1
    max_tries = _TRIES_OTHERWISE
    if _may_pass(error):
        max_tries = FAILURES_TO_SET_ASIDE if attempt.kind in tasks.REPEATED else _TRIES_IN_OUTAGE
    if failures >= max_tries:
        _give_up(context, attempt, error)
        return None
    if failures >= FAILURES_TO_SET_ASIDE:
        log = telemetry.warn if attempt.was_set_aside else telemetry.report_error
        log("task set aside", error, **_log_fields(attempt))
        _run_fallback(context, attempt)
        return _SET_ASIDE_SECONDS
    delay = min(2.0**attempt.failures, _MAX_DELAY_SECONDS)
    if isinstance(error, GitHubError) and error.may_take_effect:
        delay = max(delay, _SECONDS_FOR_LATE_WRITE)
    telemetry.warn("task failed", error, **_log_fields(attempt), retry_in=delay)
    return delay


def _may_pass(error: Exception) -> bool:
    """Return whether GitHub or this machine is at fault, so that the same task may work later."""
    if isinstance(error, GitHubError):
        return error.is_transient or (error.is_access_denied and not error.is_locked)
    return isinstance(error, NoSpaceError | OSError)


def _give_up(context: BotContext, attempt: TaskAttempt, error: Exception) -> None:
    telemetry.report_error("task given up", error, **_log_fields(attempt))
    _run_fallback(context, attempt)


def _run_fallback(context: BotContext, attempt: TaskAttempt) -> None:
    try:
        if fallback := tasks.FALLBACKS.get(attempt.kind):
            fallback(RepoTask(context, attempt), **attempt.arguments)
    except UnavailableError:
        raise
    except Exception as fallback_error:
        telemetry.warn("task left undone", fallback_error, **_log_fields(attempt))


def _log_fields(attempt: TaskAttempt) -> dict[str, object]:
    return {"task": attempt.kind, "repo_id": attempt.repo_id, **attempt.arguments}
