"""Which of several errors that came together is the cause."""

from __future__ import annotations

from collections.abc import Callable

from triage.core.failure import Failure
from triage.readers.error_text import BUGS
from triage.readers.log.matches import LogMatch
from triage.readers.wording import PEER_LOST

Recogniser = Callable[[str], bool]
"""Whether an infra rule knows a line."""


def is_excused(failure: Failure, is_known: Recogniser) -> bool:
    return any(map(is_known, failure.errors))


def lost_a_peer(failure: Failure) -> bool:
    return any(map(PEER_LOST.found_in, failure.errors))


def deciding(errors: list[LogMatch]) -> list[LogMatch]:
    """Beside a process's death, an error that was only logged counts if it is a plain bug."""
    if not any(finding.fatal for finding in errors):
        return errors
    return [f for f in errors if f.fatal or (f.failure.error_type or "").rpartition(".")[2] in BUGS]


def likeliest_cause(errors: list[Failure], is_known: Recogniser) -> Failure | None:
    """An error that would excuse the failure must not hide one that would not."""
    return min(errors, key=lambda e: (lost_a_peer(e), is_excused(e, is_known)), default=None)
