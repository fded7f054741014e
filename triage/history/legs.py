"""What the other jobs of a run did, as far as they are recorded."""

from __future__ import annotations

from collections import defaultdict

from sqlalchemy import select

from triage.analysis.results import JobResult
from triage.history.cache import HistoryCache
from triage.store.schema import failures, jobs, signatures


def add_legs(history_cache: HistoryCache, job_id: int, judged: JobResult) -> None:
    connection = history_cache.connection
    own = connection.execute(select(jobs.c.run, jobs.c.workflow).where(jobs.c.id == job_id)).one()
    in_run = (jobs.c.repo_id == history_cache.repo.id, jobs.c.run == own.run)
    names = select(jobs.c.name).where(*in_run, jobs.c.workflow == own.workflow).distinct()
    judged.green_legs = tuple(connection.scalars(names.where(jobs.c.state == "green")))
    failing = (
        names.add_columns(signatures.c.cluster)
        .join(failures, failures.c.job_id == jobs.c.id)
        .join(signatures, signatures.c.id == failures.c.signature_id)
        .where(signatures.c.cluster.is_not(None))
    )
    red = defaultdict(list)
    for name, cluster in connection.execute(failing):
        red[cluster].append(name)
    legs = {cluster: tuple(found) for cluster, found in red.items()}
    for each in judged.failures:
        each.red_legs = legs.get(each.cluster, ())
