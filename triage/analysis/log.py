"""Read a whole log, and decide which of its steps failed the job.

A log seldom says which failures `continue-on-error` tolerated, so that is inferred from the
steps that ran next.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from triage.analysis.steps import failures_in_step
from triage.core.clean_log import clean_chunks
from triage.core.document import Document
from triage.core.failure import Conclusion, Failure, FailureKind, InputError
from triage.core.patterns import Phrases
from triage.readers.log.matches import MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.log.steps import LogStep, StepSplitter
from triage.reason.guards import may_be_fall_out, shows_mistake
from triage.reason.infra_rules import InfraRules

MAX_FAILED_STEPS = 5000
# A log without the runner's final lines counts as green if a success is this close to its end.
_MAX_LINES_AFTER_SUCCESS = {MatchRole.TESTS_PASSED: 40, MatchRole.SUCCESS: 5}
# Successes that only prepare for the job's work.
_PREPARATION = Phrases(r"^(Successfully installed|Installed|added|Status:|Login|-- Build files) ")
_NEW_WORK = re.compile(
    rb"(?:\++|\$) (?!exit|echo|set |rm |true)\S"
    rb"|\#\#\[group\]Run |Traceback |=++ test session starts"
)
# Steps that commonly run whether or not the job has failed.
_HOUSEKEEPING = Phrases(
    r"(?i)upload|artifact|codecov|coveralls|report|summary|clean.?up|tear.?down|notif|slack"
    r"|comment|chown|chmod|\blogs?\b|\.log\b|\|\| true|^(rm|cat|ls|zip|tar|cp|mv|df|find|echo) "
    r"|docker.(compose )?(stop|rm|kill|down|system)|cache/save|credentials|metrics|\bstats\b",
)
# This many successful steps after a failed one, housekeeping aside, show that it was tolerated.
_STEPS_TO_SHOW_TOLERANCE = 2
# Errors are compared by this many of their last characters, since loggers prefix them.
_LINE_END = 40
_REDIRECT = re.compile(r">>? ?\S+|\| ?tee .*")
_ONLY_EXITS = Phrases(r"(?m)^\s*(exit 1|false)\s*$")


@dataclass(slots=True)
class LogOutcome:
    job_name: str | None = None
    failures: list[Failure] = field(default_factory=list)
    model_errors: list[Failure] = field(default_factory=list)
    """Why ML models did not run. They are failures only if a result file lists the model."""
    green: bool = False
    """The job succeeded. Any failures are retried tests, or test failures that it ignored."""


@dataclass(slots=True)
class _FailedStep:
    step: LogStep
    failures: list[Failure]
    work_done_before: int
    """How many steps had succeeded since the first that failed, not counting housekeeping."""

    @property
    def tests(self) -> list[Failure]:
        return [failure for failure in self.failures if failure.test]

    def has_only(self, *kinds: FailureKind) -> bool:
        return all(failure.kind in kinds for failure in self.failures)


def read_log(
    log: Document,
    rules: InfraRules,
    conclusion: Conclusion | None,
    on_failed_step: Callable[[StepScan], None] | None = None,
) -> LogOutcome:
    """Return the log's failures. `conclusion` is GitHub's for the job, if it is known."""
    splitter = StepSplitter(log.first_line)
    failed: list[_FailedStep] = []
    retried: list[Failure] = []
    swallowed: list[Failure] = []  # Tests that failed in steps that did not fail the job.
    model_errors: list[Failure] = []
    work_done = 0
    ended_well = False
    for step in splitter.split(clean_chunks(log.chunks())):
        step.unfinished = step.unfinished and conclusion != "success"
        found = failures_in_step(step, rules)
        retried += (failure for failure in found if failure.passed_on_retry)
        found = [failure for failure in found if not failure.passed_on_retry]
        if found and (step.failed or step.unfinished):
            failed.append(_FailedStep(step, found, work_done))
            if on_failed_step:
                on_failed_step(step.scan)
            if len(failed) > MAX_FAILED_STEPS:
                raise InputError(f"too many failed steps: the limit is {MAX_FAILED_STEPS:,}")
        else:
            swallowed += found
            if failed and not _is_housekeeping(step):
                work_done += 1
        model_errors += (m.failure for m in step.scan.matches if m.role is MatchRole.MODEL_ERROR)
        ended_well = _ends_with_success(step)
        step.scan.release()

    outcome = LogOutcome(splitter.job_name, model_errors=model_errors)
    if splitter.reached_cleanup and conclusion != "failure":
        swallowed += (test for each in failed if each.step.tolerated for test in each.tests)
        failed = [each for each in failed if not each.step.tolerated]
    if conclusion == "success":
        swallowed, failed = swallowed + [test for each in failed for test in each.tests], []
    if failed:
        outcome.failures = _failures_that_failed_job(failed, swallowed, rules) + retried
    else:
        looks_green = splitter.reached_cleanup or ended_well
        outcome.green = conclusion == "success" or (looks_green and conclusion is None)
        outcome.failures = swallowed + retried
    return outcome


def _ends_with_success(step: LogStep) -> bool:
    """Return whether the step ends soon after a build or tests succeeded, with no new command."""
    scan = step.scan
    distances = [
        distance
        for match in scan.matches
        if (distance := scan.last_number - match.last_line)
        <= _MAX_LINES_AFTER_SUCCESS.get(match.role, -1)
        and not _PREPARATION.found_in(match.failure.line)
    ]
    if not distances:
        return False
    return not any(map(_NEW_WORK.match, scan.text.rsplit(b"\n", min(distances))[1:]))


def _is_housekeeping(step: LogStep) -> bool:
    return step.is_cleanup or _HOUSEKEEPING.found_in(_REDIRECT.sub("", step.title or ""))


def _failures_that_failed_job(
    failed: list[_FailedStep], swallowed: list[Failure], rules: InfraRules
) -> list[Failure]:
    failed = [each for each in failed if not each.step.tolerated] or failed
    counted = failed[:1]
    # Different commands that fail with one error, as when their container is gone, did not run.
    titles_of = defaultdict(set)
    for each in failed:
        titles_of[each.failures[0].line[-_LINE_END:]].add(each.step.title)
    for later in failed[1:]:
        is_shared = len(titles_of[later.failures[0].line[-_LINE_END:]]) > 1
        is_fall_out = is_shared or all(may_be_fall_out(each, rules) for each in later.failures)
        counted = _with_later_step(counted, later, is_fall_out, rules)
    failures = [failure for each in counted for failure in each.failures]
    if swallowed and all(each.has_only("silent", "downstream") for each in counted):
        return swallowed
    # A failed upload or clean-up must not hide the tests that failed in earlier, green steps.
    only_housekeeping = all(_is_housekeeping(each.step) and not each.tests for each in counted)
    return swallowed + failures if only_housekeeping else failures


def _with_later_step(
    counted: list[_FailedStep], later: _FailedStep, is_fall_out: bool, rules: InfraRules
) -> list[_FailedStep]:
    """Return the failed steps that count against the job, given that `later` failed too."""
    last = counted[-1]
    if later.step.is_cleanup and later.step.title == last.step.title:
        # The runner may say why it stopped a step only after the step's exit code.
        explains_stop = last.has_only("cancelled") and later.step.failed and later.has_only("other")
        return [*counted[:-1], later] if explains_stop else counted
    job_continued = later.work_done_before - last.work_done_before >= _STEPS_TO_SHOW_TOLERANCE
    has_results = any(each.test or each.kind in ("build", "lint") for each in later.failures)
    is_housekeeping = _is_housekeeping(later.step)
    # A step may exist only to fail the job for an earlier, tolerated failure.
    is_gate = later.has_only("downstream") or _ONLY_EXITS.found_in(later.step.script)
    if later.has_only("silent", "downstream") and (is_gate or not job_continued):
        return counted
    if is_housekeeping and not (has_results or job_continued):
        # A title is only a guess at what a step does, so its errors have to agree.
        if later.step.is_cleanup or is_fall_out:
            return counted
    elif job_continued and not is_housekeeping:
        # The steps between may have run under `if: always()`, so a mistake in the code stays
        # unless the later step shows one too.
        if all(map(rules.excuses, later.failures)):
            counted = [each for each in counted if any(map(shows_mistake, each.failures))]
        else:
            counted = [each for each in counted if each.tests and not has_results]
    explains_more = has_results and all(each.has_only("other") for each in counted)
    comes_first = explains_more or (_is_housekeeping(last.step) and not is_housekeeping)
    return [later, *counted] if comes_first else [*counted, later]
