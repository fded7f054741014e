"""Group the failures of some jobs into findings, one per cause, and sum those up by attribution."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from classifiers.verdict import EXCUSED, Attribution, Verdict
from triage.analysis.results import Classification, Diagnosis, JobResult
from triage.core.reproduce import shown_details
from triage.core.safe_text import safe_line
from triage.environment.difference import EnvironmentChange, common_environment_change
from triage.environment.matrix import failing_matrix_values

if TYPE_CHECKING:
    from triage.blame.relevance import RelatedChange

_SHOWN_DETAILS = ("op", "status", "signal", "versions", "reproduce")


@dataclass(slots=True)
class Finding:
    """Failures that have the same cause and verdict, and are shown as one."""

    example: Diagnosis
    """The failure whose error and verdict are shown for all."""
    job: JobResult
    """The job that `example` is from."""
    members: list[Diagnosis] = field(default_factory=list)
    jobs: dict[str, None] = field(default_factory=dict)
    """The names of the members' jobs, as an ordered set."""
    downstream: list[str] = field(default_factory=list)
    """The names of the jobs that failed only because one of `jobs` did."""
    environment_change: EnvironmentChange | None = None
    """The versions that changed when these failures began."""
    other_examples: list[Diagnosis] = field(default_factory=list)
    """If one update caused several clusters: a failure of each cluster but that of `example`."""
    only_on: str | None = None
    """The matrix values that the failing jobs have and no passing job has."""

    @property
    def only_on_to_show(self) -> str | None:
        """`only_on`, unless it merely repeats a part of the name of the one job that failed."""
        red_legs = {name for each in self.members for name in each.red_legs}
        return self.only_on if max(len(self.jobs), len(red_legs)) > 1 else None

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(each.failure.test for each in self.members if each.failure.test))

    @property
    def related_changes(self) -> list[RelatedChange]:
        """The changed files that are related to any of its failures, each once, closest first."""
        related = (
            change for each in (self.example, *self.members) for change in each.related_changes
        )
        by_path: dict[str, RelatedChange] = {}
        for change in sorted(related, key=lambda change: change.distance):
            by_path.setdefault(change.path, change)
        return list(by_path.values())

    @property
    def other_errors(self) -> list[str]:
        lines = dict.fromkeys(each.shown.line for each in self.other_examples)
        return [line for line in lines if line and line != self.example.shown.line]

    @property
    def details(self) -> dict[str, str]:
        details = shown_details(self.example.failure)
        return {name: details[name] for name in _SHOWN_DETAILS if name in details}


class Summary:
    """The findings of some jobs, by attribution. Every format takes its opening line from this."""

    def __init__(self, classification: Classification) -> None:
        self.classification = classification
        self.findings = findings_of(classification)
        self.by_attribution: dict[Attribution, list[Finding]] = {each: [] for each in Attribution}
        for finding in self.findings:
            self.by_attribution[self.attribution_of(finding.example.verdict)].append(finding)

    def attribution_of(self, verdict: Verdict) -> Attribution:
        return verdict.attribution


def job_label(result: JobResult) -> str:
    """Return the job's name or, if it has none, the path that it was read from."""
    return result.job.name or safe_line(result.job.source)


def findings_of(classification: Classification) -> list[Finding]:
    """Return the findings of all the jobs, those with the worst verdict first."""
    findings = _join_by_update(_group_by_cause(classification.jobs))
    _set_only_on(findings, classification.jobs)
    return sorted(findings, key=_rank)


