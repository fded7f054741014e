"""Decides whose flakes count, how many it takes, and when a failure is intermittent.

A flake is a failure that passed when the same code ran again. A change can make a test flaky by
itself, so not every flake shows that the test is flaky for others.

An intermittent failure came and went on a watched branch. The code changed in between, so that is
a likelihood and never proof. An *episode* is a test's failures in a row.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil, log

from classifiers.evidence import Evidence, Flake, History
from classifiers.guards import BROKEN_STREAK

FLAKE_WINDOW = timedelta(days=30)
"""How long a flake counts towards a verdict or the quarantine list."""
FLAKES_NEEDED = 2
"""On how many commits a failure must have flaked."""
NEVER_KNOWN_FLAKY = ("build", "lint")
"""Kinds of failure that earlier flakes never excuse, and that are never quarantined."""
EPISODES_NEEDED = 2
"""How often a failure must have come and gone by itself to be intermittent."""
EPISODES_NEEDED_WITH_INCIDENTS = 3
INCIDENT_SIZE = 6
"""When this many tests begin and stop failing together, that is one incident."""
_LUCK = 0.01
"""A streak that is less likely than this is not put down to luck."""
_MIN_PASSES_TO_RULE_OUT_LUCK = 10


def flakes_that_excuse(evidence: Evidence) -> list[Flake]:
    """Return one flake for each other commit that counts, oldest first, or none if too few do."""
    history = evidence.history
    if history is None or evidence.kind in NEVER_KNOWN_FLAKY:
        return []
    since = history.time - FLAKE_WINDOW
    if history.flake_fixed_at and history.flake_fixed_at <= history.time:
        since = max(since, history.flake_fixed_at)
    recent = [
        flake
        for flake in sorted(history.flakes, key=lambda flake: flake.time)
        if since <= flake.time <= history.time and flake.sha != history.sha
    ]
    counted = [flake for flake in recent if _is_independent(flake, history)]
    if history.pr is not None and history.author is None:
        # Whoever wrote this pull request, flakes from two sources are not all that person's.
        others = (each for each in recent if each.pr != history.pr and counts_for_repository(each))
        of_known_source = [each for each in others if each.author or each in counted]
        if is_enough_to_quarantine(of_known_source):
            counted = of_known_source
    latest_by_commit = {flake.sha: flake for flake in counted}
    flakes = sorted(latest_by_commit.values(), key=lambda flake: (flake.time, flake.sha))
    return flakes if len(flakes) >= FLAKES_NEEDED else []


def _is_independent(flake: Flake, history: History) -> bool:
    """Return whether the flake came from trusted code that is not this author's unmerged work."""
    if flake.pr is None:
        return flake.on_watched_branch
    if flake.pr == history.pr:
        return False
    if flake.merged:
        return True
    if flake.from_fork or (flake.author is not None and flake.author == history.author):
        return False
    # If either author is unknown, the two pull requests may be by the same person.
    return history.pr is None or None not in (flake.author, history.author)


def counts_for_repository(flake: Flake) -> bool:
    """Return whether a flake counts towards the quarantine list and issues about flaky tests.

    Anyone can open a pull request from a fork, so those count only once they are merged.
    """
    is_own = not flake.from_fork and (flake.pr is not None or flake.on_watched_branch)
    return flake.merged or is_own


def is_enough_to_quarantine(flakes: Sequence[Flake]) -> bool:
    """Return whether these flakes of one failure come from enough commits and enough people.

    All the unmerged pull requests of one author count once, as they may share that author's bug.
    """
    sources = {
        ("author", each.author or each.pr) if each.pr and not each.merged else ("commit", each.sha)
        for each in flakes
    }
    commits = {each.sha for each in flakes}
    return min(len(sources), len(commits)) >= FLAKES_NEEDED


def is_proven_for_repository(flakes: Iterable[Flake], fixed_at: datetime | None = None) -> bool:
    """Return whether these recent flakes of one failure put its test on the quarantine list."""
    since_fix = (each for each in flakes if not fixed_at or each.time >= fixed_at)
    return is_enough_to_quarantine(list(filter(counts_for_repository, since_fix)))


def is_enough_for_issue(flakes: Iterable[Flake], commits_needed: int) -> bool:
    """Return whether these flakes of one failure come from enough commits.

    All the commits of one pull request count once, as that pull request may be the cause.
    """
    return len({each.pr or each.sha for each in flakes}) >= commits_needed


@dataclass(frozen=True, slots=True)
class FlipCounts:
    """How one failure of one test came and went in one job, within `FLAKE_WINDOW`."""

    failed: int
    runs: int
    """The runs in which the test is known to have passed or failed."""
    episodes: int
    """The episodes that a pass has ended, except those long enough to be a break and its fix."""
    streak: int
    """How many of the latest runs the test has failed in a row, with any error."""
    passes: int
    """How many of the latest runs it has passed in a row."""

    @property
    def is_streak_too_long(self) -> bool:
        """Whether the test is now failing more often in a row than its earlier rate explains."""
        return self.is_too_long(self.streak)

    def is_too_long(self, streak: int) -> bool:
        """Return whether so many of its failures in a row are a break, given its other runs."""
        if streak < BROKEN_STREAK:
            return False
        # Only short episodes count, or one long break would explain the next.
        others = min(max(0, self.failed - streak), self.episodes * (BROKEN_STREAK - 1))
        return (others / max(1, self.runs - streak)) ** streak < _LUCK

    @property
    def passes_needed(self) -> int:
        """How many passes in a row show that the failure is gone."""
        return passes_to_rule_out_luck(self.episodes, self.runs - self.passes)


def is_intermittent(episodes: int, in_incidents: Iterable[bool]) -> bool:
    """Return whether a failure came and went often enough, given which episodes were incidents.

    Real failures come in bursts, so two incidents show little about any one of their tests.
    `in_incidents` is read only if it decides the answer.
    """
    if episodes >= EPISODES_NEEDED_WITH_INCIDENTS:
        return True
    return episodes >= EPISODES_NEEDED and not any(in_incidents)


def passes_to_rule_out_luck(episodes: int, runs: int) -> int:
    """Return how many passes in a row are unlikely for a failure that began so often."""
    if not 0 < episodes < runs:
        return _MIN_PASSES_TO_RULE_OUT_LUCK
    return max(_MIN_PASSES_TO_RULE_OUT_LUCK, ceil(log(_LUCK) / log(1 - episodes / runs)))
