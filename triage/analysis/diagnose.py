"""Give each failure of a job its verdict, and link failures and jobs to those that caused them."""

from collections import defaultdict
from dataclasses import replace

from classifiers.decide import decide
from classifiers.evidence import Evidence
from classifiers.rulebook import RuleBook, RuleMatch, end_of_match, found_in
from classifiers.verdict import WORST_FIRST, Reason
from triage.analysis.results import Diagnosis, Headline, JobResult
from triage.core.failure import Failure, ParsedJob
from triage.core.names import JobName
from triage.core.safe_text import MAX_LINE, safe_line
from triage.fingerprint.signature import signature_of

# A weak rule of one of these causes matches errors that often result from an earlier one. Weak
# rules of other causes match a mistake, which stands whatever came before it.
_SECONDARY_CAUSES = ("driver", "oom", "network", "other")
_LATE_MATCH = MAX_LINE - 50


def diagnose(job: ParsedJob, rules: RuleBook, from_fork: bool = False) -> JobResult:
    """Return the job's verdicts from the rules alone, without models or history."""
    diagnoses = []
    for failure in job.failures:
        match = rules.match(failure.errors, is_test=failure.test is not None)
        rule = match.rule if match else None
        evidence = Evidence(failure.kind, rule, failure.passed_on_retry, job.swallowed, from_fork)
        diagnosis = Diagnosis(failure, signature_of(failure), evidence, decide(evidence))
        diagnosis.headline = _matched_line(failure, match)
        diagnoses.append(diagnosis)
    _link_secondary_failures(diagnoses)
    _inherit_from_causes(diagnoses)
    _inherit_from_subtests(diagnoses)
    return JobResult(job, diagnoses)


def decide_again(diagnoses: list[Diagnosis]) -> None:
    """Update the verdicts of one job's failures after their evidence has changed."""
    for diagnosis in diagnoses:
        diagnosis.verdict = decide(diagnosis.evidence)
    _inherit_from_causes(diagnoses)
    _inherit_from_subtests(diagnoses)


def link_downstream(jobs: list[JobResult]) -> None:
    """Give each job of a run that failed only because another job did that job's outcome."""
    causes = [job for job in jobs if not job.is_green and not job.is_downstream]
    if not causes or not any(job.is_downstream for job in jobs):
        return
    # A cancelled job explains nothing, and a job that is green despite failed tests stops no other.
    causes = [job for job in causes if job.outcome != "unknown" and not job.job.swallowed] or causes
    causes.sort(key=lambda job: WORST_FIRST.index(job.outcome))
    # A matrix job usually needs the job with the same values: `benchmark (a)` needs `export (a)`.
    by_matrix = {_matrix_text(job): job for job in reversed(causes) if _matrix_text(job)}
    for job in jobs:
        cause = by_matrix.get(_matrix_text(job), causes[0])
        if job.is_downstream and (worst := cause.worst):
            reason = Reason.of("caused-by", job=cause.job.name or cause.job.source)
            job.caused_by = cause
            for each in job.failures:
                reasons = (*each.verdict.reasons, reason)
                each.verdict = replace(each.verdict, outcome=worst.verdict.outcome, reasons=reasons)


def _matrix_text(job: JobResult) -> str:
    return JobName.parse(job.job.name or "").matrix_text


def _link_secondary_failures(diagnoses: list[Diagnosis]) -> None:
    """Mark the failures that an earlier failure of the same step caused.

    Examples are one process timing out after another has died, and the CUDA errors that follow
    a device-side assert.
    """
    first_in_step: dict[str | None, int] = {}
    # For each step, the first failure whose rule has a `breaks` pattern, and that pattern.
    breaking_in_step: dict[str | None, tuple[int, str]] = {}
    for index, diagnosis in enumerate(diagnoses):
        failure, rule = diagnosis.failure, diagnosis.evidence.rule
        if failure.passed_on_retry or diagnosis.verdict.outcome == "unknown":
            continue
        breaking = breaking_in_step.get(failure.step)
        if breaking and found_in((breaking[1],), failure.errors[:1]):
            diagnosis.cause_index = breaking[0]
        elif rule and rule.weak and rule.cause in _SECONDARY_CAUSES and not failure.test:
            diagnosis.cause_index = first_in_step.get(failure.step)
        if diagnosis.cause_index is None:
            first_in_step.setdefault(failure.step, index)
            if rule and rule.breaks:
                breaking_in_step.setdefault(failure.step, (index, rule.breaks))


def _inherit_from_causes(diagnoses: list[Diagnosis]) -> None:
    """Give each secondary failure the verdict of the failure that caused it."""
    for diagnosis in diagnoses:
        if diagnosis.cause_index is None or diagnosis.verdict.basis in ("correction", "retry"):
            continue
        cause = diagnoses[diagnosis.cause_index]
        # A failed test never inherits a milder verdict, since that could excuse a real failure.
        # Nor does it inherit another test's rate.
        is_milder = _mildness(cause) > _mildness(diagnosis) or cause.verdict.intermittent
        if not is_milder or diagnosis.evidence.kind != "test":
            reason = Reason.of("fall-out", cause=cause.failure.test or cause.unranked.line)
            diagnosis.verdict = replace(cause.verdict, reasons=(reason,))


def _inherit_from_subtests(diagnoses: list[Diagnosis]) -> None:
    """Give a parent test (Go's `TestA`) the worst verdict of its subtests (`TestA/x`)."""
    parents = [each for each in diagnoses if each.failure.has_subtests]
    if not parents:
        return
    subtests_of: dict[str, list[Diagnosis]] = defaultdict(list)
    for diagnosis in diagnoses:
        if not diagnosis.failure.has_subtests:
            ancestor = diagnosis.failure.test or ""
            while ancestor := ancestor.rpartition("/")[0]:
                subtests_of[ancestor].append(diagnosis)
    for parent in parents:
        subtests = subtests_of.get(parent.failure.test or "")
        if subtests and parent.verdict.basis != "correction":
            worst = min(subtests, key=lambda each: each.verdict.worst_first)
            parent.verdict = replace(worst.verdict, reasons=(Reason("subtests"),))


def _mildness(diagnosis: Diagnosis) -> int:
    return WORST_FIRST.index(diagnosis.verdict.outcome)


def _matched_line(failure: Failure, match: RuleMatch | None) -> Headline | None:
    """Return the line on which a rule excused the failure, unless `failure.line` matches too."""
    if not match or match.rule.verdict == "real":
        return None
    line = failure.errors[match.index]
    if line == failure.line or found_in(match.rule.patterns, [failure.line]):
        return None
    # safe_line cuts a long line at its end, which could drop the very text that matched.
    if len(line) > _LATE_MATCH and (end := end_of_match(match.rule, line)) > _LATE_MATCH:
        line = f"{line[: MAX_LINE // 3]} … {line[end - MAX_LINE // 3 :]}"
    line = safe_line(line)
    numbers = failure.error_numbers
    number = numbers[match.index] if match.index < len(numbers) else failure.line_number
    excerpt = failure.excerpt
    if line not in excerpt:
        excerpt = "\n".join(failure.errors[max(0, match.index - 2) : match.index + 4])
    return Headline(line, number, excerpt)
