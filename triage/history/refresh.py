"""Keep cached verdicts equal to what the stored facts give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from classifiers.decide import proves_a_flake
from classifiers.guards import BASE_WATCH
from triage.analysis.diagnose import decide_again, link_downstream
from triage.analysis.results import JobResult
from triage.core.context import Repository
from triage.history.cache import HistoryCache
from triage.history.evidence import Gatherer
from triage.store import jobs, repositories, schema, stale
from triage.store.database import Database

_BATCH = 100


def decide_job(history_cache: HistoryCache, job_id: int) -> None:
    stored = history_cache.result(job_id).stored
    found = stored.result.failures
    before = [(judged.verdict, proof) for judged, proof in zip(found, stored.proofs, strict=True)]
    gatherer = Gatherer(history_cache, job_id)
    for judged in found:
        judged.evidence = replace(judged.evidence, history=gatherer.history(judged))
    decide_again(found)
    stored.proofs = [proves_a_flake(judged.evidence) for judged in found]
    changed = [n for n, old in enumerate(before) if old != (found[n].verdict, stored.proofs[n])]
    jobs.save_verdicts(history_cache.connection, stored, changed)
    for position in changed:
        if before[position][1] != stored.proofs[position]:
            subject = jobs.subject_of(found[position].failure.test, stored.context.leg)
            stale.mark(
                history_cache.connection,
                history_cache.repo,
                "subject",
                subject,
                stored.context.time,
            )


def update_after_recording(connection: Connection, repo: Repository, job_id: int) -> None:
    """A job's facts are new: decide it and its other attempts, and mark what else depends on it."""
    history_cache = HistoryCache(connection, repo)
    neighbours, stored = history_cache.neighbours, history_cache.result(job_id).stored
    context, leg = stored.context, stored.context.leg
    beside = neighbours.beside_on_pr(job_id, context) if context.pr else []
    for each in dict.fromkeys([job_id, *neighbours.on_commit(leg, context.sha), *beside]):
        if history_cache.result(each).stored.result.failures:
            decide_job(history_cache, each)

    if since := neighbours.first_built_on(leg, context.sha):
        stale.mark(connection, repo, "leg", leg, since)
    if (latest := neighbours.latest_time(but=job_id)) and latest >= context.time:
        stale.mark(connection, repo, "leg", leg, context.time)
        if context.pr is None and context.branch == repo.default_branch:
            stale.mark(connection, repo, "default-branch", leg, context.time)
    if context.pr is None:
        ids = neighbours.on_branch(leg, context.branch, context.time)[:2]
        shown = {
            (each.stored.state, each.stored.test_set) for each in map(history_cache.result, ids)
        }
        if shown != {("green", stored.test_set)}:
            stale.mark(connection, repo, "preexisting", leg, context.time - BASE_WATCH)


def refresh_batch(connection: Connection, repo: Repository) -> int:
    """Decide some of the stale jobs, and say how many. Zero means that none is left."""
    stale.flag_marked_jobs(connection, repo)
    history_cache = HistoryCache(connection, repo)
    ids = stale.stale_jobs(connection, repo, _BATCH)
    for job_id in ids:
        decide_job(history_cache, job_id)
    return len(ids)


def refresh_verdicts(
    database: Database, name: str | None, progress: Callable[[int], None] | None = None
) -> list[Repository]:
    """Call this before reading verdicts. Gives the named repository, or else all."""
    with database.reading() as connection:
        found = repositories.find(connection, name)
        pending = [repo for repo in found if stale.is_pending(connection, repo)]
    total = 0
    for repo in pending:
        while True:
            with database.writing() as connection:
                done = refresh_batch(connection, repositories.lock(connection, repo.name))
            if not done:
                break
            total += done
            if progress:
                progress(total)
    return found


def with_its_cause(connection: Connection, repo: Repository, job_id: int) -> JobResult:
    """A job, which if it is downstream takes its verdict from the others of its run."""
    stored = jobs.load(connection, job_id)
    if stored.result.is_downstream:
        table = schema.jobs.c
        in_run = (table.run == stored.context.run, table.attempt == stored.context.attempt)
        ids = jobs.ids_where(
            connection, repo, *in_run, table.verdict != "passed", table.id != job_id
        )
        others = sorted((jobs.load(connection, each) for each in ids), key=lambda s: s.context.name)
        link_downstream([stored.result, *(each.result for each in others)])
    return stored.result
