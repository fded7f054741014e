"""Find real failures on watched branches and in scheduled runs. Each branch is judged apart."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from classifiers.flakes import FLAKE_WINDOW
from triage.core.settings import Settings
from triage.store import posted
from triage.store.occurrences import Occurrence, RecentJob
from triage.views.issues.came_back import FlakyStreak, ReturningFailures, mark_likely_flakes
from triage.views.issues.problem import (
    FailureHistory,
    GreenCommit,
    Problem,
    ProblemKind,
    fingerprint_tags,
    tag,
)
from triage.views.issues.recent import RecentHistory, group_by
from triage.views.issues.streaks import Streak, last_green_before, latest_streak


@dataclass(frozen=True, slots=True)
class _BranchFailures:
    """One cluster's failures on one branch."""

    occurrences: list[Occurrence]
    fingerprints: list[str]
    since: datetime
    """All of its failures from this time on have been read."""
    real: list[Occurrence]
    """The real ones among them, in jobs that are not allowed to fail."""

    def tags(self, kind: str) -> set[str]:
        return fingerprint_tags(kind, self.occurrences[0].branch, self.fingerprints)


def broken_problems(history: RecentHistory, settings: Settings) -> list[Problem]:
    """Return a problem for each cluster and branch. Tests that never passed get a separate one."""
    every = list(_branch_failures(history, settings))
    returning = ReturningFailures(history, [o for each in every for o in each.occurrences])
    problems = [each for failures in every for each in _problems(history, returning, failures)]
    mark_likely_flakes(history, problems)
    return problems


def _branch_failures(history: RecentHistory, settings: Settings) -> Iterator[_BranchFailures]:
    """Yield the clusters that failed lately or have an open issue.

    One that has an issue, open or closed, comes with its older failures too.
    """
    connection, repo, queries = history.connection, history.repo, history.queries

    def watched(failures: list[Occurrence]) -> Iterator[Occurrence]:
        return (each for each in failures if settings.watches(repo, each.branch, each.event))

    def real(failures: list[Occurrence]) -> list[Occurrence]:
        return [o for o in failures if o.verdict == "real" and not history.is_allowed_to_fail(o)]

    issues = posted.all_issues(connection, repo)
    open_issues = [issue for issue in issues if issue.state == "open"]
    filed_tags = {each for issue in issues for each in issue.tags}
    open_tags = {each for issue in open_issues for each in issue.tags}
    recent = group_by(watched(queries.branch_failures()), lambda each: each.cluster or "")
    still_open = {row.id for i in open_issues for row in posted.clusters_of(connection, repo, i)}
    filed_fingerprints = {each for issue in issues for each in issue.fingerprints}
    for cluster in [*recent, *sorted(still_open.difference(recent))]:
        fingerprints, older = queries.fingerprints(cluster), []
        if not filed_fingerprints.isdisjoint(fingerprints):
            older = list(watched(queries.older_branch_failures(cluster)))
        by_branch = group_by([*older, *recent.get(cluster, ())], lambda each: each.branch)
        for branch, occurrences in by_branch.items():
            tags = fingerprint_tags("broken", branch, fingerprints)
            lately = [each for each in occurrences if each.time >= history.since]
            if tags & open_tags or (lately and tags & filed_tags):
                since = min(history.since, occurrences[0].time - FLAKE_WINDOW)
                yield _BranchFailures(occurrences, fingerprints, since, real(occurrences))
            elif lately:
                yield _BranchFailures(lately, fingerprints, history.since, real(lately))


