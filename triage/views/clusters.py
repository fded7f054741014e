"""The history of a cluster or of a test, for `triage clusters` and `triage show`."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from classifiers.verdict import WORST_FIRST
from triage.analysis.results import Diagnosis
from triage.blame.culprit import Suspects
from triage.core.context import Repository
from triage.environment.matrix import platforms
from triage.history.cache import HistoryCache
from triage.store import clusters, corrections, failure_search, jobs
from triage.store.database import Connection, StoreError
from triage.store.failure_search import FoundFailure
from triage.views.suspects import SuspectLookup

RecentResult = Literal["passed", "failed", "flaky", "infra", "not-run"]
_MAX_JOBS, _RESULTS_PER_JOB = 8, 40


class PastCorrection(NamedTuple):
    verdict: str
    who: str
    time: datetime
    undone_by: str | None
    undone_at: datetime | None


@dataclass(slots=True)
class Overview:
    """The stored failures of one cluster or one test. Each Counter counts those failures."""

    repo: str
    name: str
    """The cluster's id, or the test's name."""
    first_seen: datetime
    last_seen: datetime
    verdicts: Counter[str]
    jobs: Counter[str]
    tests: Counter[str]
    clusters: Counter[str]
    fingerprints: Counter[str]
    platforms: list[str]
    latest: Diagnosis
    url: str | None
    """The page of the job that had the latest failure."""
    recent_results: dict[str, list[RecentResult]] = field(default_factory=dict)
    """By name, for the jobs in which it failed most often: their last results, oldest first."""
    corrections: list[PastCorrection] = field(default_factory=list)
    fixed_at: datetime | None = None
    suspects: Suspects | None = None
    """What changed when it last began to fail on a watched branch."""


def list_clusters(
    connection: Connection,
    repo: Repository,
    since: datetime | None,
    verdict: str | None,
    limit: int,
) -> list[Overview]:
    """Return overviews without recent results, the most recently seen cluster first."""
    found = failure_search.latest_clusters(connection, repo, since, verdict, limit)
    return [overview_of_cluster(connection, repo, each, with_results=False) for each in found]


def overview_of_cluster(
    connection: Connection, repo: Repository, cluster: str, with_results: bool = True
) -> Overview:
    failures = failure_search.failures_of_cluster(connection, repo, cluster)
    overview = _overview(connection, repo, cluster, failures, with_results)
    overview.corrections = [
        PastCorrection(each.verdict, each.who, each.time, each.undone_by, each.undone_at)
        for each in corrections.of_cluster(connection, repo, cluster)
    ]
    if stored := clusters.get(connection, repo, cluster):
        overview.fixed_at = stored.fixed_at
    return overview


def overview_of_test(connection: Connection, repo: Repository, test: str) -> Overview:
    failures = failure_search.failures_of_test(connection, repo, test)
    return _overview(connection, repo, test, failures, with_results=True)


def _overview(
    connection: Connection,
    repo: Repository,
    name: str,
    failures: list[FoundFailure],
    with_results: bool,
) -> Overview:
    if not failures:
        raise StoreError(f"no stored failure belongs to {name} any more")
    latest = failures[-1]
    overview = Overview(
        repo.name,
        name,
        first_seen=failures[0].time,
        last_seen=latest.time,
        verdicts=Counter(each.verdict for each in failures),
        jobs=Counter(each.job_name for each in failures),
        tests=Counter(each.test for each in failures if each.test),
        clusters=Counter(each.cluster for each in failures if each.cluster),
        fingerprints=Counter(each.fingerprint for each in failures),
        platforms=platforms((each.job_name, tuple(each.runner_labels)) for each in failures),
        latest=jobs.load(connection, latest.job_id).result.failures[latest.position],
        url=latest.url,
    )
    if with_results:
        per_job = Counter((each.leg, each.job_name) for each in failures)
        for (leg, job_name), _ in per_job.most_common(_MAX_JOBS):
            in_job = [each for each in failures if each.leg == leg]
            overview.recent_results[job_name] = _recent_results(connection, repo, in_job)
        overview.suspects = _suspects_of_last_break(connection, repo, failures)
    return overview


def _suspects_of_last_break(
    connection: Connection, repo: Repository, failures: list[FoundFailure]
) -> Suspects | None:
    for each in reversed(failures):
        if each.verdict == "real" and each.is_on_branch and repo.watches(each.branch):
            diagnosis = jobs.load(connection, each.job_id).result.failures[each.position]
            return SuspectLookup(HistoryCache(connection, repo)).of_failure(each.job_id, diagnosis)
    return None


def _recent_results(
    connection: Connection, repo: Repository, failures: list[FoundFailure]
) -> list[RecentResult]:
    """Given failures of one job, return how their tests did in its last runs, oldest first."""
    # Where a run has several of the failures, the worst verdict overwrites the others.
    worst_last = sorted(failures, key=lambda each: -WORST_FIRST.index(each.verdict))
    verdicts = {each.job_id: each.verdict for each in worst_last}
    tests = {each.test for each in failures}
    job_ids = failure_search.latest_job_ids(connection, repo, failures[0].leg, _RESULTS_PER_JOB)
    history_cache = HistoryCache(connection, repo)
    results: list[RecentResult] = []
    for job_id in reversed(job_ids):
        if verdict := verdicts.get(job_id):
            results.append(verdict if verdict in ("flaky", "infra") else "failed")
        else:
            passed = any(map(history_cache.job(job_id).has_passed, tests))
            results.append("passed" if passed else "not-run")
    return results
