"""Finds the jobs whose verdict is certain, as examples to train a repository's own model on."""

from collections.abc import Iterator

from triage.analysis.results import JobResult
from triage.history.cache import HistoryCache
from triage.history.evidence import EvidenceCollector
from triage.history.refresh import refresh_verdicts
from triage.store.database import Database, StoreError
from triage.store.related_jobs import RelatedJobs

# A failure that is the same in this many attempts in a row, and never passes, is taken as real.
_ATTEMPTS_FOR_REAL = 2


def labelled_jobs(db: str, repo: str | None) -> Iterator[tuple[JobResult, str]]:
    """Yield jobs with their verdict, oldest first.

    Only corrections and reruns count, so that a model never learns from a guess.
    """
    with Database(db) as database:
        repos = refresh_verdicts(database, repo)
        if len(repos) > 1:
            raise StoreError("the database has several repositories: choose one with --repo")
        for repository in repos:
            with database.reading() as connection:
                for job_id in RelatedJobs(connection, repository).with_failures():
                    # A cache for each job, or memory would grow with the whole history.
                    history_cache = HistoryCache(connection, repository)
                    if verdict := _certain_verdict(history_cache, job_id):
                        yield history_cache.job(job_id).stored.result, verdict


def _certain_verdict(history_cache: HistoryCache, job_id: int) -> str | None:
    """Return the job's worst verdict, or None if a failure that is uncertain could be worse."""
    collector = EvidenceCollector(history_cache, job_id)
    verdicts: list[str | None] = []
    for diagnosis in history_cache.job(job_id).stored.result.failures:
        if diagnosis.verdict.basis in ("correction", "retry"):
            verdicts.append(diagnosis.verdict.outcome)
            continue
        history = collector.history_of(diagnosis)
        if diagnosis.infra_cause:
            verdicts.append("infra" if history.later_pass else None)
        else:
            is_real = history.attempts_in_a_row >= _ATTEMPTS_FOR_REAL and not history.later_pass
            verdicts.append("real" if is_real else None)
    return next(verdict for verdict in ("real", None, "infra", "flaky") if verdict in verdicts)
