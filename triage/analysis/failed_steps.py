"""Which of several failed steps ended a job.

A log does not say which failures the workflow tolerated, so this goes by what ran next.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from triage.core.failure import Failure, FailureKind
from triage.core.patterns import Phrases
from triage.readers.log.steps import Step

# Steps that commonly run whether or not the job has failed.
_HOUSEKEEPING = Phrases(
    r"(?i)upload|artifact|codecov|coveralls|report|summary|clean.?up|tear.?down|notif|slack"
    r"|comment|chown|chmod|\blogs?\b|\.log\b|\|\| true|^(rm|cat|ls|zip|tar|cp|mv|df|find|echo) "
    r"|docker.(compose )?(stop|rm|kill|down|system)|cache/save|credentials|metrics|\bstats\b",
)
# This many working steps after a failed one show that the workflow tolerated its failure.
_WENT_ON = 2
_REDIRECT = re.compile(r">>? ?\S+|\| ?tee .*")
_ONLY_EXITS = Phrases(r"(?m)^\s*(exit 1|false)\s*$")


@dataclass(slots=True)
class FailedStep:
    step: Step
    failures: list[Failure]
    work_done_before: int
    """How many steps other than housekeeping had succeeded."""

    @property
    def tests(self) -> list[Failure]:
        return [failure for failure in self.failures if failure.test]

    def has_only(self, *kinds: FailureKind) -> bool:
        return all(failure.kind in kinds for failure in self.failures)


def is_housekeeping(step: Step) -> bool:
    return step.is_cleanup or _HOUSEKEEPING.found_in(_REDIRECT.sub("", step.title or ""))


def steps_that_failed_job(failed: list[FailedStep], swallowed: list[Failure]) -> list[Failure]:
    failed = [each for each in failed if not each.step.tolerated] or failed
    counted = failed[:1]
    for later in failed[1:]:
        counted = _with_later_step(counted, later)
    failures = [failure for each in counted for failure in each.failures]
    if swallowed and all(each.has_only("silent", "downstream") for each in counted):
        return swallowed
    # A job that only failed to hand in its results is no better than one that handed them in.
    only_housekeeping = all(is_housekeeping(each.step) and not each.tests for each in counted)
    return swallowed + failures if only_housekeeping else failures


def _with_later_step(counted: list[FailedStep], later: FailedStep) -> list[FailedStep]:
    last = counted[-1]
    if later.step.is_cleanup and later.step.title == last.step.title:
        # The runner may say why it stopped a step only after the step's exit code.
        explains_stop = last.has_only("cancelled") and later.step.failed and later.has_only("other")
        return [*counted[:-1], later] if explains_stop else counted
    went_on = later.work_done_before - last.work_done_before >= _WENT_ON
    has_results = any(each.test or each.kind in ("build", "lint") for each in later.failures)
    if _only_reports(later, went_on) or (
        is_housekeeping(later.step) and not (has_results or went_on)
    ):
        return counted
    if (went_on and not is_housekeeping(later.step)) or is_housekeeping(last.step):
        # Failed tests stay: later steps may be marked to run whatever happened before.
        counted = [each for each in counted if each.tests and not has_results]
    explains_more = has_results and all(each.has_only("other") for each in counted)
    return [later, *counted] if explains_more else [*counted, later]


def _only_reports(later: FailedStep, went_on: bool) -> bool:
    """Whether the step is there to turn the job red for a failure that was tolerated earlier."""
    if not later.has_only("silent", "downstream"):
        return False
    return not went_on or later.has_only("downstream") or _ONLY_EXITS.found_in(later.step.script)
