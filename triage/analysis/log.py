"""Read a whole log, and decide which of its steps failed the job."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from triage.analysis.failed_steps import FailedStep, is_housekeeping, steps_that_failed_job
from triage.analysis.steps import failures_in_step
from triage.core.document import Document
from triage.core.failure import Conclusion, Failure, InputError
from triage.core.patterns import Phrases
from triage.readers.log.clean import clean_chunks
from triage.readers.log.matches import Role
from triage.readers.log.steps import Step, StepSplitter
from triage.reason.causes import Recogniser

MAX_FAILED_STEPS = 5000
# How many lines may follow a success at the end of a log.
_EPILOGUE_LINES = {Role.TESTS_PASSED: 40, Role.SUCCESS: 5}
_PREPARATION = Phrases(r"^(Successfully installed|Installed|added|Status:|Login|-- Build files) ")
_NEW_WORK = re.compile(
    rb"(?:\++|\$) (?!exit|echo|set |rm |true)\S"
    rb"|\#\#\[group\]Run |Traceback |=++ test session starts"
)


@dataclass(slots=True)
class LogOutcome:
    job_name: str | None = None
    failures: list[Failure] = field(default_factory=list)
    model_errors: list[Failure] = field(default_factory=list)
    green: bool = False
    """The job succeeded. Its failures are retried tests, or failed tests that it swallowed."""


def read_log(log: Document, is_known: Recogniser, conclusion: Conclusion | None) -> LogOutcome:
    splitter = StepSplitter(log.first_line)
    failed: list[FailedStep] = []
    retried: list[Failure] = []
    swallowed: list[Failure] = []
    model_errors: list[Failure] = []
    work_done = 0
    ended_well = False
    for step in splitter.split(clean_chunks(log.chunks())):
        step.unfinished = step.unfinished and conclusion != "success"
        found = failures_in_step(step, is_known)
        retried += (failure for failure in found if failure.passed_on_retry)
        found = [failure for failure in found if not failure.passed_on_retry]
        if found and (step.failed or step.unfinished):
            failed.append(FailedStep(step, found, work_done))
            if len(failed) > MAX_FAILED_STEPS:
                raise InputError(f"too many failed steps: the limit is {MAX_FAILED_STEPS:,}")
        else:
            swallowed += found
            work_done += not is_housekeeping(step)
        model_errors += (f.failure for f in step.scan.findings if f.role is Role.MODEL_ERROR)
        ended_well = _ends_with_success(step)
        step.scan.release()

    outcome = LogOutcome(splitter.job_name, model_errors=model_errors)
    if splitter.reached_cleanup and conclusion != "failure":
        swallowed += _tests([each for each in failed if each.step.tolerated])
        failed = [each for each in failed if not each.step.tolerated]
    if conclusion == "success":
        swallowed, failed = swallowed + _tests(failed), []
    if failed:
        outcome.failures = steps_that_failed_job(failed, swallowed) + retried
    else:
        looks_green = splitter.reached_cleanup or ended_well
        outcome.green = conclusion == "success" or (looks_green and conclusion is None)
        outcome.failures = swallowed + retried
    return outcome


def _ends_with_success(step: Step) -> bool:
    """Whether the log stops soon after a build or a test run succeeded, with nothing begun."""
    scan = step.scan
    epilogues = [
        scan.last_number - finding.last
        for finding in scan.findings
        if scan.last_number - finding.last <= _EPILOGUE_LINES.get(finding.role, -1)
        and not _PREPARATION.found_in(finding.failure.line)
    ]
    if not epilogues:
        return False
    return not any(map(_NEW_WORK.match, scan.text.rsplit(b"\n", min(epilogues))[1:]))


def _tests(steps: list[FailedStep]) -> list[Failure]:
    return [failure for each in steps for failure in each.tests]
