"""Checks that stop flakes, a model or a correction from excusing a real failure."""

from datetime import timedelta

from classifiers.evidence import Correction, History
from classifiers.verdict import Reason

BROKEN_STREAK = 3
"""A test that fails this many times in a row is broken, not flaky."""
CORRECTION_LIFETIME = timedelta(days=30)
"""How long a correction to `flaky` or `infra` also applies to new jobs."""


def triggered_guard(history: History | None) -> Reason | None:
    """Return why this failure must not be excused by what happened to other failures, if so."""
    if history is None:
        return None
    if history.changes_test:
        return Reason("guard-changed-test")
    if history.changes_stack:
        return Reason("guard-changed-stack")
    if history.attempts_in_a_row >= BROKEN_STREAK:
        return Reason.of("guard-attempts", count=history.attempts_in_a_row)
    if history.default_branch_streak >= BROKEN_STREAK:
        return Reason.of("guard-default-branch", count=BROKEN_STREAK)
    return None


def correction_applies(correction: Correction, history: History) -> bool:
    """Return whether a maintainer's correction of its cluster decides this failure."""
    if correction.outcome == "real":
        return True
    if not correction.job_is_later:
        # The maintainer could see this job, so the guards do not overrule them.
        return correction.covers
    has_expired = history.time > correction.time + CORRECTION_LIFETIME
    return correction.covers and not has_expired and triggered_guard(history) is None
