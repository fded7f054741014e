"""One try at a task, and what follows when it fails."""

from __future__ import annotations

import random
import time
from datetime import UTC, datetime

from triage.bot import telemetry
from triage.bot.service import NotYet, RemovedError, RepoTask, Service
from triage.bot.tasks import OF_REPOSITORY, OF_SERVICE, SCHEDULED, WHEN_GIVEN_UP
from triage.github.errors import GitHubError, RateLimitError
from triage.store import installed, task_queue
from triage.store.database import UnavailableError
from triage.store.task_queue import TaskAttempt

# With these pauses, an outage of GitHub may last three hours.
_PATIENT_TRIES, _OTHER_TRIES, _LONGEST_PAUSE = 45, 3, 300
_MOST_CRASHES = 4


def perform(service: Service, ticket: str) -> None:
    try:
        with service.database.writing() as connection:
            attempt = task_queue.begin(connection, ticket)
        if attempt:
            _try(service, attempt)
    except UnavailableError as error:
        # Its ticket is still queued, and the worker's upkeep gives it a new one.
        telemetry.warn("task interrupted", error)


def _try(service: Service, attempt: TaskAttempt) -> None:
    facts = {"task": attempt.kind, "repo_id": attempt.repo_id, **attempt.arguments}
    crashes, started = attempt.crashes + attempt.is_running, time.monotonic()
    pause, has_failed = None, False
    try:
        if crashes >= _MOST_CRASHES:
            _give_up(service, attempt, RuntimeError("reading it ends the worker"), facts)
        elif attempt.is_running and crashes > 1:
            # Tasks that died together run apart, so that only the one at fault dies again.
            pause = random.uniform(0, 10)
        else:
            with telemetry.traced(attempt.kind, attempt.kind in SCHEDULED):
                pause = _do(service, attempt)
            if pause is None:
                telemetry.note("task done", **facts, seconds=round(time.monotonic() - started, 3))
    except UnavailableError:
        raise
    except Exception as error:
        may_pass = isinstance(error, GitHubError) and (error.may_pass or error.is_refusal)
        if attempt.failures + 1 < (_PATIENT_TRIES if may_pass else _OTHER_TRIES):
            pause, has_failed = min(2.0**attempt.failures, _LONGEST_PAUSE), True
            telemetry.warn("task failed", error, **facts, retry_in=pause)
        else:
            _give_up(service, attempt, error, facts)
    with service.database.writing() as connection:
        if pause is None:
            task_queue.finish(connection, attempt.ticket)
        else:
            task_queue.reschedule(connection, attempt.ticket, pause, has_failed)
        budget = attempt.repo_id and service.app.as_installation(attempt.installation).budget
        if budget and installed.get(connection, attempt.repo_id or 0):
            installed.note_installation(connection, attempt.installation, budget=budget.remaining)


def _do(service: Service, attempt: TaskAttempt) -> float | None:
    """Gives the seconds after which to come back, if it must wait."""
    try:
        if attempt.repo_id is None:
            OF_SERVICE[attempt.kind](service, attempt.installation)
        else:
            OF_REPOSITORY[attempt.kind](RepoTask(service, attempt), **attempt.arguments)
    except RemovedError:
        pass
    except NotYet as wait:
        return wait.seconds
    except RateLimitError as limit:
        telemetry.warn("rate limit", installation=attempt.installation, until=limit.until)
        with service.database.writing() as connection:
            installed.note_installation(connection, attempt.installation, paused_until=limit.until)
        return max(0, (limit.until - datetime.now(UTC)).total_seconds())
    return None


def _give_up(
    service: Service, attempt: TaskAttempt, error: Exception, facts: dict[str, object]
) -> None:
    telemetry.report("task given up", error, **facts)
    try:
        if fallback := WHEN_GIVEN_UP.get(attempt.kind):
            fallback(RepoTask(service, attempt), **attempt.arguments)
    except UnavailableError:
        raise
    except Exception as second:
        telemetry.warn("task left undone", second, **facts)
