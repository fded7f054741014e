"""Find where a test's latest failures in a row began on a branch, and whether they have ended."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile

from triage.history.outcomes import PASSING
from triage.store.occurrences import Occurrence, RecentJob
from triage.views.issues.recent import RecentHistory
from triage.views.issues.removed_jobs import GREEN_RUNS_TO_BE_REMOVED

_MAX_JOBS_SEARCHED = 200


@dataclass(frozen=True, slots=True)
class Streak:
    """The latest failures in a row of one test in one job, with the errors of one cluster."""

    occurrences: list[Occurrence]
    last_green: RecentJob | None = None
    passed: datetime | None = None
    """The time of the latest pass after these failures."""
    removed: datetime | None = None
    """The time of the latest run that shows that the test or its job no longer exists."""

    @property
    def ended(self) -> datetime | None:
        return self.passed or self.removed

    @property
    def has_never_passed(self) -> bool:
        """Whether it fails in a job that stays green, and has not been seen to pass."""
        return self.occurrences[-1].swallowed and not (self.last_green or self.ended)


def latest_streak(history: RecentHistory, failures: list[Occurrence], since: datetime) -> Streak:
    """Return the last streak among one test's failures in one job, given the jobs from `since`."""
    last = failures[-1]
    jobs = history.jobs_on_branch(last.leg, last.branch, since)
    last_green = last_green_before(history, failures, jobs)
    since_pass = [each for each in failures if not last_green or each.order > last_green.order]
    streak = since_pass or [last]

    events = {each.event for each in failures}
    passed, removed = None, None
    green_without_test: list[datetime] = []
    for job in islice(takewhile(lambda job: job.order > last.order, jobs), _MAX_JOBS_SEARCHED):
        if shows_pass(history, job, last, events):
            passed = max([job.time, *green_without_test])
            break
        if _is_green(job, last, events):
            green_without_test.append(job.time)
        if len(green_without_test) == GREEN_RUNS_TO_BE_REMOVED:
            removed = green_without_test[0]
            break
    if not (passed or removed):
        removed = history.removed_jobs.time_of(last, jobs)
    return Streak(streak, last_green, passed, removed)


def last_green_before(
    history: RecentHistory, failures: list[Occurrence], jobs: list[RecentJob]
) -> RecentJob | None:
    """Return the latest of `jobs` that passed before the last of these failures of one test."""
    last, failed_jobs = failures[-1], {each.job_id for each in failures}
    events = {each.event for each in failures}
    earlier = (job for job in jobs if job.order <= last.order and job.id not in failed_jobs)
    for job in islice(earlier, _MAX_JOBS_SEARCHED):
        if _is_green(job, last, events) or shows_pass(history, job, last, events):
            return job
        # Before the first failure, any kind of run is better than no commit range at all.
        if job.order < failures[0].order and history.outcome(job, last) in PASSING:
            return job
    return None


def shows_pass(
    history: RecentHistory, job: RecentJob, failure: Occurrence, events: set[str | None]
) -> bool:
    """Return whether the job shows a pass of what failed in runs started by these events."""
    lists_tests = bool(failure.test and job.test_set)
    can_show = lists_tests or _is_comparable(job, events)
    return can_show and history.outcome(job, failure) in PASSING


def _is_green(job: RecentJob, failure: Occurrence, events: set[str | None]) -> bool:
    return job.state == "green" and _is_comparable(job, events) and not failure.swallowed


def _is_comparable(job: RecentJob, events: set[str | None]) -> bool:
    # A push may run fewer tests than a schedule does, so it may be green without this one.
    return job.event in events or job.event != "push"
