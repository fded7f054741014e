"""The one module that knows DBOS. It is given tickets of the agenda, and never a payload."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection
from contextlib import suppress

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID
from dbos import error as dbos_error

from triage.store.database import Database
from triage.store.task_queue import LANES, Lane

THREADS: dict[Lane, int] = {"read": 6, "write": 4, "background": 2}
_UNDER_WAY = ("ENQUEUED", "PENDING")
_OVER = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
# DBOS resumes a workflow only under the version that began it, and the workflow never changes.
_VERSION = "1"
_POLL_SECONDS = 0.1


class Queue:
    """There can be one in a process. It begins with what this worker had left unfinished."""

    def __init__(self, database: Database, worker: str, perform: Callable[[str], None]) -> None:
        url = database.url
        url = url.set(database=f"{url.database}-queue") if database.is_sqlite else url
        config: DBOSConfig = {
            "name": "ci-triage",
            "system_database_url": url.render_as_string(hide_password=False),
            "application_version": _VERSION,
            "executor_id": worker,
            # The default is pickle, which would run whatever the database holds.
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "sys_db_pool_size": 8,
            "log_level": "WARNING",
        }
        DBOS(config=config)

        @DBOS.workflow(name="task")
        def task(ticket: str) -> None:
            perform(ticket)

        self._task = task
        logger = logging.getLogger("dbos")
        logger.handlers, logger.propagate = [], True
        DBOS.launch()
        for lane in LANES:
            DBOS.register_queue(
                lane, worker_concurrency=THREADS[lane], polling_interval_sec=_POLL_SECONDS
            )

    def add(self, ticket: str, lane: Lane) -> None:
        """Adding a ticket twice is adding it once."""
        with SetWorkflowID(ticket):
            DBOS.enqueue_workflow(lane, self._task, ticket)

    def lost(self, tickets: Collection[str]) -> set[str]:
        """Those that are neither waiting nor being worked on."""
        if not tickets:
            return set()
        found = DBOS.list_workflows(workflow_ids=list(tickets), load_input=False, load_output=False)
        return set(tickets) - {each.workflow_id for each in found if each.status in _UNDER_WAY}

    def take_over(self, alive: Callable[[], set[str]]) -> int:
        """Queue again what dead workers had begun."""
        begun = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        living = alive()
        orphans = [each for each in begun if each.executor_id not in living]
        for each in orphans:
            with suppress(dbos_error.DBOSNonExistentWorkflowError):
                DBOS.resume_workflow(each.workflow_id, queue_name=each.queue_name)
        return len(orphans)

    def tidy(self) -> None:
        over = DBOS.list_workflows(status=_OVER, limit=1000, load_input=False, load_output=False)
        if over:
            DBOS.delete_workflows([each.workflow_id for each in over])

    def close(self, seconds: int) -> None:
        DBOS.destroy(workflow_completion_timeout_sec=seconds)
