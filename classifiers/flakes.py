"""Decides whose flakes count, and how many it takes.

A flake is a failure that passed when the same code ran again. A change can make a test flaky by
itself, so not every flake shows that the test is flaky for others.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from classifiers.evidence import Evidence, Flake, History

FLAKE_WINDOW = timedelta(days=30)
"""How long a flake counts towards a verdict or the quarantine list."""
FLAKES_NEEDED = 2
"""On how many commits a failure must have flaked."""
NEVER_KNOWN_FLAKY = ("build", "lint")
"""Kinds of failure that earlier flakes never excuse, and that are never quarantined."""


def flakes_that_excuse(evidence: Evidence) -> list[Flake]:
    """Return one flake for each other commit that counts, oldest first, or none if too few do."""
    history = evidence.history
    if history is None or evidence.kind in NEVER_KNOWN_FLAKY:
        return []
    since = history.time - FLAKE_WINDOW
    if history.flake_fixed_at and history.flake_fixed_at <= history.time:
        since = max(since, history.flake_fixed_at)
    latest_by_commit = {
        flake.sha: flake
        for flake in sorted(history.flakes, key=lambda flake: flake.time)
        if since <= flake.time <= history.time
        and flake.sha != history.sha
        and _is_independent(flake, history)
    }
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


def is_enough_for_issue(flakes: Iterable[Flake], commits_needed: int) -> bool:
    """Return whether these flakes of one failure come from enough commits.

    All the commits of one pull request count once, as that pull request may be the cause.
    """
    return len({each.pr or each.sha for each in flakes}) >= commits_needed
