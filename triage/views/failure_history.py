"""The history of a cluster or of a test, for `triage clusters` and `triage show`."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from triage.analysis.results import Diagnosis
from triage.blame.culprit import Suspects
from triage.core.context import Repository
from triage.environment.matrix import platforms
from triage.history.cache import HistoryCache
from triage.history.lookup import ClusterOrTest
from triage.store import clusters, corrections, failure_search, posted, runs
from triage.store.database import Connection, StoreError
from triage.store.failure_search import FailureCount, FailureQueries, FoundFailure, load_diagnosis
from triage.store.posted import IssueLink
from triage.views.paging import FIRST_PAGE, Page, Paging
from triage.views.results import LegResults, leg_results
from triage.views.suspects import SuspectLookup

# Whether a cluster's tests passed in a job is judged by those that failed most often.
_MAX_TESTS_OF_LEG = 20
_FIRST_LEGS, _LATEST_RUNS = Paging(8), Paging(40)


class PastCorrection(NamedTuple):
    verdict: str
    who: str
    time: datetime
    undone_by: str | None
    undone_at: datetime | None


@dataclass(frozen=True, slots=True)
class AffectedPull:
    """A pull request that had the failure. The field names are JSON keys."""

    number: int
    author: str | None
    jobs: int
    first_seen: datetime
    last_seen: datetime
    state: Literal["open", "merged", "closed"] | None
    """None if it was recorded without asking GitHub."""


@dataclass(slots=True)
class Overview:
    """The stored failures of one cluster or one test. Each Counter counts those failures."""

    repo: str
    name: str
    """The cluster's id, or the test's name."""
    is_cluster: bool
    first_seen: datetime
    last_seen: datetime
    verdicts: Counter[str]
    jobs: Counter[str]
    tests: Counter[str]
    clusters: Counter[str]
    fingerprints: Counter[str]
    platforms: list[str]
    latest: Diagnosis
    latest_place: tuple[int, int]
    """The id of the latest failure's job, and its position there."""
    url: str | None
    """The page of the job that had the latest failure."""
    default_branch: str
    on_default_branch: int
    on_pulls: int
    corrections: list[PastCorrection] = field(default_factory=list)
    fixed_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class FailureHistory:
    """All that is shown of one cluster or one test."""

    overview: Overview
    legs: Page[LegResults]
    """The jobs in which it failed, those with most failures first."""
    occurrences: Page[FoundFailure]
    """Newest first."""
    pulls: Page[AffectedPull]
    """The one that had it last comes first."""
    issues: dict[str, IssueLink]
    """By cluster."""
    suspects: Suspects | None
    """What changed when it last began to fail on a watched branch."""


def list_clusters(
    connection: Connection,
    repo: Repository,
    since: datetime | None,
    verdict: str | None,
    limit: int,
) -> list[Overview]:
    """Return overviews, the most recently seen cluster first."""
    overviews = []
    for cluster in failure_search.latest_clusters(connection, repo, since, verdict, limit):
        named = ClusterOrTest(repo, cluster, is_cluster=True)
        failures = named.failures(connection)
        overviews.append(_overview(connection, named, failures.counts(), failures.latest(1)))
    return overviews


def failure_history(
    connection: Connection,
    named: ClusterOrTest,
    *,
    occurrences: Paging = FIRST_PAGE,
    pulls: Paging = FIRST_PAGE,
    legs: Paging = _FIRST_LEGS,
    runs_of_leg: Paging = _LATEST_RUNS,
) -> FailureHistory:
    """Return the history, with the given page of each of its lists."""
    history, failures = HistoryCache(connection, named.repo), named.failures(connection)
    counts, found = failures.counts(), failures.latest(occurrences.limit, occurrences.offset)
    newest = failures.latest(1) if occurrences.offset else found
    overview = _overview(connection, named, counts, newest)
    return FailureHistory(
        overview,
        _legs(history, named, counts, legs, runs_of_leg),
        occurrences.page(found, overview.verdicts.total()),
        _pulls(history, failures, pulls),
        issues_of(connection, named.repo, overview.clusters),
        _suspects_of_last_break(history, failures, counts),
    )


