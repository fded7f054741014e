"""Walks back through the earlier runs of a leg (one job of a matrix), to date a failure."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from classifiers.guards import BROKEN_STREAK
from triage.analysis.results import Diagnosis
from triage.core.names import NameIndex
from triage.history.cache import HistoryCache
from triage.history.outcomes import PASSING, outcome_in_job
from triage.store import past_failures
from triage.store.jobs import count_subjects, subject_of
from triage.store.past_failures import FailureSummary
from triage.store.related_jobs import JobSummary

# A test that this many runs left out is new or has long been skipped, so the search ends.
_MAX_RUNS_WITHOUT_TEST = 10


class DefaultBranchStreaks:
    """Tells how many times in a row each of these tests has just failed on the default branch.

    `leg` matters only for a failure outside any test.
    """

    def __init__(
        self, history_cache: HistoryCache, tests: Iterable[str | None], leg: str, until: datetime
    ) -> None:
        self._cache, self._leg, self._until = history_cache, leg, until
        self._failing_legs = history_cache.failing_legs(count_subjects(tests, leg), until)
        self._legs_to_check = cache(self._find_legs_to_check)
        self._latest_jobs = cache(self._load_latest_jobs)

    def of(self, test: str | None) -> int:
        """Return the test's longest streak on any leg, up to `BROKEN_STREAK`.

        Legs with fewer failures than that in all are skipped.
        """
        longest = 0
        for leg in self._legs_to_check(subject_of(test, self._leg)):
            streak = 0
            for job in map(self._cache.job, self._latest_jobs(leg)):
                if test and job.stored.state == "failed":
                    continue  # It failed before its tests ran, so it does not end the streak.
                if not job.failures_of(test):
                    break
                streak += 1
                if streak == BROKEN_STREAK:
                    return streak
            longest = max(longest, streak)
        return longest

    def _find_legs_to_check(self, subject: str) -> list[str]:
        counts = Counter(self._failing_legs(subject))
        return [leg for leg, count in counts.items() if count >= BROKEN_STREAK]

    def _load_latest_jobs(self, leg: str) -> list[int]:
        return self._cache.related_jobs.on_branch(leg, self._cache.repo.default_branch, self._until)


@dataclass(slots=True)
class FailureTimeline:
    """What the earlier runs of a job show about one failure."""

    diagnosis: Diagnosis
    last_pass: JobSummary | None = None
    """The last job in which its test passed or, if it has no test, the last green one."""
    first_failure: JobSummary | None = None
    """The first job since `last_pass` that has this failure."""
    last_without_failure: JobSummary | None = None
    """The last job between those two in which only other tests failed, with no passes listed."""
    runs_without_test: int = 0


def trace_back(
    history_cache: HistoryCache,
    leg: str,
    diagnoses: Sequence[Diagnosis],
    pages: Iterable[list[JobSummary]],
) -> list[FailureTimeline]:
    """Return a timeline for each failure, reading pages of jobs, newest first, as far as needed.

    It works on summaries, because loading whole jobs would take seconds for a long streak.
    """
    timelines = [FailureTimeline(each) for each in diagnoses]
    if not timelines:
        return []
    unfinished = [(each, subject_of(each.diagnosis.failure.test, leg)) for each in timelines]
    for page in pages:
        subjects = {subject for _, subject in unfinished}
        failures = past_failures.by_job(history_cache.connection, page, subjects)
        for job in page:
            by_test = NameIndex((each.test, each) for each in failures.get(job.id, ()))
            still_unfinished = []
            for timeline, subject in unfinished:
                test = timeline.diagnosis.failure.test
                _add_job(history_cache, timeline, job, by_test.find(test))
                if not timeline.last_pass and timeline.runs_without_test < _MAX_RUNS_WITHOUT_TEST:
                    still_unfinished.append((timeline, subject))
            unfinished = still_unfinished
        if not unfinished:
            break
    return timelines


def _add_job(
    history_cache: HistoryCache,
    timeline: FailureTimeline,
    job: JobSummary,
    failures: Iterable[FailureSummary],
) -> None:
    """Update the timeline with the next older job, given its failures of the same test."""
    test = timeline.diagnosis.failure.test
    failed = passed_on_retry = False
    for failure in failures:
        if failure.passed_on_retry:
            passed_on_retry = test is not None
        else:
            failed = True
            if failure.cluster == timeline.diagnosis.cluster:
                timeline.first_failure, timeline.last_without_failure = job, None
    if failed:
        return
    in_test_set = test in history_cache.test_set(job.test_set) if test and job.test_set else None
    outcome = outcome_in_job(
        job_is_green=job.state == "green", in_test_set=in_test_set, passed_on_retry=passed_on_retry
    )
    if outcome in PASSING:
        timeline.last_pass = job
    elif test and job.test_set and job.state != "failed":
        timeline.runs_without_test += 1
    elif test and job.state == "tests-failed":
        timeline.last_without_failure = timeline.last_without_failure or job
