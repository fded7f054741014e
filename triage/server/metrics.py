"""Prometheus metrics. They are read from the database, so they cover every worker."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from classifiers.verdict import WORST_FIRST
from triage.store import metrics, workers
from triage.store.database import Database
from triage.store.inbox import Inbox


class Metrics(Collector):
    def __init__(self, database: Database, inbox: Inbox) -> None:
        self._database, self._inbox = database, inbox

    def collect(self) -> Iterator[Gauge]:
        # An event leaves the inbox only after its tasks are added, so this order misses no work.
        queues = {"inbox": self._inbox.backlog()}
        with self._database.reading() as connection:
            queues |= metrics.task_backlog(connection)
            jobs = dict.fromkeys((*WORST_FIRST, "passed"), 0)
            jobs |= metrics.jobs_by_verdict(connection)
            budgets = metrics.requests_left(connection)
            alive = workers.alive(connection)
        now = datetime.now(UTC)
        sizes = {name: size for name, (size, _) in queues.items()}
        ages = {name: (now - (since or now)).total_seconds() for name, (_, since) in queues.items()}
        yield _gauge("queue_size", "Events and tasks that are due.", "queue", sizes)
        yield _gauge("queue_age_seconds", "How long the oldest has been due.", "queue", ages)
        yield _gauge("jobs", "Recorded jobs, by their present verdict.", "verdict", jobs)
        yield _gauge("api_budget", "Requests left in GitHub's hour.", "installation", budgets)
        yield Gauge("triage_workers", "Workers that are alive.", len(alive))


def _gauge(name: str, description: str, label: str, values: Mapping[str, float]) -> Gauge:
    gauge = Gauge(f"triage_{name}", description, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
