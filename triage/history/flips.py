"""Finds the failures that come and go in one job on the watched branches.

A *leg* is one job of a workflow with one set of matrix values. An *episode* is a test's failures
in a row on one branch. `classifiers/flakes.py` decides what the counts mean.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property, partial
from itertools import groupby
from typing import NamedTuple

from classifiers.flakes import FLAKE_WINDOW, INCIDENT_SIZE, FlipCounts, is_intermittent
from classifiers.guards import BROKEN_STREAK
from triage.analysis.results import Diagnosis
from triage.core.names import NameIndex
from triage.fingerprint.match import match
from triage.fingerprint.signature import VERSION
from triage.fingerprint.version_1 import current_signature
from triage.history.cache import HistoryCache
from triage.history.outcomes import PASSING, outcome_in_job, suggests_a_pass
from triage.store import watched_runs
from triage.store.jobs import subject_of
from triage.store.old_signatures import times_of_same_failure
from triage.store.watched_runs import WatchedFailure, WatchedRun


@dataclass(frozen=True, slots=True)
class Flips:
    """The recent history of one failure: one test with the errors of one cluster."""

    test: str
    cluster: str | None
    counts: FlipCounts
    is_intermittent: bool
    """It came and went often enough. It may be broken now: see `counts.is_streak_too_long`."""
    failed_runs: tuple[WatchedRun, ...]
    """Oldest first."""
    breaks: frozenset[int]
    """The ids of the jobs in its streaks, past or present, that are too long for its rate."""


class _Episode(NamedTuple):
    runs: list[WatchedRun]
    pass_before: WatchedRun | None
    pass_after: WatchedRun


class LegFlips:
    """One leg's runs in the window that ends at `until`. Keep it to ask again cheaply."""

    def __init__(
        self,
        history_cache: HistoryCache,
        leg: str,
        until: datetime,
        window: timedelta = FLAKE_WINDOW,
    ) -> None:
        self._cache, self._leg = history_cache, leg
        self._since, self._until = until - window, until
        self._loaded_tests: set[str | None] = {None}
        self._loaded_subjects: set[str] = set()
        self._failures: NameIndex[WatchedFailure] = NameIndex()
        self._signature_ids: set[int] = set()
        """Those of `_failures` that are not loaded yet. Only `matching` needs them."""
        self._failed_tests = cache(self._load_failed_tests)
        self._are_incident = cache(self._fail_together)

    def load(self, tests: Iterable[str | None]) -> None:
        """Read the failures of these tests in one query, instead of one for each call of `of`."""
        new_tests = set(tests) - self._loaded_tests
        self._loaded_tests |= new_tests
        subjects = {subject_of(test, self._leg) for test in new_tests} - self._loaded_subjects
        if not subjects:
            return
        self._loaded_subjects |= subjects
        rows = watched_runs.failures_of_leg(
            self._cache.connection, self._cache.repo, self._leg, subjects, self._since, self._until
        )
        subject_of_test = cache(subject_of)
        failures = [each for each in rows if subject_of_test(each.test, self._leg) in subjects]
        for failure in failures:
            self._failures.add(failure.test, failure)
        self._signature_ids.update(each.signature_id for each in failures)
        self._cache.clusters.load({each.cluster for each in failures if each.cluster})

    def of(self, test: str | None, cluster: str | None, branch: str | None = None) -> Flips | None:
        """Return the history of a test's failure, or None if these runs do not have it.

        The streak and the passes in a row are those on `branch`, or else on the default branch.
        """
        return self._flips(test, cluster, branch, lambda each: each.cluster == cluster)

    def matching(self, diagnosis: Diagnosis, branch: str | None = None) -> Flips | None:
        """Return the same as `of`, but count only the errors that match this one.

        A verdict cannot go by clusters, which depend on the order in which jobs were recorded.
        """
        own, stored = current_signature(diagnosis), self._cache.signature
        if not self._failures_of(diagnosis.failure.test):
            return None
        self._cache.load_signatures(self._signature_ids)
        self._signature_ids.clear()
        matches = cache(lambda other: match(own, stored(other)))
        same_in_jobs = cache(partial(times_of_same_failure, self._cache.connection, diagnosis))

        def is_same_error(failure: WatchedFailure) -> bool:
            other = stored(failure.signature_id)
            if other.version == VERSION:
                return bool(matches(failure.signature_id))
            # An old signature may stand for several assertions, so each failure is compared.
            return failure.job_id in same_in_jobs(failure.signature_id, other)

        return self._flips(diagnosis.failure.test, diagnosis.cluster, branch, is_same_error)

    def _flips(
        self,
        test: str | None,
        cluster: str | None,
        branch: str | None,
        is_same_error: Callable[[WatchedFailure], bool],
    ) -> Flips | None:
        if test is None:
            return None
        failures = self._failures_of(test)
        own = {each.job_id for each in failures if _counts(each) and is_same_error(each)}
        # Most failures of a pull request are its own, and then the runs need not be read.
        if not own:
            return None
        since = self._time_of_fix(cluster)
        failed_runs = tuple(run for run in self._runs if run.id in own and run.time >= since)
        if not failed_runs:
            return None

        episodes: list[_Episode] = []
        failing: list[list[WatchedRun]] = []
        runs = streak = passes = 0
        for name, results in self._results_by_branch(test, failures, since).items():
            runs += len(results)
            streaks = [
                (failed, [run for run, _ in group])
                for failed, group in groupby(results, key=lambda result: result[1])
            ]
            episodes += _short_episodes(streaks, own)
            failing += (in_a_row for failed, in_a_row in streaks if failed)
            if name == (branch or self._cache.repo.default_branch):
                is_failing, latest = streaks[-1]
                streak, passes = (len(latest), 0) if is_failing else (0, len(latest))
        counts = FlipCounts(len(failed_runs), runs, len(episodes), streak, passes)
        comes_and_goes = is_intermittent(len(episodes), map(self._is_incident, episodes))
        breaks = {run.id for each in failing if counts.is_too_long(len(each)) for run in each}
        return Flips(test, cluster, counts, comes_and_goes, failed_runs, frozenset(breaks & own))

    @cached_property
    def _runs(self) -> list[WatchedRun]:
        connection, repo = self._cache.connection, self._cache.repo
        return watched_runs.runs_of_leg(connection, repo, self._leg, self._since, self._until)

    def _failures_of(self, test: str | None) -> list[WatchedFailure]:
        if test not in self._loaded_tests:
            self.load([test])
        return self._failures.find(test)

    def _time_of_fix(self, cluster: str | None) -> datetime:
        """Return when a maintainer marked the cluster as fixed, or else the window's start."""
        row = self._cache.cluster(cluster) if cluster else None
        fixed_at: datetime | None = row.fixed_at if row else None
        return fixed_at if fixed_at and fixed_at <= self._until else self._since

    def _results_by_branch(
        self, test: str, failures: list[WatchedFailure], since: datetime
    ) -> dict[str, list[tuple[WatchedRun, bool]]]:
        """Return the runs that show what the test did, each with whether it failed."""
        failed = {each.job_id for each in failures if _counts(each)}
        not_passed = {each.job_id for each in failures if not each.passed_on_retry}
        sessions = max(run.finished_sessions for run in self._runs if run.id in failed)
        results = defaultdict(list)
        for run in self._runs:
            if run.time < since:
                continue
            if run.id in failed:
                results[run.branch].append((run, True))
            elif run.id not in not_passed and self._has_passed(test, run, sessions):
                results[run.branch].append((run, False))
        return results

    def _has_passed(self, test: str, run: WatchedRun, sessions_with_test: int) -> bool:
        """Return whether the test probably passed in a run that has no failure of it."""
        if not run.test_set and suggests_a_pass(run.finished_sessions, sessions_with_test):
            return True
        in_test_set = test in self._cache.test_set(run.test_set) if run.test_set else None
        return outcome_in_job(job_is_green=run.state == "green", in_test_set=in_test_set) in PASSING

    def _is_incident(self, episode: _Episode) -> bool:
        return self._are_incident(episode.runs[0], episode.pass_before, episode.pass_after)

    def _fail_together(self, first_failure: WatchedRun, *passes: WatchedRun | None) -> bool:
        together = set(self._failed_tests(first_failure))
        for run in filter(None, passes):
            together.difference_update(self._failed_tests(run))
        return len(together) >= INCIDENT_SIZE

    def _load_failed_tests(self, run: WatchedRun) -> set[str]:
        failures = watched_runs.failures_in(self._cache.connection, run)
        return {each.test for each in failures if _counts(each)}


def _counts(failure: WatchedFailure) -> bool:
    return failure.is_of_test and not failure.passed_on_retry


def _short_episodes(
    streaks: list[tuple[bool, list[WatchedRun]]], job_ids: set[int]
) -> Iterator[_Episode]:
    """Yield the episodes that include one of these jobs, and that a pass soon ended."""
    for position, (failed, runs) in enumerate(streaks[:-1]):
        if failed and len(runs) < BROKEN_STREAK and any(run.id in job_ids for run in runs):
            pass_before = streaks[position - 1][1][-1] if position else None
            yield _Episode(runs, pass_before, streaks[position + 1][1][0])
