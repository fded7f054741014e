"""When the default branch was red, from which come its share of green time and its time to repair.

As in `triage status`, it is red while the latest result of any job is a real or unknown failure.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import median

from triage.core.context import Repository
from triage.store import runs, weekly
from triage.store.database import Connection
from triage.store.job_results import JobRow
from triage.views.status import MAX_AGE, RUNS_TO_BE_REMOVED, has_tested, job_outcome
from triage.views.weekly.report import BranchHealth

_HOUR = timedelta(hours=1)


@dataclass(slots=True)
class _RedPeriod:
    start: datetime
    end: datetime
    is_repaired: bool
    """False if it lasts, or if it ended only because the failed job no longer runs."""


@dataclass(slots=True)
class _Run:
    start: datetime
    jobs: dict[str, JobRow]
    """The last attempt of each leg that tested the code."""


class GreenTime:
    """The default branch's red periods between `since` and `until`."""

    def __init__(
        self, connection: Connection, repo: Repository, since: datetime, until: datetime
    ) -> None:
        # A job that failed before `since` may still be red then.
        since, self._until = since.astimezone(UTC) - MAX_AGE, until.astimezone(UTC)
        self._runs = _as_runs(weekly.default_branch_jobs(connection, repo, since, until))
        allowed = runs.jobs_failed_in_successful_attempts(connection, repo, since)
        self._periods = _merged(sorted(self._of_each_leg(allowed), key=lambda each: each.start))

    def between(self, start: datetime, end: datetime) -> BranchHealth:
        """Return the figures of a week. It counts only from the first recorded result on."""
        # Times of one zone would be subtracted without regard to a clock change.
        zone, start, end = end.tzinfo, start.astimezone(UTC), end.astimezone(UTC)
        if not any(start <= run.start < end for run in self._runs):
            return BranchHealth()
        start = max(start, self._runs[0].start)
        periods = [each for each in self._periods if each.start < end and each.end >= start]
        red = sum((min(each.end, end) - max(each.start, start) for each in periods), timedelta())
        repairs = [(p.end - p.start) / _HOUR for p in periods if p.is_repaired and p.end < end]
        return BranchHealth(
            green_share=1 - red / (end - start),
            red_hours=round(red / _HOUR, 4),
            turned_red=sum(each.start >= start for each in periods),
            repairs=len(repairs),
            median_repair_hours=round(median(repairs), 4) if repairs else None,
            longest_repair_hours=round(max(repairs), 4) if repairs else None,
            red_since=next((p.start.astimezone(zone) for p in periods if p.end >= end), None),
        )

    def _of_each_leg(self, failed_in_successful_run: set[int]) -> Iterator[_RedPeriod]:
        red_since: dict[str, datetime] = {}
        last_failure: dict[str, tuple[int, JobRow]] = {}
        may_fail: set[str] = set()
        for number, run in enumerate(self._runs):
            failed = {leg for leg, job in run.jobs.items() if job_outcome(job) == "failed"}
            allowed = {leg for leg in failed if run.jobs[leg].id in failed_in_successful_run}
            may_fail |= allowed
            # Only a run that succeeds shows `continue-on-error`. It is taken to hold in later runs,
            # unless nothing else explains why one of those failed.
            if failed - may_fail:
                allowed = failed & may_fail
            for leg, job in run.jobs.items():
                if leg in failed and leg not in allowed:
                    red_since.setdefault(leg, run.start)
                    last_failure[leg] = number, job
                    may_fail.discard(leg)
                elif leg in red_since:
                    yield _RedPeriod(red_since.pop(leg), run.start, is_repaired=leg not in failed)
        for leg, start in red_since.items():
            yield _RedPeriod(start, self._time_of_removal(*last_failure[leg]), is_repaired=False)

    def _time_of_removal(self, number: int, last: JobRow) -> datetime:
        """Return when the job stopped being part of the branch, or `until` if it still is."""
        later = [
            run.start
            for run in self._runs[number + 1 :]
            if any(
                (job.workflow, job.event, job.state) == (last.workflow, last.event, "green")
                for job in run.jobs.values()
            )
        ]
        if len(later) >= RUNS_TO_BE_REMOVED:
            return later[0]
        too_old = last.time + MAX_AGE
        return too_old if too_old < self._runs[-1].start else self._until


def _as_runs(jobs: list[JobRow]) -> list[_Run]:
    """Group jobs by run, oldest first. Running an old commit again does not make it a new one."""
    starts: dict[tuple[str, str], datetime] = {}
    tested: dict[tuple[str, str], dict[str, JobRow]] = defaultdict(dict)
    for job in jobs:
        starts.setdefault((job.workflow, job.run), job.time)
        if has_tested(job):
            tested[job.workflow, job.run][job.leg] = job
    return [_Run(start, tested[key]) for key, start in starts.items() if key in tested]


def _merged(periods: list[_RedPeriod]) -> list[_RedPeriod]:
    """Join the periods that overlap or touch. They must be in the order of their start."""
    merged: list[_RedPeriod] = []
    for each in periods:
        if not merged or each.start > merged[-1].end:
            merged.append(each)
        elif (each.end, each.is_repaired) > (merged[-1].end, merged[-1].is_repaired):
            merged[-1].end, merged[-1].is_repaired = each.end, each.is_repaired
    return merged