def _group_by_cause(results: list[JobResult]) -> list[Finding]:
    findings: dict[Hashable, Finding] = {}
    # Results are not hashable, so these two are keyed by id().
    main_finding: dict[int, Finding] = {}
    upstream = _upstream_jobs(results)
    labels = Counter(map(job_label, results))
    for result in results:
        if id(result) in upstream:
            continue
        label, worst = job_label(result), result.worst
        if labels[label] > 1:
            label += f" ({safe_line(result.job.source)})"
        for diagnosis in result.failures:
            if diagnosis.failure.has_subtests and diagnosis is not worst:
                continue
            index = diagnosis.cause_index
            cause = diagnosis if index is None else result.failures[index]
            has_other_outcome = cause.verdict.outcome != diagnosis.verdict.outcome
            has_other_rate = cause.verdict.intermittent != diagnosis.verdict.intermittent
            is_quarantined = cause.verdict.quarantined or diagnosis.verdict.quarantined
            if has_other_outcome or has_other_rate or is_quarantined:
                cause = diagnosis
            finding = findings.setdefault(_cause_key(cause), Finding(cause, result))
            finding.members.append(diagnosis)
            finding.jobs[label] = None
            # A failure that the change may have caused must not hide behind an excused one.
            is_doubtful = diagnosis.verdict.attribution is Attribution.DOUBTFUL
            if is_doubtful and finding.example.verdict.attribution in EXCUSED:
                finding.example, finding.job = diagnosis, result
            if diagnosis is worst:
                main_finding[id(result)] = finding
    for result in results:
        if id(result) in upstream:
            main_finding[id(upstream[id(result)])].downstream.append(job_label(result))
    return list(findings.values())


def _upstream_jobs(results: list[JobResult]) -> dict[int, JobResult]:
    """Map the id() of each downstream job to the job in `results` that made it fail."""
    failed = [each for each in results if each.failures and not each.caused_by]
    by_id = {id(each): each for each in failed}
    # A `caused_by` that was loaded from the store is a copy, which only its name can match.
    by_name = {each.job.name: each for each in failed}
    upstream = {}
    for result in results:
        cause = result.caused_by
        if cause and (found := by_id.get(id(cause)) or by_name.get(cause.job.name)):
            upstream[id(result)] = found
    return upstream


def _cause_key(diagnosis: Diagnosis) -> Hashable:
    verdict = diagnosis.verdict
    # An infra fault hits whatever code is running, so its stacks differ: group it by its rule.
    rule = verdict.rule if verdict.outcome == "infra" else None
    error = rule or diagnosis.cluster or diagnosis.shown.line
    # A new failure must not hide among those with its error that are intermittent or on the base.
    attribution = verdict.attribution if verdict.outcome == "real" else None
    # The first reason of a quarantined failure is its entry's, which others must not seem to have.
    entry = verdict.quarantined and verdict.reasons[0]
    return verdict.outcome, verdict.cause, attribution, verdict.allowed_to_fail, entry, error


def _join_by_update(findings: list[Finding]) -> list[Finding]:
    """Merge the real findings that began with the same update into the largest of them."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        verdict = finding.example.verdict
        if verdict.outcome == "real" and not verdict.quarantined:
            finding.environment_change = common_environment_change(
                each.environment_change for each in finding.members
            )
        change = finding.environment_change
        if change and change.incident:
            # A failure that only this PR has must not hide among those that other PRs have too.
            is_only_on_this_pr = bool(change.doubt)
            groups[change.incident, verdict.attribution, is_only_on_this_pr].append(finding)
        else:
            groups[id(finding)].append(finding)
    return [_merge(group) for group in groups.values()]


def _merge(findings: list[Finding]) -> Finding:
    largest, *rest = sorted(findings, key=lambda each: -len(each.members))
    largest.environment_change = common_environment_change(
        each.environment_change for each in (largest, *rest)
    )
    for other in rest:
        largest.other_examples.append(other.example)
        largest.members += other.members
        largest.jobs |= other.jobs
        largest.downstream += other.downstream
    return largest


def _set_only_on(findings: list[Finding], results: list[JobResult]) -> None:
    passed = {name for result in results for name in result.green_legs}
    passed |= {result.job.name for result in results if result.job.name and result.is_green}
    if not passed:
        return
    job_names = {id(each): result.job.name or "" for result in results for each in result.failures}
    only_on = cache(lambda failed: failing_matrix_values(failed, passed))
    for finding in findings:
        if finding.example.verdict.outcome != "real" or finding.example.verdict.intermittent:
            continue
        failed = {
            name for each in finding.members for name in (job_names[id(each)], *each.red_legs)
        }
        # A job without a name could have any matrix values.
        if "" not in failed:
            finding.only_on = only_on(frozenset(failed))


def _rank(finding: Finding) -> tuple[bool, tuple[int, ...], float]:
    distance = min((each.distance for each in finding.related_changes), default=math.inf)
    verdict = finding.example.verdict
    return verdict.allowed_to_fail, verdict.worst_first, distance
