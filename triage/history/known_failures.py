"""Finds the failures that a new entry of the quarantine file should cover."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from classifiers.flakes import EPISODES_NEEDED, FLAKE_WINDOW
from classifiers.guards import BROKEN_STREAK
from triage.analysis.quarantine import KnownFailure
from triage.core.names import NameIndex, name_parts
from triage.fingerprint.version_1 import current_signature
from triage.history.cache import HistoryCache
from triage.history.flips import Flips, LegFlips
from triage.history.quarantine import proven_flaky_tests
from triage.history.timeline import DefaultBranchStreaks
from triage.store.past_failures import FailedTest, failed_tests

_MAX_FAILURES = 5


class Suggestion(NamedTuple):
    test: str
    reason: str
    failures: tuple[KnownFailure, ...]


class KnownFailures:
    """The failures of a repository's tests in the 30 days before `until`."""

    def __init__(self, history_cache: HistoryCache, until: datetime) -> None:
        self._cache, self._until = history_cache, until
        connection, repo = history_cache.connection, history_cache.repo
        self._failed = failed_tests(connection, repo, until - FLAKE_WINDOW, until)
        self._flips_of_leg = cache(partial(LegFlips, history_cache, until=until))

    def of_test(self, is_wanted: Callable[[str], bool]) -> tuple[KnownFailure, ...]:
        """Return the ways in which a test flaked or, if it never did, its latest failure.

        A pull request's failure may be that pull request's bug, so it is the last choice.
        """
        is_wanted = cache(is_wanted)
        failed = [each for each in self._failed if is_wanted(each.test)]
        flaky = {each.cluster for each in failed if each.proves_flake}
        flaky = {each for each in flaky if not self._is_called_real(each)}
        flaky.update(flips.cluster or "" for flips in self._intermittent(failed))
        latest = [each for each in failed if each.is_watched][:1] or failed[:1]
        clusters = flaky or {each.cluster for each in latest}
        return self._distinct(each for each in failed if each.cluster in clusters)

    def whole_name(self, end: str) -> str | None:
        """Return a failed test whose name, with or without its parameters, ends with `end`."""
        parts = name_parts(end)
        names = (n for each in self._failed for n in (each.test.partition("[")[0], each.test))
        return next((name for name in names if name_parts(name)[-len(parts) :] == parts), None)

    def suggestions(self) -> list[Suggestion]:
        """Return the tests that are proven flaky or intermittent, and are not broken now."""
        found: dict[str, tuple[str, set[str | None]]] = {}
        for flake in proven_flaky_tests(self._cache, self._until):
            reason = f"Failed, then passed on the same code, on {flake.commits} commits"
            found[flake.test] = reason, set(flake.clusters)
        intermittent = list(self._intermittent(self._failed))
        tests = [flips.test for flips in intermittent]
        streaks = DefaultBranchStreaks(self._cache, tests, "", self._until)
        for flips in intermittent:
            if streaks.of(flips.test) < BROKEN_STREAK:
                reason = f"Comes and goes: failed {flips.counts.failed} of {flips.counts.runs} runs"
                found.setdefault(flips.test, (reason, set()))[1].add(flips.cluster)
        suggestions, by_test = [], NameIndex((each.test, each) for each in self._failed)
        for test, (reason, clusters) in sorted(found.items()):
            if known := self._distinct(f for f in by_test.find(test) if f.cluster in clusters):
                suggestions.append(Suggestion(test, reason, known))
        return suggestions

    def _intermittent(self, failed: list[FailedTest]) -> Iterator[Flips]:
        counts = Counter((each.leg, each.test, each.cluster) for each in failed if each.is_watched)
        for (leg, test, cluster), count in counts.items():
            if count >= EPISODES_NEEDED and not self._is_called_real(cluster):
                flips = self._flips_of_leg(leg).of(test, cluster)
                if flips and flips.is_intermittent:
                    yield flips

    def _is_called_real(self, cluster: str) -> bool:
        return any(row.verdict == "real" for row in self._cache.corrections(cluster)[:1])

    def _distinct(self, failed: Iterable[FailedTest]) -> tuple[KnownFailure, ...]:
        """Return the latest few of these failures that do not match each other."""
        known: list[KnownFailure] = []
        seen = set()
        for each in failed:
            if each.signature_id not in seen and len(known) < _MAX_FAILURES:
                seen.add(each.signature_id)
                diagnosis = self._cache.job(each.job_id).stored.result.failures[each.position]
                signature = current_signature(diagnosis)
                if not any(other.matches(signature) for other in known):
                    known.append(KnownFailure.of(signature))
        return tuple(known)
