"""Decide the failures of one job, some of which only follow from others."""

from __future__ import annotations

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


def diagnose(job: ParsedJob, rules: RuleBook, from_fork: bool = False) -> JobResult:
    failures = []
    for failure in job.failures:
        match = rules.match(failure.errors, is_test=failure.test is not None)
        evidence = Evidence(
            failure.kind,
            match.rule if match else None,
            failure.passed_on_retry,
            job.swallowed,
            from_fork,
        )
        diagnosis = Diagnosis(failure, signature_of(failure), evidence, decide(evidence))
        diagnosis.headline = _matched_line(failure, match)
        failures.append(diagnosis)
    _find_fall_out(failures)
    _pass_verdicts_on(failures)
    return JobResult(job, failures)


def decide_again(failures: list[Diagnosis]) -> None:
    """After evidence was added."""
    for judged in failures:
        judged.verdict = decide(judged.evidence)
    _pass_verdicts_on(failures)


def _pass_verdicts_on(failures: list[Diagnosis]) -> None:
    """Fall-out takes the verdict of its cause, and a parent test the worst of its subtests'."""
    for judged in failures:
        if judged.follows is not None and judged.verdict.basis not in ("correction", "retry"):
            cause = failures[judged.follows]
            # An excuse never spreads: fall-out follows only to a verdict as bad as its own.
            if _badness(cause) <= _badness(judged) or judged.evidence.kind != "test":
                reason = Reason.of("fall-out", cause=cause.failure.test or cause.shown.line)
                judged.verdict = replace(cause.verdict, reasons=(reason,))
    subtests: dict[str, list[Diagnosis]] = defaultdict(list)
    for judged in failures if any(each.failure.has_subtests for each in failures) else ():
        test = "" if judged.failure.has_subtests else judged.failure.test or ""
        while test := test.rpartition("/")[0]:
            subtests[test].append(judged)
    for judged in failures:
        own = judged.failure.has_subtests and subtests.get(judged.failure.test or "")
        if own and judged.verdict.basis != "correction":
            worst = min(own, key=lambda each: (_badness(each), each.verdict.preexisting))
            judged.verdict = replace(worst.verdict, reasons=(Reason("subtests"),))


def link_downstream(jobs: list[JobResult]) -> None:
    """Put the jobs of one run that failed only because another did under that one."""
    causes = [job for job in jobs if not job.is_green and not job.is_downstream]
    # A cancelled sibling explains nothing, and a job that swallowed its failures stopped nothing.
    causes = [job for job in causes if job.outcome != "unknown" and not job.job.swallowed] or causes
    causes.sort(key=lambda job: WORST_FIRST.index(job.outcome))
    # A leg waits for the leg with the same matrix values, as a benchmark does for its export.
    by_values = {_matrix_values(job): job for job in reversed(causes) if _matrix_values(job)}
    for job in jobs if causes else ():
        cause = by_values.get(_matrix_values(job), causes[0])
        if job.is_downstream and (worst := cause.worst):
            reason = Reason.of("caused-by", job=cause.job.name or cause.job.source)
            job.caused_by = cause
            for judged in job.failures:
                reasons = (*judged.verdict.reasons, reason)
                judged.verdict = replace(
                    judged.verdict, outcome=worst.verdict.outcome, reasons=reasons
                )


def _matrix_values(job: JobResult) -> str:
    return JobName.parse(job.job.name or "").matrix_text


def _badness(judged: Diagnosis) -> int:
    return WORST_FIRST.index(judged.verdict.outcome)


def _find_fall_out(failures: list[Diagnosis]) -> None:
    """The first cause wins over a peer's time-out, and over errors of a device that it broke."""
    first_error: dict[str | None, int] = {}
    breaker: dict[str | None, tuple[int, str]] = {}
    for position, judged in enumerate(failures):
        failure, rule = judged.failure, judged.evidence.rule
        if failure.passed_on_retry or judged.verdict.outcome == "unknown":
            continue
        broken = breaker.get(failure.step)
        if broken and found_in((broken[1],), failure.errors[:1]):
            judged.follows = broken[0]
        elif rule and rule.weak and rule.cause in _FALL_OUT_CAUSES and not failure.test:
            judged.follows = first_error.get(failure.step)
        if judged.follows is None:
            first_error.setdefault(failure.step, position)
            if rule and rule.breaks:
                breaker.setdefault(failure.step, (position, rule.breaks))


# Weak rules of the other causes name a mistake, which stands whatever came before it.
_FALL_OUT_CAUSES = ("driver", "oom", "network", "other")


def _matched_line(failure: Failure, match: RuleMatch | None) -> Headline | None:
    """The line that a rule excuses the failure by, unless that is the failure's own line."""
    if match is None or match.rule.verdict == "real":
        return None
    if found_in(match.rule.patterns, [failure.line]):
        return None
    line = failure.errors[match.index]
    if (end := end_of_match(match.rule, line)) > MAX_LINE - 50:
        line = f"{line[: MAX_LINE // 3]} … {line[end - MAX_LINE // 3 :]}"
    line = safe_line(line)
    numbers = failure.error_numbers
    number = numbers[match.index] if match.index < len(numbers) else failure.line_number
    excerpt = failure.excerpt
    if line not in excerpt:
        excerpt = "\n".join(failure.errors[max(0, match.index - 2) : match.index + 4])
    return Headline(line, number, excerpt)
