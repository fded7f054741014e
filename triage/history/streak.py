"""Whether a test keeps failing on the default branch, which makes it broken and not flaky."""

from __future__ import annotations

from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING

from classifiers.guards import TOO_OFTEN
from triage.store.jobs import subject_of

if TYPE_CHECKING:
    from triage.history.cache import HistoryCache


def failing_streak(history_cache: HistoryCache, test: str | None, leg: str, time: datetime) -> int:
    """How many times in a row it has just failed there, up to `TOO_OFTEN`."""
    subject, neighbours = subject_of(test, leg), history_cache.neighbours
    longest = 0
    for failed in neighbours.legs_failing_on_default_branch(subject, time, TOO_OFTEN):
        results = map(
            history_cache.result,
            neighbours.on_branch(failed, history_cache.repo.default_branch, time),
        )
        # A job that broke before its tests says nothing about them.
        telling = (each for each in results if not test or each.stored.state != "failed")
        failing = takewhile(lambda each: each.failures_of(test), telling)
        longest = max(longest, sum(1 for _ in zip(range(TOO_OFTEN), failing, strict=False)))
    return longest
