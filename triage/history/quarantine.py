"""Lists the tests that are proven flaky for everyone who works on a repository."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from classifiers.flakes import FLAKE_WINDOW, counts_for_repository, is_enough_to_quarantine
from classifiers.guards import BROKEN_STREAK
from triage.core.names import NameIndex
from triage.history.cache import HistoryCache
from triage.history.timeline import DefaultBranchStreaks
from triage.store import past_failures, test_sets
from triage.store.past_failures import StoredFlake


@dataclass(frozen=True, slots=True)
class ProvenFlake:
    test: str
    commits: int
    """The number of commits on which it failed and then passed."""
    last_seen: datetime
    clusters: tuple[str, ...]
    jobs: tuple[str, ...]


def proven_flaky_tests(history_cache: HistoryCache, until: datetime) -> list[ProvenFlake]:
    """Return, by name, the tests that flaked often enough with one error and are not broken now."""
    connection, repo = history_cache.connection, history_cache.repo
    recent = past_failures.flakes_of_tests(connection, repo, until - FLAKE_WINDOW, until)
    found = []
    tests = _by_test([each for each in recent if counts_for_repository(each.flake)])
    streaks = DefaultBranchStreaks(history_cache, tests, "", until)
    for test, flakes in tests.items():
        by_cluster = defaultdict(list)
        for each in flakes:
            cluster = history_cache.cluster(each.cluster)
            if not (cluster and cluster.fixed_at and each.flake.time < cluster.fixed_at <= until):
                by_cluster[each.cluster].append(each)
        proven = []
        for same_error in by_cluster.values():
            if is_enough_to_quarantine([each.flake for each in same_error]):
                proven += same_error
        if proven and streaks.of(test) < BROKEN_STREAK:
            commits = len({each.flake.sha for each in proven})
            last_seen = max(each.flake.time for each in proven)
            clusters = tuple(sorted({each.cluster for each in proven}))
            jobs = tuple(sorted({each.job_name for each in proven}))
            found.append(ProvenFlake(test, commits, last_seen, clusters, jobs))
    return sorted(found, key=lambda each: each.test)


def longer_names(history_cache: HistoryCache, tests: list[str], until: datetime) -> dict[str, str]:
    """Map each of these tests to a recent test outside the list whose name starts with its name.

    pytest's `--deselect` matches by prefix, so it would skip that other test too.
    """
    since = until - FLAKE_WINDOW
    known = test_sets.names_since(history_cache.connection, history_cache.repo, since)
    others = sorted(known - set(tests))
    longer = {}
    for test in tests:
        # In sorted order, the names that start with a prefix come straight after it.
        for other in islice(others, bisect_right(others, test), None):
            if not other.startswith(test):
                break
            # A name without parameters stands for all of them.
            if not other.startswith(f"{test}["):
                longer[test] = other
                break
    return longer


def _by_test(flakes: list[StoredFlake]) -> dict[str, list[StoredFlake]]:
    """Group flakes by test, however it is spelled, under its pytest node id or its longest name."""
    by_name: dict[str, list[StoredFlake]] = defaultdict(list)
    for each in flakes:
        by_name[each.test].append(each)
    tests: dict[str, list[StoredFlake]] = {}
    known: NameIndex[str] = NameIndex()
    for name in sorted(by_name, key=lambda name: ("::" not in name, -len(name), name)):
        # A short name that could mean several tests is kept apart from all of them.
        if len(same := known.find(name)) == 1:
            tests[same[0]] += by_name[name]
        else:
            tests[name] = by_name[name]
            known.add(name, name)
    return tests
