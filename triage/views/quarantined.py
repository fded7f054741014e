"""What a pull request's comment says about the quarantine file."""

from dataclasses import dataclass, field, replace
from datetime import date

from triage.analysis.quarantine import Entry, Quarantine, parse_quarantine
from triage.core.failure import InputError
from triage.views.checks import Checks

_ADVICE_FOR_RED_JOB = (
    "The job still failed. Run its tests with `triage gate`, or read the gate's last lines."
)


@dataclass(slots=True)
class QuarantineNotes:
    added: list[Entry] = field(default_factory=list)
    """The entries that the pull request adds or widens. They count only once it is merged."""
    errors: list[str] = field(default_factory=list)
    """What is wrong with the default branch's file, or with the pull request's."""


def apply_quarantine(checks: Checks, text: str, proposed: str, today: date) -> QuarantineNotes:
    """Mark the failures that the default branch's file covers, given its text.

    `proposed` is the text of the pull request's file, or "" if it does not change that.
    """
    notes, quarantine = QuarantineNotes(), Quarantine()
    try:
        quarantine = parse_quarantine(text)
    except InputError as error:
        notes.errors.append(f"On the default branch, {error}")
    try:
        notes.added = parse_quarantine(proposed).beyond(quarantine)
    except InputError as error:
        notes.errors.append(f"In this PR, {error}")
    for check in checks.failed:
        for diagnosis in check.result.failures:
            if entry := quarantine.covering(diagnosis, today):
                verdict = entry.noted_in(diagnosis.verdict, "quarantined")
                reasons = tuple(each for each in verdict.reasons if each.code != "swallowed")
                is_red = check.job.is_red and not diagnosis.failure.passed_on_retry
                advice = _ADVICE_FOR_RED_JOB if is_red else None
                diagnosis.verdict = replace(
                    verdict, quarantined=True, reasons=reasons, advice=advice
                )
    return notes