def _problems(
    history: RecentHistory, returning: ReturningFailures, failures: _BranchFailures
) -> Iterator[Problem]:
    real, last = failures.real, failures.occurrences[-1]
    if not real:
        # All have since been corrected, or shown to be flaky or allowed, so any issue should close.
        streak = Streak(failures.occurrences, passed=last.time)
        problem = _problem(history, "broken", [streak], failures)
        yield replace(problem, ending="allowed") if last.verdict == "real" else problem
        return
    by_test = group_by(real, lambda each: (each.leg, each.test)).values()
    # A test that has not failed for long is only history, even if no pass of it was seen.
    cutoff = min(history.since, real[-1].time - FLAKE_WINDOW)
    current = [own for own in by_test if own[-1].time >= cutoff]
    streaks = [latest_streak(history, own, failures.since) for own in current]
    gone = [own[-1] for own in by_test if own[-1].time < cutoff]
    gone += [streak.occurrences[-1] for streak in streaks if streak.ended]
    first_gone = min(gone, key=lambda each: each.order, default=None)

    never, broken, flaky = [], [], []
    for own, streak in zip(current, streaks, strict=True):
        has_gone_before = _is_before(own[0], streak) or _is_before(first_gone, streak)
        if streak.has_never_passed:
            never.append(streak)
        elif as_flaky := returning.as_flaky(streak, own, has_gone_before, failures.since):
            flaky.append(as_flaky)
        else:
            broken.append(streak)
    if never:
        yield _problem(history, "never", never, failures)
    if flaky and all(streak.ended for streak in broken):
        yield _intermittent_problem(history, flaky, failures)
    elif broken:
        yield _problem(history, "broken", broken, failures)


def _is_before(failure: Occurrence | None, streak: Streak) -> bool:
    """Return whether the failure was in an earlier run than the last pass before the streak."""
    green = streak.last_green
    return bool(failure and green and failure.order < green.order and failure.run != green.run)


def _problem(
    history: RecentHistory, kind: ProblemKind, streaks: list[Streak], failures: _BranchFailures
) -> Problem:
    """Combine streaks of one kind. Those that have ended are shown only once all of them have."""
    shown = ongoing = [streak for streak in streaks if streak.ended is None]
    if not ongoing:
        latest = max(streaks, key=lambda streak: streak.occurrences[-1].order)
        shown = [streak for streak in streaks if not _is_before(streak.occurrences[-1], latest)]
    earliest = min(shown, key=lambda streak: streak.occurrences[0].order)
    occurrences = [each for streak in shown for each in streak.occurrences]
    occurrences.sort(key=lambda each: each.order)
    has_history = _is_before(next(iter(failures.real), None), earliest)
    return Problem(
        kind,
        occurrences[0].branch,
        occurrences,
        failures.tags(kind),
        deserves_issue=history.is_confirmed,
        ended=None if ongoing else max(streak.ended for streak in streaks if streak.ended),
        ending="passed" if any(streak.passed for streak in shown) else "removed",
        last_green=_commit(earliest.last_green),
        earlier_shas={o.sha for o in failures.occurrences if o.order < occurrences[0].order},
        history=_failure_history(history, failures) if has_history else None,
    )


def _intermittent_problem(
    history: RecentHistory, streaks: list[FlakyStreak], failures: _BranchFailures
) -> Problem:
    """Return a problem with the tags of the break, so that it takes over the break's issue."""
    real, ends = failures.real, [streak.ended for streak in streaks]
    waiting = [streak for streak in streaks if not streak.ended]
    return Problem(
        "intermittent",
        real[0].branch,
        real,
        failures.tags("broken"),
        deserves_issue=history.is_confirmed,
        ended=None if waiting else max(filter(None, ends)),
        passes_needed=max(streak.passes_needed for streak in waiting or streaks),
        history=_failure_history(history, failures),
        group=tag("group", *sorted({str(each.job_id) for each in real})),
    )


def _failure_history(history: RecentHistory, failures: _BranchFailures) -> FailureHistory:
    real = failures.real
    first, last = real[0], real[-1]
    runs = {(each.run, each.attempt) for each in real}
    for leg, own in group_by(real, lambda each: each.leg).items():
        for job in history.jobs_on_branch(leg, first.branch, failures.since):
            if first.order <= job.order <= last.order and history.has_run(job, own[-1]):
                runs.add((job.run, job.attempt))
    jobs = history.jobs_on_branch(first.leg, first.branch, failures.since)
    return FailureHistory(real, len(runs), _commit(last_green_before(history, [first], jobs)))


def _commit(job: RecentJob | None) -> GreenCommit | None:
    return GreenCommit(job.sha, job.time, job.id) if job else None