def latest_error_lines(
    connection: Connection, test: ClusterOrTest, ids: Iterable[str]
) -> dict[str, str]:
    """Return, for each of these clusters, the line of the test's latest failure in it."""
    return {
        cluster: load_diagnosis(connection, found.job_id, found.position).shown.line
        for cluster in ids
        for found in test.failures(connection).in_cluster(test.repo, cluster).latest(1)
    }


def issues_of(connection: Connection, repo: Repository, ids: Iterable[str]) -> dict[str, IssueLink]:
    """Return the issue of each of these clusters that has one. A dry run's issue is none."""
    links = posted.issue_links(connection, repo)
    return {each: links[each] for each in ids if each in links and links[each].number > 0}


def _overview(
    connection: Connection,
    named: ClusterOrTest,
    counts: list[FailureCount],
    newest: list[FoundFailure],
) -> Overview:
    if not (counts and newest):
        raise StoreError(f"no stored failure belongs to {named.name} any more")
    repo, latest = named.repo, newest[0]
    runners = {(each.job, each.runner_labels) for each in counts}
    overview = Overview(
        repo.name,
        named.name,
        named.is_cluster,
        first_seen=counts[0].first_seen,
        last_seen=latest.time,
        verdicts=_count_by(counts, lambda each: each.verdict),
        jobs=_count_by(counts, lambda each: each.job),
        tests=_count_by(counts, lambda each: each.test),
        clusters=_count_by(counts, lambda each: each.cluster),
        fingerprints=_count_by(counts, lambda each: each.fingerprint),
        platforms=platforms((job, tuple(json.loads(labels))) for job, labels in runners),
        latest=load_diagnosis(connection, latest.job_id, latest.position),
        latest_place=(latest.job_id, latest.position),
        url=latest.url,
        default_branch=repo.default_branch,
        on_default_branch=sum(e.failures for e in counts if e.branch == repo.default_branch),
        on_pulls=sum(each.failures for each in counts if each.branch is None),
    )
    if named.is_cluster:
        overview.corrections = [
            PastCorrection(each.verdict, each.who, each.time, each.undone_by, each.undone_at)
            for each in corrections.of_cluster(connection, repo, named.name)
        ]
        if stored := clusters.get(connection, repo, named.name):
            overview.fixed_at = stored.fixed_at
    return overview


def _count_by(
    counts: Iterable[FailureCount], key: Callable[[FailureCount], str | None]
) -> Counter[str]:
    totals: Counter[str] = Counter()
    for each in counts:
        if name := key(each):
            totals[name] += each.failures
    return totals


def _legs(
    history: HistoryCache,
    named: ClusterOrTest,
    counts: list[FailureCount],
    paging: Paging,
    runs_of_leg: Paging,
) -> Page[LegResults]:
    legs, results = _count_by(counts, lambda each: each.leg).most_common(), []
    cluster = named.name if named.is_cluster else None
    for leg, _ in paging.slice(legs):
        own = sorted((each for each in counts if each.leg == leg), key=lambda e: -e.failures)
        tests = list(dict.fromkeys(each.test for each in own))[:_MAX_TESTS_OF_LEG]
        results.append(leg_results(history, leg, own[0].job, tests, cluster, runs_of_leg))
    return paging.page(results, len(legs))


def _pulls(history: HistoryCache, failures: FailureQueries, paging: Paging) -> Page[AffectedPull]:
    found, total = failures.pulls(paging.limit, paging.offset)
    affected = []
    for each in found:
        state: Literal["open", "merged", "closed"] | None = None
        if pull := runs.get_pull(history.connection, history.repo, each.number):
            state = "open" if pull.is_open else "merged" if pull.is_merged else "closed"
        affected.append(AffectedPull(*each, state))
    return paging.page(affected, total)


def _suspects_of_last_break(
    history: HistoryCache, failures: FailureQueries, counts: list[FailureCount]
) -> Suspects | None:
    watched = (each for each in counts if each.branch and history.repo.watches(each.branch))
    real = [each for each in watched if each.verdict == "real"]
    if not real:
        return None
    branch = max(real, key=lambda each: each.last_seen).branch
    for last in failures.latest(1, real_on_branch=branch):
        diagnosis = load_diagnosis(history.connection, last.job_id, last.position)
        return SuspectLookup(history).of_failure(last.job_id, diagnosis)
    return None
