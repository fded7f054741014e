"""Decide whether a failure that came back on a branch is taken for a flaky test or for a break."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import groupby, islice, takewhile

from classifiers.flakes import (
    FLAKE_WINDOW,
    INCIDENT_SIZE,
    NEVER_KNOWN_FLAKY,
    FlipCounts,
    is_intermittent,
    passes_to_rule_out_luck,
)
from classifiers.guards import BROKEN_STREAK
from triage.history.flips import Flips, LegFlips
from triage.store.occurrences import Occurrence, RecentJob
from triage.views.issues.problem import RUNS_TO_WAIT_IN_FLAKY_JOB, Problem
from triage.views.issues.recent import RecentHistory
from triage.views.issues.streaks import Streak, shows_pass

_FLAKES_OF_A_FLAKY_JOB = 3


@dataclass(frozen=True, slots=True)
class FlakyStreak:
    """A streak that is put down to a flaky test, so that one pass does not end it."""

    passes_needed: int
    ended: datetime | None


class ReturningFailures:
    def __init__(self, history: RecentHistory, branch_failures: list[Occurrence]) -> None:
        self._history = history
        self._failed_tests: dict[int, set[str | None]] = defaultdict(set)
        for each in branch_failures:
            self._failed_tests[each.job_id].add(each.test)
        self._leg_flips = cache(self._load_leg_flips)

    def as_flaky(
        self, streak: Streak, failures: list[Occurrence], has_gone_before: bool, since: datetime
    ) -> FlakyStreak | None:
        """Return None if the streak is a break. `failures` are all of its test's in its job.

        `has_gone_before` says that the same error was seen, and had gone, before the streak began.
        """
        last = streak.occurrences[-1]
        if not _may_be_flaky(last):
            return None
        jobs = self._history.jobs_on_branch(last.leg, last.branch, since)
        if not (has_gone_before or _is_interrupted(streak, jobs)):
            return None

        # The window ends at the last failure, so that the passes needed stay the same after it.
        leg_flips = self._leg_flips(last.leg, last.job_id, last.time)
        flips = leg_flips.of(last.test, last.cluster, last.branch)
        counts = flips.counts if flips else _counts_of_jobs(streak, failures, jobs)
        if not self._comes_and_goes(streak, flips, counts, has_gone_before):
            return None
        needed = passes_to_rule_out_luck(counts.episodes + 1, counts.runs)
        ended = streak.removed or self._end_of_passes(failures, jobs, needed)
        return FlakyStreak(needed, ended)

    def _comes_and_goes(
        self, streak: Streak, flips: Flips | None, counts: FlipCounts, has_gone_before: bool
    ) -> bool:
        was_intermittent = bool(flips and flips.is_intermittent)
        if counts.is_streak_too_long:
            # The fix of a break does not fix the flake that was there before it.
            return was_intermittent and streak.ended is not None
        if was_intermittent or not has_gone_before:
            return was_intermittent
        # The earlier episode may lie before the window, and this one has not ended within it.
        episodes = max(1, counts.episodes) + 1
        began = set(self._failed_tests[streak.occurrences[0].job_id])
        if streak.last_green:
            began -= self._failed_tests[streak.last_green.id]
        return is_intermittent(episodes, [len(began) >= INCIDENT_SIZE])

    def _end_of_passes(
        self, failures: list[Occurrence], jobs: list[RecentJob], needed: int
    ) -> datetime | None:
        """Return the time of the latest pass, if the test has passed so many times in a row."""
        history, last = self._history, failures[-1]
        events = {each.event for each in failures}
        later = list(takewhile(lambda job: job.order > last.order, jobs))
        if len(later) < needed:
            return None
        in_a_row = takewhile(lambda job: history.outcome(job, last) != "failed", later)
        passes = list(islice((j for j in in_a_row if shows_pass(history, j, last, events)), needed))
        return passes[0].time if len(passes) == needed else None

    def _load_leg_flips(self, leg: str, job_id: int, time: datetime) -> LegFlips:
        leg_flips = LegFlips(self._history.cache, leg, time)
        leg_flips.load(self._failed_tests[job_id])
        return leg_flips


def mark_likely_flakes(history: RecentHistory, problems: list[Problem]) -> None:
    """Set `may_come_back` on what failed only briefly in a job that has several flaky tests.

    In such a job, the next run's pass is more often luck than a fix.
    """
    flakes: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    for problem in problems:
        if problem.kind == "intermittent":
            for each in problem.occurrences:
                flakes[each.leg, each.branch].add(problem.group)
    for problem in problems:
        last = problem.occurrences[-1]
        if (
            problem.kind == "broken"
            and problem.ended
            and problem.ending == "passed"
            and len({each.run for each in problem.occurrences}) < BROKEN_STREAK
            and len(flakes[last.leg, last.branch]) >= _FLAKES_OF_A_FLAKY_JOB
            and last.time >= history.since
            and last.verdict == "real"
            and _may_be_flaky(last)
        ):
            jobs = history.jobs_on_branch(last.leg, last.branch, history.since)
            later = sum(job.order > last.order for job in jobs)
            problem.may_come_back = later < RUNS_TO_WAIT_IN_FLAKY_JOB


def _may_be_flaky(failure: Occurrence) -> bool:
    return failure.cause not in NEVER_KNOWN_FLAKY and failure.basis != "correction"


def _is_interrupted(streak: Streak, jobs: list[RecentJob]) -> bool:
    """Return whether a run within the streak failed other tests only, which suggests a pass."""
    first, last = streak.occurrences[0], streak.occurrences[-1]
    failed_jobs = {each.job_id for each in streak.occurrences}
    within = (job for job in jobs if first.order < job.order < last.order)
    return any(job.state == "tests-failed" and job.id not in failed_jobs for job in within)


def _counts_of_jobs(
    streak: Streak, failures: list[Occurrence], jobs: list[RecentJob]
) -> FlipCounts:
    """Count whole jobs, for a failure outside any test or on a branch that only a schedule runs."""
    last = failures[-1]
    window = [job for job in jobs if last.time - FLAKE_WINDOW <= job.time <= last.time]
    failed = {job.id for job in window} & {each.job_id for each in failures}
    results = [job.id in failed for job in window if job.id in failed or job.state == "green"]
    lengths = [len(list(group)) for has_failed, group in groupby(results) if has_failed]
    # Jobs come newest first, so the first length is that of the streak itself.
    episodes = sum(length < BROKEN_STREAK for length in lengths[1:])
    in_a_row = len(failed & {each.job_id for each in streak.occurrences})
    return FlipCounts(len(failed), len(results), episodes, in_a_row, passes=0)
