"""The bot, driven in the test's own thread through `handle_event` and `run_due_tasks`."""

import json
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select, update

from triage import bot
from triage.bot.telemetry import JsonFormatter
from triage.store import task_queue
from triage.store.app_schema import tasks

# Long enough for retries and batched edits, and too short for the hourly tasks.
MAX_SKIPPED_TIME = timedelta(minutes=2)


class InProcessBot:
    def __init__(self, gh, client, database, caplog):
        self.gh, self.db = gh, database.label
        self.context = bot.BotContext(client, database)
        self._caplog = caplog

    def deliver(self, deliveries=None):
        for each in self.gh.take_deliveries() if deliveries is None else deliveries:
            bot.handle_event(self.context, each.event, each.payload)

    def settle(self, deliveries=None):
        """Handle the events and run all due tasks. A retry may still be to come."""
        self.deliver(deliveries)
        bot.run_due_tasks(self.context)
        return self

    def tick(self):
        """Do what a worker does when it starts, and then at each sweep interval."""
        with self.context.database.writing() as connection:
            task_queue.enqueue(connection, "tick", task_queue.NO_INSTALLATION)
        return self.settle([])

    def wait_for(self, condition):
        """Run tasks until the condition holds. Delays are skipped, not waited for."""
        skipped = timedelta()
        while True:
            bot.run_due_tasks(self.context)
            if value := condition():
                return value
            skipped += self._skip_to_next_task()
            assert skipped < MAX_SKIPPED_TIME, f"Never true.\n{self.log[-4000:]}"

    def use_up_tries(self):
        """Try the failing tasks as if they had been failing for three hours."""
        with self.context.database.writing() as connection:
            failing = update(tasks).where(tasks.c.failures > 0)
            connection.execute(failing, {"failures": 44, "due": datetime.now(UTC)})
        return self.settle([])

    def skip(self, **time):
        """Run the tasks that would be due after this long, given as for a `timedelta`."""
        self._bring_tasks_forward(timedelta(**time))
        return self.settle([])

    def _skip_to_next_task(self):
        with self.context.database.reading() as connection:
            earliest = connection.scalar(select(func.min(tasks.c.due)))
        assert earliest, f"Never true, and no task is left.\n{self.log[-4000:]}"
        self._bring_tasks_forward(wait := earliest - datetime.now(UTC))
        return max(wait, timedelta(seconds=0.1))

    def _bring_tasks_forward(self, by):
        with self.context.database.writing() as connection:
            for key, due in connection.execute(select(tasks.c.key, tasks.c.due)).all():
                connection.execute(update(tasks).where(tasks.c.key == key), {"due": due - by})

    @property
    def log(self):
        records = self._caplog.get_records("setup") + self._caplog.get_records("call")
        return "\n".join(map(JsonFormatter().format, records))

    def logged(self, event):
        entries = map(json.loads, self.log.splitlines())
        return [entry for entry in entries if entry["event"] == event]
