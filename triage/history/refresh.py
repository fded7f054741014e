"""Keeps stored verdicts up to date as new jobs and corrections arrive.

A new job is decided at once, with its other attempts. Other verdicts that it may change are only
marked as stale, and `refresh_verdicts` decides them again before they are read.
"""

from collections.abc import Callable
from dataclasses import replace

from classifiers.decide import proves_a_flake
from triage.analysis.diagnose import decide_again, link_downstream
from triage.analysis.results import JobResult
from triage.core.context import Repository
from triage.history.cache import HistoryCache
from triage.history.evidence import BASE_FIX_WINDOW, EvidenceCollector
from triage.store import jobs, repositories, stale
from triage.store.database import Connection, Database

# Other writers wait for a transaction, so it ends at whichever of these is reached first.
_JOBS_PER_TRANSACTION, _FAILURES_PER_TRANSACTION = 100, 2000


def refresh_verdicts(
    database: Database, name: str | None, progress: Callable[[int], None] | None = None
) -> list[Repository]:
    """Decide the stale jobs of the named repository, or else of all, and return the repositories.

    Call this before reading verdicts.
    """
    with database.reading() as connection:
        repos = repositories.find(connection, name)
        pending = [repo for repo in repos if stale.is_pending(connection, repo)]
    total = 0
    for repo in pending:
        while count := _refresh_batch(database, repo):
            total += count
            if progress:
                progress(total)
    return repos


def _refresh_batch(database: Database, repo: Repository) -> int:
    """Decide some stale jobs in one transaction and return how many. Zero means none is left."""
    with database.writing() as connection:
        repo = repositories.lock(connection, repo.name)
        stale.flag_marked_jobs(connection, repo)
        history_cache = HistoryCache(connection, repo)
        decided = failures = 0
        for job_id in stale.stale_jobs(connection, repo, _JOBS_PER_TRANSACTION):
            decide_job(history_cache, job_id)
            decided += 1
            failures += len(history_cache.job(job_id).stored.result.failures)
            if failures >= _FAILURES_PER_TRANSACTION:
                break
    return decided


def decide_job(history_cache: HistoryCache, job_id: int) -> None:
    """Decide a job's failures with today's history, and store the verdicts that changed."""
    connection, repo = history_cache.connection, history_cache.repo
    stored = history_cache.job(job_id).stored
    diagnoses, context = stored.result.failures, stored.context
    old_verdicts, proved_flake = [each.verdict for each in diagnoses], stored.proves_flake
    decide_in_memory(history_cache, job_id)

    changed, subjects = [], set()
    for position, diagnosis in enumerate(diagnoses):
        if stored.proves_flake[position] != proved_flake[position]:
            # Later failures of this test have gained or lost a flake that could excuse them.
            subjects.add(jobs.subject_of(diagnosis.failure.test, context.leg))
            changed.append(position)
        elif diagnosis.verdict != old_verdicts[position]:
            changed.append(position)
    stale.mark_all(connection, repo, "subject", subjects, context.time)
    jobs.save_verdicts(connection, stored, changed)


def decide_in_memory(history_cache: HistoryCache, job_id: int) -> None:
    """Decide the failures of the cache's copy of a job with today's history."""
    stored = history_cache.job(job_id).stored
    diagnoses = stored.result.failures
    collector = EvidenceCollector(history_cache, job_id)
    for diagnosis in diagnoses:
        diagnosis.evidence = replace(diagnosis.evidence, history=collector.history_of(diagnosis))
    decide_again(diagnoses)
    stored.proves_flake = [proves_a_flake(each.evidence) for each in diagnoses]


def update_after_recording(connection: Connection, repo: Repository, job_id: int) -> None:
    """Decide a new or changed job and its other attempts, and mark what else it may change."""
    history_cache = HistoryCache(connection, repo)
    related, stored = history_cache.related_jobs, history_cache.job(job_id).stored
    context, leg = stored.context, stored.context.leg
    adjacent = related.adjacent_on_pr(context) if context.pr else []
    for each in dict.fromkeys([job_id, *related.on_commit(leg, context.sha), *adjacent]):
        if history_cache.job(each).stored.result.failures:
            decide_job(history_cache, each)

    # It is the base of jobs that are already recorded.
    if since := related.first_time_as_base(leg, context.sha):
        stale.mark(connection, repo, "leg", leg, since)
    # It arrived late, so newer jobs were decided without it.
    if (latest := related.latest_time(excluding=job_id)) and latest >= context.time:
        stale.mark(connection, repo, "leg", leg, context.time)
        if context.pr is None and context.branch == repo.default_branch:
            stale.mark(connection, repo, "default-branch", leg, context.time)
    # It may fix a base branch, unless it and the job before it are green with the same tests.
    if context.pr is None:
        last_two = map(history_cache.job, related.on_branch(leg, context.branch, context.time)[:2])
        results = {(each.stored.state, each.stored.test_set) for each in last_two}
        if results != {("green", stored.test_set)}:
            stale.mark(connection, repo, "preexisting", leg, context.time - BASE_FIX_WINDOW)


def job_result(history_cache: HistoryCache, job_id: int) -> JobResult:
    """Return a job's result. If another job of its run made it fail, it takes that job's verdict.

    That changes the cache's copy of the job.
    """
    stored = history_cache.job(job_id).stored
    if stored.result.is_downstream:
        ids = history_cache.related_jobs.with_failures_in_attempt(stored.context)
        others = sorted(map(history_cache.job, ids), key=lambda each: each.context.name)
        results = (each.stored.result for each in others)
        link_downstream([stored.result, *(each for each in results if not each.is_downstream)])
    return stored.result
