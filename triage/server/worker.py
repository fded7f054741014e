"""A worker process: it handles stored events, gives due tasks to DBOS, and runs them for it."""

import fcntl
import json
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from triage.bot import telemetry
from triage.bot.context import BotContext
from triage.bot.events import handle_event
from triage.bot.runner import run_task
from triage.server.queue import WorkflowQueues
from triage.store import posted, task_queue, workers
from triage.store.database import UnavailableError
from triage.store.inbox import Inbox

_BUSY_POLL_SECONDS = 0.03
_IDLE_POLL_SECONDS = 0.25
_HEARTBEAT_SECONDS = 2.0
_CLEANUP_SECONDS = 4.0
_SECONDS_AFTER_ERROR = 1.0
_SECONDS_TO_FINISH_TASKS = 8
# Small, so that new events do not wait while a long history is dispatched.
_DISPATCH_BATCH = 25


def work(context: BotContext, stop: threading.Event) -> None:
    """Run a worker until `stop` is set."""
    with ExitStack() as stack:
        if context.database.is_sqlite:
            # A SQLite database has one worker. Any other waits here until that one has exited.
            lock_file = stack.enter_context(Path(f"{context.database.label}-lock").open("w"))
            fcntl.flock(lock_file, fcntl.LOCK_EX)
        _Worker(context).run(stop)


class _Worker:
    def __init__(self, context: BotContext) -> None:
        self._context, self._database = context, context.database
        self._id = os.environ.get("TRIAGE_WORKER_ID") or f"{socket.gethostname()}-{os.getpid()}"
        if self._database.is_sqlite:
            # With a fixed id, DBOS resumes the previous process's workflows at launch.
            self._id = "only"
        self._inbox = Inbox(self._database)
        with self._database.writing() as connection:
            posted.forget_dry_runs(connection)
            workers.save_heartbeat(connection, self._id)
            task_queue.enqueue(connection, "tick", task_queue.NO_INSTALLATION)
        with self._database.writing() as connection:
            # DBOS's tables may have been lost, or left out of a backup.
            task_queue.unmark_all_dispatched(connection)
        self._connected_since = self._last_heartbeat = time.monotonic()
        self._queues = WorkflowQueues(self._database, self._id, self._run_task)
        self._discard_workflows(self._queues.old_version_workflows())

    def run(self, stop: threading.Event) -> None:
        telemetry.info("worker started", worker=self._id)
        for step in (self._send_heartbeat, self._clean_up):
            threading.Thread(target=_repeat, args=(step, stop), daemon=True).start()
        _repeat(self._dispatch, stop)
        self._queues.close(_SECONDS_TO_FINISH_TASKS)

    def _dispatch(self) -> float:
        """Handle the events in the inbox, and give the tasks that are due to DBOS."""
        handled = self._inbox.drain(self._handle_event)
        with self._database.reading() as connection:
            dispatched = task_queue.dispatched_queues(connection)
            due = task_queue.due_tasks(connection, _DISPATCH_BATCH)
        for task in due:
            self._queues.add(task)
        if due:
            with self._database.writing() as connection:
                task_queue.mark_dispatched(connection, [task.attempt_id for task in due])
        waiting = {queue for queue, has_waiting in dispatched.items() if has_waiting}
        for queue in waiting | {task.queue for task in due}:
            self._queues.wake(queue)
        return _BUSY_POLL_SECONDS if handled or dispatched or due else _IDLE_POLL_SECONDS

    def _handle_event(self, name: str, received: datetime, body: bytes) -> None:
        try:
            handle_event(self._context, name, json.loads(body), received)
        except UnavailableError:
            raise
        except Exception as error:
            telemetry.report_error("event dropped", error, name=name)

    def _run_task(self, attempt_id: str) -> None:
        try:
            run_task(self._context, attempt_id)
        except UnavailableError as error:
            # The workflow ends with its task unfinished, and `_clean_up` reschedules the task.
            telemetry.warn("task interrupted", error)

    def _send_heartbeat(self) -> float:
        """Show that this worker is alive, and keep the next `tick` task queued."""
        with self._database.writing() as connection:
            workers.save_heartbeat(connection, self._id)
            # Not a DBOS schedule: those are cron expressions, and this is any number of seconds.
            delay = self._context.sweep_seconds
            task_queue.enqueue(connection, "tick", task_queue.NO_INSTALLATION, delay)
        now = time.monotonic()
        if now - self._last_heartbeat > 3 * _HEARTBEAT_SECONDS:
            self._connected_since = now
        self._last_heartbeat = now
        return _HEARTBEAT_SECONDS

    def _clean_up(self) -> float:
        """Recover and delete workflows, which DBOS leaves to its hosted service, Conductor."""
        if not self._database.is_sqlite:
            self._take_over_from_dead_workers()
        self._discard_workflows(self._queues.ended_workflows())
        return _CLEANUP_SECONDS

    def _take_over_from_dead_workers(self) -> None:
        # After a database outage every heartbeat is old, so give the others time to send one.
        has_waited = self._last_heartbeat - self._connected_since > 2 * _HEARTBEAT_SECONDS
        is_connected = time.monotonic() - self._last_heartbeat < 2 * _HEARTBEAT_SECONDS
        if not (has_waited and is_connected):
            return
        busy = self._queues.busy_workers()
        with self._database.reading() as connection:
            dead = busy - workers.alive(connection)
        if recovered := self._queues.recover(dead):
            telemetry.info("took over from a dead worker", tasks=recovered)

    def _discard_workflows(self, workflow_ids: list[str]) -> None:
        """Delete workflows that will not run again, and reschedule their unfinished tasks."""
        if not workflow_ids:
            return
        with self._database.reading() as connection:
            unfinished = task_queue.unfinished_among(connection, workflow_ids)
        for attempt_id in unfinished:
            with self._database.writing() as connection:
                task_queue.reschedule(connection, attempt_id, 0, has_failed=False)
        self._queues.delete(workflow_ids)


def _repeat(step: Callable[[], float], stop: threading.Event) -> None:
    """Call `step` until `stop` is set. It returns the seconds to wait before the next call."""
    delay = 0.0
    while not stop.wait(delay):
        try:
            delay = step()
        except Exception as error:
            log = telemetry.warn if isinstance(error, UnavailableError) else telemetry.report_error
            log("worker step failed", error)
            delay = _SECONDS_AFTER_ERROR
