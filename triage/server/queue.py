"""The DBOS queues that spread due tasks over threads and workers. No other module imports DBOS.

Each attempt at a task is one workflow, whose id and only argument are the attempt's id. So DBOS
stores no text from GitHub, and adding an attempt twice runs it once.
"""

import logging
from collections.abc import Callable
from functools import partial

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID

from triage.store.database import Database
from triage.store.task_queue import DueTask, QueueName

_THREADS: dict[QueueName, int] = {"read": 6, "write": 4, "background": 2}
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
# DBOS runs only the workflows of the current version. Those of version 1 have no partition key,
# so these queues could not run them.
_VERSION = "2"
_OLD_VERSION = "1"
# The worker wakes a queue when it has work. Only recovered workflows wait for this poll.
_POLL_SECONDS = 2
_MAX_LISTED = 2000
_list_workflows = partial(DBOS.list_workflows, load_input=False, load_output=False)


class WorkflowQueues:
    """Launches DBOS, which first resumes what this worker id left unfinished. One per process."""

    def __init__(self, database: Database, worker: str, run_task: Callable[[str], None]) -> None:
        url = database.url
        url = url.set(database=f"{url.database}-queue") if database.is_sqlite else url
        config: DBOSConfig = {
            "name": "ci-triage",
            "system_database_url": url.render_as_string(hide_password=False),
            "application_version": _VERSION,
            "executor_id": worker,
            # The default is pickle, which would run whatever code the database holds.
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "sys_db_pool_size": 8,
            "log_level": "WARNING",
        }
        DBOS(config=config)

        @DBOS.workflow(name="task")
        def workflow(attempt_id: str) -> None:
            run_task(attempt_id)

        self._workflow = workflow
        # Send DBOS's messages through the root logger, which writes JSON lines.
        logger = logging.getLogger("dbos")
        logger.handlers, logger.propagate = [], True
        DBOS.launch()
        for name, threads in _THREADS.items():
            DBOS.register_queue(
                name,
                worker_concurrency=threads,
                # A partition is an installation. Its slow downloads must leave threads for others.
                partition_worker_concurrency=threads // 2,
                # Past runs are read in order, one at a time across all workers.
                partition_concurrency=1 if name == "background" else None,
                polling_interval_sec=_POLL_SECONDS,
                on_conflict="always_update",
            )

    def add(self, task: DueTask) -> None:
        partition = SetEnqueueOptions(queue_partition_key=str(task.installation))
        with SetWorkflowID(task.attempt_id), partition:
            DBOS.enqueue_workflow(task.queue, self._workflow, task.attempt_id)

    def wake(self, name: QueueName) -> None:
        """Have this process start the queue's waiting workflows now, as far as it has threads."""
        DBOS.wake_queue(name)

    def busy_workers(self) -> set[str]:
        """Return the ids of the workers that have started a workflow and not ended it."""
        return {each.executor_id for each in _list_workflows(status="PENDING") if each.executor_id}

    def recover(self, dead_workers: set[str]) -> int:
        """Queue these workers' workflows again, and return how many. A repeat does nothing."""
        return len(DBOS.recover_workflows(sorted(dead_workers)))

    def ended_workflows(self) -> list[str]:
        return [each.workflow_id for each in _list_workflows(status=_ENDED, limit=_MAX_LISTED)]

    def old_version_workflows(self) -> list[str]:
        return [each.workflow_id for each in _list_workflows(app_version=_OLD_VERSION)]

    def delete(self, workflow_ids: list[str]) -> None:
        DBOS.delete_workflows(workflow_ids)

    def close(self, timeout_seconds: int) -> None:
        DBOS.destroy(workflow_completion_timeout_sec=timeout_seconds)
