"""Give a recorded job a new reading, and keep what people did to its clusters."""

from __future__ import annotations

from sqlalchemy import Connection

from classifiers.guards import BASE_WATCH
from triage.analysis.results import Diagnosis, JobResult
from triage.core.context import Repository
from triage.history.cache import HistoryCache
from triage.history.record import Reading
from triage.history.refresh import decide_job, update_after_recording
from triage.history.revisions import ancestors
from triage.store import clusters, codec, inputs, jobs, stale


def amend(connection: Connection, repo: Repository, job_id: int, reading: Reading) -> None:
    """More of its files have arrived."""
    inputs.drop(connection, job_id)
    inputs.save(connection, job_id, reading.files)
    revise(connection, repo, job_id, reading)


def revise(
    connection: Connection, repo: Repository, job_id: int, again: Reading | JobResult
) -> None:
    stored = jobs.load(connection, job_id)
    judged = again.result if isinstance(again, Reading) else again
    observed = again.observed(connection, repo) if isinstance(again, Reading) else {}
    old = stored.result.failures
    same_facts = list(map(_facts, old)) == list(map(_facts, judged.failures))
    same_facts &= stored.result.job.warnings == judged.job.warnings
    if same_facts and all(getattr(stored, name) == value for name, value in observed.items()):
        # The verdict table itself may be newer than the cached verdicts.
        decide_job(HistoryCache(connection, repo), job_id)
        return
    heirs = {
        position: ancestor.cluster
        for position, ancestor in ancestors(old, judged.failures).items()
        if ancestor.cluster and _inherits(connection, repo, ancestor, judged.failures[position])
    }
    for each, proof in zip(old, stored.proofs, strict=True):
        if proof:
            subject = jobs.subject_of(each.failure.test, stored.context.leg)
            stale.mark(connection, repo, "subject", subject, stored.context.time)
    jobs.replace_failures(connection, repo, stored, judged, heirs, **observed)
    update_after_recording(connection, repo, job_id)
    stale.mark(
        connection, repo, "preexisting", stored.context.leg, stored.context.time - BASE_WATCH
    )


def _inherits(connection: Connection, repo: Repository, old: Diagnosis, new: Diagnosis) -> bool:
    """A failure that is now read differently leaves its cluster, unless a person put it there."""
    cluster = clusters.get(connection, repo, old.cluster or "")
    return old.shown.line == new.shown.line or bool(cluster and cluster.pinned)


def _facts(judged: Diagnosis) -> object:
    return codec.facts_of(judged), judged.signature
