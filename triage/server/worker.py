"""A worker: it moves events to the agenda and due tasks to the queue, and does queued tasks."""

from __future__ import annotations

import fcntl
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from triage.bot import events, telemetry
from triage.bot.kinds import enqueue
from triage.bot.perform import perform
from triage.bot.service import Service
from triage.server.queue import THREADS, Queue
from triage.store import posted, task_queue, workers
from triage.store.database import UnavailableError
from triage.store.inbox import Event, Inbox

# One installation gets half of a lane's threads, so that its slow downloads stall no other.
_SHARES = {lane: threads // 2 for lane, threads in THREADS.items()}
_PUMP_SECONDS, _UPKEEP_SECONDS, _PAUSE_AFTER_ERROR, _SECONDS_TO_FINISH = 0.05, 2.0, 1.0, 8


def work(service: Service, stop: threading.Event) -> None:
    database = service.database
    with ExitStack() as stack:
        if database.is_sqlite:
            # A file has one worker. Any other waits here until that one has gone.
            fcntl.flock(
                stack.enter_context(Path(f"{database.label}-lock").open("w")), fcntl.LOCK_EX
            )
        _Worker(service).run(stop)


class _Worker:
    def __init__(self, service: Service) -> None:
        self._service, self._database = service, service.database
        own = os.environ.get("TRIAGE_WORKER_ID") or f"{socket.gethostname()}-{os.getpid()}"
        self._name = "only" if self._database.is_sqlite else own
        self._inbox = Inbox(self._database)
        self._count = 1
        with self._database.writing() as connection:
            posted.forget_dry_runs(connection)
            workers.beat(connection, self._name)
            enqueue(connection, "tick", 0)
        self._in_touch_since = self._last_beat = time.monotonic()
        self._queue = Queue(self._database, self._name, partial(perform, service))

    def run(self, stop: threading.Event) -> None:
        telemetry.note("worker started", worker=self._name)
        for step, seconds in ((self._beat, _UPKEEP_SECONDS), (self._upkeep, _UPKEEP_SECONDS)):
            threading.Thread(target=_repeat, args=(step, seconds, stop), daemon=True).start()
        _repeat(self._pump, _PUMP_SECONDS, stop)
        self._queue.close(_SECONDS_TO_FINISH)

    def _pump(self) -> None:
        self._inbox.drain(self._handle)
        with self._database.reading() as connection:
            ready = task_queue.ready(connection, self._shares())
        for ticket, lane in ready:
            self._queue.add(ticket, lane)
        if ready:
            with self._database.writing() as connection:
                task_queue.mark_queued(connection, [ticket for ticket, _ in ready])

    def _shares(self) -> dict[task_queue.Lane, int]:
        # History is read in order, one run at a time.
        return {
            lane: n * (1 if lane == "background" else self._count) for lane, n in _SHARES.items()
        }

    def _handle(self, event: Event) -> None:
        try:
            with self._database.writing() as connection:
                events.handle(connection, event)
        except UnavailableError:
            raise
        except Exception as error:
            telemetry.report("event dropped", error, name=event.event)

    def _beat(self) -> None:
        with self._database.writing() as connection:
            workers.beat(connection, self._name)
            enqueue(connection, "tick", 0, self._service.config.sweep_seconds)
        now = time.monotonic()
        if now - self._last_beat > 3 * _UPKEEP_SECONDS:
            self._in_touch_since = now
        self._last_beat = now

    def _upkeep(self) -> None:
        with self._database.reading() as connection:
            queued = task_queue.queued(connection)
        for ticket in self._queue.lost(queued):
            with self._database.writing() as connection:
                task_queue.reschedule(connection, ticket, 0, has_failed=False)
        self._count = max(1, len(self._alive()))
        # After the database was away, the others have not had the time to show that they live.
        is_fair = self._last_beat - self._in_touch_since > _UPKEEP_SECONDS * 2
        is_current = time.monotonic() - self._last_beat < _UPKEEP_SECONDS * 2
        if is_fair and is_current:
            with workers.exclusively(self._database, "take over"):
                if taken := self._queue.take_over(self._alive):
                    telemetry.note("took over from a dead worker", tasks=taken)
        self._queue.tidy()

    def _alive(self) -> set[str]:
        with self._database.reading() as connection:
            return workers.alive(connection)


def _repeat(step: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    while not stop.wait(seconds):
        try:
            step()
        except Exception as error:
            tell = telemetry.warn if isinstance(error, UnavailableError) else telemetry.report
            tell("worker step failed", error)
            stop.wait(_PAUSE_AFTER_ERROR)
