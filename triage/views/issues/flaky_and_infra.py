"""Find flaky tests, recurring infra faults and failing runners."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter

from classifiers.evidence import Flake
from classifiers.flakes import counts_for_repository, is_enough_for_issue, passes_to_rule_out_luck
from classifiers.verdict import NOT_THE_MACHINE
from triage.core.context import Repository, is_named_runner
from triage.core.settings import IssueSettings
from triage.history.outcomes import PASSING
from triage.store.occurrences import RecentJob, merged_pr_numbers
from triage.views.issues.problem import Occurrence, Problem, fingerprint_tags, tag
from triage.views.issues.recent import RecentHistory, group_by

# A failure rate is measured over this long, up to the last occurrence and not up to now, so that
# it does not change merely because time passes.
_RATE_WINDOW = timedelta(days=30)
_INFRA_RECURS_WITHIN = timedelta(days=7)


def flaky_problems(history: RecentHistory, settings: IssueSettings) -> Iterator[Problem]:
    """Yield a problem for each cluster of flaky failures."""
    merged = merged_pr_numbers(history.connection, history.repo)

    def as_flake(each: Occurrence) -> Flake:
        # Only a push is taken for work in progress: a scheduled or manual run counts on any branch.
        is_watched = each.event != "push" or history.repo.watches(each.branch)
        is_merged = each.pr in merged
        return Flake(
            each.sha, each.time, is_watched, each.pr, each.author, is_merged, each.from_fork
        )

    def deserves_issue(occurrences: list[Occurrence]) -> bool:
        proven = (as_flake(each) for each in _required(history, occurrences) if each.proves_flake)
        return is_enough_for_issue(proven, settings.flaky_commits)

    flaky = history.queries.flaky_failures()
    counted = (each for each in flaky if counts_for_repository(as_flake(each)))
    by_cluster = group_by(counted, lambda each: each.cluster or "")
    for cluster, occurrences in _within_rate_window(history, by_cluster):
        tags = fingerprint_tags("flaky", "", history.queries.fingerprints(cluster))
        yield _with_end(history, Problem("flaky", "", occurrences, tags, deserves_issue))


def infra_problems(history: RecentHistory, settings: IssueSettings) -> Iterator[Problem]:
    """Yield a problem for each failing runner, then one for each infra rule in the other jobs."""

    def deserves_issue(occurrences: list[Occurrence]) -> bool:
        occurrences = _required(history, occurrences)
        recent = [o for o in occurrences if occurrences[-1].time - o.time <= _INFRA_RECURS_WITHIN]
        is_frequent = len({each.run for each in recent}) >= settings.infra_runs
        return is_frequent and not _is_confined_to_one_change(history.repo, recent)

    faults = [each for each in history.queries.infra_failures() if not _is_expected(each)]
    runners = list(_runner_problems(history, faults, settings.runner_streak))
    yield from runners
    explained_jobs = {each.job_id for problem in runners for each in problem.occurrences}
    others = (each for each in faults if each.job_id not in explained_jobs)
    # An infra fault interrupts whatever code is running, so its stack traces and clusters vary.
    by_rule = group_by(others, lambda each: str(each.decision["rule"] or each.cluster))
    for rule, occurrences in _within_rate_window(history, by_rule):
        tags = {tag("infra", rule)}
        yield _with_end(history, Problem("infra", rule, occurrences, tags, deserves_issue))


def _runner_problems(
    history: RecentHistory, faults: list[Occurrence], streak_length: int
) -> Iterator[Problem]:
    """Yield each runner's latest streak of `streak_length` or more jobs with an infra fault."""

    def deserves_issue(occurrences: list[Occurrence]) -> bool:
        occurrences = _required(history, occurrences)
        is_long = len({each.job_id for each in occurrences}) >= streak_length
        return is_long and not _is_confined_to_one_change(history.repo, occurrences)

    on_named = (each for each in faults if is_named_runner(each.runner, each.runner_labels))
    machine_faults = (each for each in on_named if each.cause not in NOT_THE_MACHINE)
    for runner, occurrences in group_by(machine_faults, lambda each: each.runner or "").items():
        faults_by_job = group_by(occurrences, lambda each: each.job_id)
        if len(faults_by_job) < streak_length:
            continue
        # Newest first. A job that was stopped early for another reason does not break a streak.
        jobs = history.queries.jobs_on_runner(runner)
        jobs = [job for job in jobs if job.id in faults_by_job or job.state != "void"]
        later_green: list[RecentJob] = []
        flagged = [(job.id in faults_by_job, job) for job in jobs]
        for has_fault, group in groupby(flagged, itemgetter(0)):
            in_a_row = [job for _, job in group]
            streak = [each for job in reversed(in_a_row) for each in faults_by_job.get(job.id, ())]
            if has_fault and deserves_issue(streak):
                ended = later_green[0].time if len(later_green) >= streak_length else None
                tags = {tag("runner", runner)}
                yield Problem("runner", runner, streak, tags, deserves_issue, ended, streak_length)
                break
            later_green += [job for job in in_a_row if job.state == "green"]


