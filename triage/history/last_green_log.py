"""Use a job's last green log to choose better lines for its failures, and to see what it missed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from triage.analysis.green_log import can_be_weakened, weaken_shared_lines
from triage.analysis.results import JobResult
from triage.core.failure import InputError
from triage.history.cache import HistoryCache
from triage.store import jobs

# This runs whenever a job is shown, so larger logs, of about 10 MB unpacked, are not compared.
_MAX_COMPRESSED_BYTES = 1 << 20
# The last few jobs are searched, on the job's own branch and then on its base.
_PAGES = 3
# Most green jobs of a pull request are recorded without their log, so the latest may not tell.
_MAX_GREEN_JOBS_LOADED = 30


def compare_with_green_log(history_cache: HistoryCache, job_id: int, result: JobResult) -> None:
    """Weaken the candidates that the green log has too. Only `headline` changes."""
    if not any(len(each.candidates) > 1 and can_be_weakened(each) for each in result.failures):
        return
    green_ids = _earlier_green_jobs(history_cache, job_id)
    logs = (history_cache.log(each, _MAX_COMPRESSED_BYTES) for each in green_ids)
    green = next(filter(None, logs), None)
    if green and (red := history_cache.log(job_id, _MAX_COMPRESSED_BYTES)):
        with suppress(InputError):
            weaken_shared_lines(result, red, green)


def usual_sessions(history_cache: HistoryCache, job_id: int) -> int:
    """Return how often the job ran a test runner when it was last green, or 0 if not known."""
    for green_id in islice(_earlier_green_jobs(history_cache, job_id), _MAX_GREEN_JOBS_LOADED):
        if sessions := jobs.load(history_cache.connection, green_id).result.job.finished_sessions:
            return sessions
    return 0


def _earlier_green_jobs(history_cache: HistoryCache, job_id: int) -> Iterator[int]:
    related, context = history_cache.related_jobs, history_cache.context(job_id)
    base = context.base_branch or history_cache.repo.default_branch
    own, on_base = (
        related.pages_before(context),
        related.pages_on_branch(context.leg, base, context.time),
    )
    earlier = chain.from_iterable(chain(islice(own, _PAGES), islice(on_base, _PAGES)))
    return (each.id for each in earlier if each.state == "green")
