"""Walks back through the earlier runs of a leg (one job of a matrix), to date a failure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from classifiers.guards import BROKEN_STREAK
from triage.analysis.results import Diagnosis
from triage.history.cache import HistoryCache
from triage.history.outcomes import PASSING, is_same_test, outcome_in_job
from triage.store import past_failures
from triage.store.jobs import subject_of
from triage.store.past_failures import FailureSummary
from triage.store.related_jobs import JobSummary

# A test that this many runs left out is new or has long been skipped, so the search ends.
_MAX_RUNS_WITHOUT_TEST = 10


def default_branch_streak(
    history_cache: HistoryCache, test: str | None, leg: str, until: datetime
) -> int:
    """Return how many times in a row the test has just failed on the default branch.

    This is the longest streak on any leg, up to `BROKEN_STREAK`. Legs with fewer failures than
    that in all are skipped. `leg` matters only for a failure outside any test.
    """
    repo = history_cache.repo
    failing_legs = past_failures.legs_failing_on_default_branch(
        history_cache.connection, repo, subject_of(test, leg), until, at_least=BROKEN_STREAK
    )
    longest = 0
    for failing_leg in failing_legs:
        streak = 0
        for job_id in history_cache.related_jobs.on_branch(failing_leg, repo.default_branch, until):
            job = history_cache.job(job_id)
            if test and job.stored.state == "failed":
                continue  # It failed before its tests ran, so it does not end the streak.
            if not job.failures_of(test):
                break
            streak += 1
            if streak == BROKEN_STREAK:
                return streak
        longest = max(longest, streak)
    return longest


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
        failures = past_failures.by_job_and_subject(history_cache.connection, page, subjects)
        for job in page:
            still_unfinished = []
            for timeline, subject in unfinished:
                _add_job(history_cache, timeline, job, failures.get((job.id, subject), ()))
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
    """Update the timeline with the next older job, given its failures of tests with a like name."""
    test = timeline.diagnosis.failure.test
    failed = passed_on_retry = False
    for failure in failures:
        if not is_same_test(test, failure.test):
            continue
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
