"""Jobs whose verdict is known for a fact, to train a repository's own model on."""

from __future__ import annotations

from collections.abc import Iterator

from sqlalchemy import select

from classifiers.guards import TOO_OFTEN
from triage.analysis.results import JobResult
from triage.history.cache import HistoryCache
from triage.history.evidence import Gatherer
from triage.history.refresh import refresh_verdicts
from triage.store import schema
from triage.store.database import Database, StoreError

# One more failure than a flake is likely to manage.
_REPEATS = TOO_OFTEN - 1


def labelled_jobs(db: str, repo: str | None) -> Iterator[tuple[JobResult, str]]:
    """Oldest first. Only corrections and retries count: never history's guess, or a model's."""
    with Database(db) as database:
        found = refresh_verdicts(database, repo)
        if len(found) > 1:
            raise StoreError("the database has several repositories: choose one with --repo")
        for each in found:
            table = schema.jobs.c
            failed = select(table.id).where(table.repo_id == each.id, table.verdict != "passed")
            with database.reading() as connection:
                for job_id in connection.scalars(failed.order_by(table.time, table.attempt)).all():
                    history_cache = HistoryCache(connection, each)
                    if verdict := _known_verdict(history_cache, job_id):
                        yield history_cache.result(job_id).stored.result, verdict


def _known_verdict(history_cache: HistoryCache, job_id: int) -> str | None:
    gatherer = Gatherer(history_cache, job_id)
    known: list[str | None] = []
    for judged in history_cache.result(job_id).stored.result.failures:
        verdict = judged.verdict
        if verdict.basis in ("correction", "retry"):
            known.append(verdict.outcome)
            continue
        history = gatherer.history(judged)
        if judged.infra_cause:
            known.append("infra" if history.later_pass else None)
        else:
            failed_again = history.attempts_in_a_row >= _REPEATS and not history.later_pass
            known.append("real" if failed_again else None)
    return next(verdict for verdict in ("real", None, "infra", "flaky") if verdict in known)
