"""Find real failures on watched branches and in scheduled runs. Each branch is judged apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from triage.core.names import JobName
from triage.core.settings import Settings
from triage.history.outcomes import PASSING
from triage.store.occurrences import Occurrence
from triage.views.issues.problem import GreenCommit, Problem, ProblemKind, fingerprint_tags
from triage.views.issues.recent import RecentHistory, group_by

_MAX_JOBS_SEARCHED = 200
# After this many green runs without a test, or without a job of a matrix, it counts as removed.
_GREEN_RUNS_TO_BE_REMOVED = 5


@dataclass(frozen=True, slots=True)
class _LatestFailures:
    """The latest failures in a row of one test in one job."""

    occurrences: list[Occurrence]
    last_green: GreenCommit | None = None
    ended: datetime | None = None

    @property
    def kind(self) -> ProblemKind:
        has_passed = self.last_green or self.ended
        return "never" if self.occurrences[-1].swallowed and not has_passed else "broken"


def broken_problems(history: RecentHistory, settings: Settings) -> Iterator[Problem]:
    """Yield a problem for each cluster and branch. Tests that never passed get a separate one."""
    failures, repo = history.queries.branch_failures(), history.repo
    watched = (each for each in failures if settings.watches(repo, each.branch, each.event))
    for occurrences in group_by(watched, lambda each: (each.cluster, each.branch)).values():
        real = (each for each in occurrences if each.verdict == "real")
        by_test = group_by(real, lambda each: (each.leg, each.test))
        all_streaks = [_latest_failures(history, each) for each in by_test.values()]
        if not all_streaks:
            # All have since been corrected or shown to be flaky, so any issue should close.
            all_streaks = [_LatestFailures(occurrences, ended=occurrences[-1].time)]
        for kind in ("never", "broken"):
            if streaks := [each for each in all_streaks if each.kind == kind]:
                yield _problem(history, streaks, occurrences)


def _problem(
    history: RecentHistory, streaks: list[_LatestFailures], all_occurrences: list[Occurrence]
) -> Problem:
    """Combine streaks of one kind. Those that have ended are shown only once all of them have."""
    kind, branch = streaks[0].kind, all_occurrences[0].branch
    ongoing = [streak for streak in streaks if streak.ended is None]
    shown = sorted(ongoing or streaks, key=lambda streak: streak.occurrences[0].order)
    occurrences = [each for streak in shown for each in streak.occurrences]
    occurrences.sort(key=lambda each: each.order)
    return Problem(
        kind,
        branch,
        occurrences,
        fingerprint_tags(kind, branch, history.queries.fingerprints(occurrences[0].cluster or "")),
        deserves_issue=history.is_confirmed,
        ended=None if ongoing else max(streak.ended for streak in streaks if streak.ended),
        last_green=shown[0].last_green,
        earlier_shas={each.sha for each in all_occurrences if each.order < occurrences[0].order},
    )


def _latest_failures(history: RecentHistory, occurrences: list[Occurrence]) -> _LatestFailures:
    """Walk back through the job's results, to a pass after the last failure or else before it."""
    last = occurrences[-1]
    failed_jobs = {each.job_id for each in occurrences}
    events = {each.event for each in occurrences}
    other_jobs = (
        job
        for job in history.jobs_of_leg(last.leg)
        if job.branch == last.branch and job.pr is None and job.id not in failed_jobs
    )
    green_without_test: list[datetime] = []
    for job in islice(other_jobs, _MAX_JOBS_SEARCHED):
        passed = history.outcome(job, last) in PASSING
        passed_by_name = passed and bool(last.test and job.test_set)
        # A push may run fewer tests than a schedule does, so it may be green without this one.
        is_comparable = job.event in events or job.event != "push"
        is_green = is_comparable and job.state == "green" and not last.swallowed
        if job.order > last.order:
            if is_green and not passed:
                green_without_test.append(job.time)
            is_removed = len(green_without_test) >= _GREEN_RUNS_TO_BE_REMOVED
            if passed_by_name or (passed and is_comparable) or is_removed:
                return _LatestFailures(occurrences, ended=max([job.time, *green_without_test]))
        elif is_green or passed_by_name or (passed and job.order < occurrences[0].order):
            since_pass = [each for each in occurrences if each.order > job.order] or [last]
            last_green = GreenCommit(job.sha, job.time, job.id)
            return _LatestFailures(since_pass, last_green, _removed_from_matrix(history, last))
    return _LatestFailures(occurrences, ended=_removed_from_matrix(history, last))


def _removed_from_matrix(history: RecentHistory, last: Occurrence) -> datetime | None:
    """Return when the job's matrix last passed, if it has done so often enough without this job."""
    own_jobs = history.jobs_of_leg(last.leg)
    if any(job.time > last.time and job.branch == last.branch for job in own_jobs):
        return None
    siblings = history.queries.later_green_matrix_jobs(last, JobName.parse(last.name).base)
    time_of_run = {job.run: job.time for job in siblings}
    return max(time_of_run.values()) if len(time_of_run) >= _GREEN_RUNS_TO_BE_REMOVED else None
