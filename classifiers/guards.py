"""When evidence that would excuse a failure does not count."""

from __future__ import annotations

from datetime import timedelta

from classifiers.evidence import Correction, History
from classifiers.verdict import Reason

CORRECTION_LIFE = timedelta(days=30)
BASE_WATCH = timedelta(days=14)
"""For how long after a job a fix on its base is noticed. Otherwise each fix revises all history."""
TOO_OFTEN = 3


def doubt(history: History | None) -> Reason | None:
    """Why this failure must not be excused by what happened to others."""
    if history is None:
        return None
    if history.changes_test:
        return Reason("guard-changed-test")
    if history.attempts_in_a_row >= TOO_OFTEN:
        return Reason.of("guard-attempts", count=history.attempts_in_a_row)
    if history.default_branch_streak >= TOO_OFTEN:
        return Reason.of("guard-default-branch", count=TOO_OFTEN)
    return None


def correction_holds(correction: Correction, history: History) -> bool:
    if correction.outcome == "real":
        return True
    if not correction.job_is_later:
        return correction.covers
    has_lapsed = history.time > correction.time + CORRECTION_LIFE
    return correction.covers and not has_lapsed and doubt(history) is None