def _required(history: RecentHistory, occurrences: list[Occurrence]) -> list[Occurrence]:
    """Return the failures in jobs that are not allowed to fail."""
    return [each for each in occurrences if not history.is_allowed_to_fail(each)]


def _is_expected(fault: Occurrence) -> bool:
    """Return whether Dependabot lacked credentials. GitHub gives its runs no secrets."""
    is_dependabot = fault.author == "dependabot[bot]" or fault.branch.startswith("dependabot/")
    return is_dependabot and fault.cause in ("hf-auth", "credentials")


def _is_confined_to_one_change(repo: Repository, occurrences: list[Occurrence]) -> bool:
    """Return whether all are in one pull request, feature branch or job, which may be the cause."""

    def change(each: Occurrence) -> int | str:
        is_feature_branch = each.event == "push" and not repo.watches(each.branch)
        return each.pr or (each.branch if is_feature_branch else each.job_id)

    return len(set(map(change, occurrences))) == 1


def _within_rate_window(
    history: RecentHistory, groups: dict[str, list[Occurrence]]
) -> Iterator[tuple[str, list[Occurrence]]]:
    """Cut each group to its rate window. Drop it if the window starts before the history read."""
    for key, occurrences in groups.items():
        since = occurrences[-1].time - _RATE_WINDOW
        if since >= history.since:
            yield key, [each for each in occurrences if each.time >= since]


def _with_end(history: RecentHistory, problem: Problem) -> Problem:
    """Set how many passes in a row end the problem, and when it ended if it has had that many."""
    last = problem.occurrences[-1]
    failed_jobs = {each.job_id for each in problem.occurrences}
    tries = len(failed_jobs)
    later_passes = []
    by_leg = group_by(problem.occurrences, lambda each: each.leg)
    for leg, occurrences in by_leg.items():
        # Jobs come newest first, so the passes in a row are those before the first failure.
        has_failed = False
        for job in history.jobs_of_leg(leg):
            if job.time < last.time - _RATE_WINDOW:
                break
            if job.order <= last.order:
                if job.state == "green" and job.id not in failed_jobs:
                    tries += 1
            elif not has_failed:
                outcome = history.outcome(job, occurrences[-1])
                has_failed = outcome == "failed"
                if outcome in PASSING:
                    later_passes.append(job.time)
    # Two tries are added, so that failing 2 times out of 2 is not read as always failing.
    problem.passes_needed = passes_to_rule_out_luck(len(failed_jobs), tries + 2)
    problem.ended = max(later_passes) if len(later_passes) >= problem.passes_needed else None
    if not problem.ended and (removed := _all_removed(history, by_leg)):
        problem.ended, problem.ending = removed, "removed"
    return problem


def _all_removed(history: RecentHistory, by_leg: dict[str, list[Occurrence]]) -> datetime | None:
    """Return when the last of these jobs was seen to be gone, or None if one still exists."""
    times = []
    for leg, occurrences in by_leg.items():
        if not (time := history.removed_jobs.time_of(occurrences[-1], history.jobs_of_leg(leg))):
            return None
        times.append(time)
    return max(times)
