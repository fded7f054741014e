"""Failures as people want them: one finding per cause, the worst first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache

from classifiers.verdict import WORST_FIRST, Verdict
from triage.analysis.results import Classification, Diagnosis, JobResult
from triage.core.safe_text import safe_line
from triage.environment.difference import EnvironmentChange, common_environment_change
from triage.environment.matrix import separating
from triage.render import words
from triage.render.words import count

_DETAILS = ("op", "status", "signal", "versions", "reproduce")


@dataclass(slots=True)
class Finding:
    first: Diagnosis
    job: JobResult
    members: list[Diagnosis] = field(default_factory=list)
    jobs: dict[str, None] = field(default_factory=dict)
    downstream: list[str] = field(default_factory=list)
    environment_change: EnvironmentChange | None = None
    """What moved in the environment when it began."""
    others: list[Diagnosis] = field(default_factory=list)
    """In an incident, the first failure of each cluster but that of `first`."""
    only_on: str | None = None
    """The matrix values that its red legs have and no green leg has."""

    @property
    def other_errors(self) -> list[str]:
        lines = dict.fromkeys(each.shown.line for each in self.others)
        return [line for line in lines if line and line != self.first.shown.line]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(m.failure.test for m in self.members if m.failure.test))

    @property
    def size(self) -> str:
        """Such as "3 tests in 12 jobs", or nothing for one failure."""
        tests, jobs = len(self.tests), len(self.jobs)
        parts = [count(tests, "test")] * (tests > 1) + [count(jobs, "job")] * (jobs > 1)
        return " in ".join(parts)

    @property
    def place(self) -> str:
        failure = self.first.shown
        line = f", line {failure.line_number}" if failure.line_number else ""
        return f"{failure.document or job_label(self.job)}{line}"

    @property
    def details(self) -> dict[str, str]:
        known = self.first.failure.details
        return {name: known[name] for name in _DETAILS if name in known}

    def explanation(self) -> list[str]:
        signature = self.first.signature
        parts = {
            "fingerprint": signature.fingerprint,
            "type": signature.error_type,
            "frames": " < ".join(signature.frames),
            "message": signature.message,
            "subject": signature.subject,
            "test": signature.test if signature.uses_test else "",
        }
        lines = [f"{name}: {value}" for name, value in parts.items() if value]
        if signature.is_generic:
            lines.append("too generic to join any other failure")
        links = (
            f"{member.failure.test or member.signature.fingerprint} {words.why_joined(member.link)}"
            for member in self.members
            if member.link
        )
        return lines + list(dict.fromkeys(links))[:10]


def job_label(job: JobResult) -> str:
    return job.job.name or safe_line(job.job.source)


def findings_of(triage: Classification) -> list[Finding]:
    groups: dict[Hashable, Finding] = {}
    explains: dict[int, Finding] = {}
    names = Counter(map(job_label, triage.jobs))
    causes = _causes(triage)
    for job in (job for job in triage.jobs if id(job) not in causes):
        label = job_label(job)
        label = f"{label} ({safe_line(job.job.source)})" if names[label] > 1 else label
        worst = job.worst
        for judged in job.failures:
            if judged.failure.has_subtests and judged is not worst:
                continue
            cause = judged if judged.follows is None else job.failures[judged.follows]
            cause = cause if cause.verdict.outcome == judged.verdict.outcome else judged
            finding = groups.setdefault(_key(cause), Finding(cause, job))
            finding.members.append(judged)
            finding.jobs[label] = None
            if judged is worst:
                explains[id(job)] = finding
    for job in triage.jobs:
        if id(job) in causes:
            explains[id(causes[id(job)])].downstream.append(job_label(job))
    findings = _with_incidents_joined(list(groups.values()))
    _add_only_on(findings, triage)
    return sorted(findings, key=_rank)


def answer(triage: Classification, findings: list[Finding]) -> str:
    """The one sentence that says whether the change is at fault."""
    verdicts = [finding.first.verdict for finding in findings]
    tally = Counter(map(_standing, verdicts))
    parts = []
    if real := tally["real"]:
        parts.append(f"{count(real, 'real failure')} need{'s' * (real == 1)} your attention")
    if unknown := tally["unknown"]:
        parts.append(f"{count(unknown, 'failure')} could not be explained")
    kinds = ("already broken", "infra", "likely infra", "flaky", "likely flaky")
    if others := ", ".join(f"{tally[kind]:,} {kind}" for kind in kinds if tally[kind]):
        parts.append(f"others: {others}" if parts else f"no sign of a new real failure: {others}")
    if refused := len(triage.refusals):
        parts.append(f"{count(refused, 'input')} could not be read")
    if triage.jobs and not findings:
        parts.insert(0, f"{count(len(triage.jobs), 'job')} passed")
    sentence = "; ".join(parts)
    return f"{sentence[:1].upper()}{sentence[1:]}."


def some_of(names: list[str], most: int) -> list[str]:
    return (
        names if len(names) <= most else [*names[: most - 1], f"and {len(names) - most + 1:,} more"]
    )


def _causes(triage: Classification) -> dict[int, JobResult]:
    """By a downstream job's id. A cause from the store is a copy of one of these jobs, or none."""
    red = [job for job in triage.jobs if job.failures and not job.caused_by]
    by_id, by_name = {id(job): job for job in red}, {job.job.name: job for job in red}
    found = (
        (job, by_id.get(id(job.caused_by)) or by_name.get(job.caused_by.job.name))
        for job in triage.jobs
        if job.caused_by
    )
    return {id(job): cause for job, cause in found if cause}


def _with_incidents_joined(findings: list[Finding]) -> list[Finding]:
    """Clusters that began with the same change are one finding, led by the largest."""
    incidents: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        verdict = finding.first.verdict
        if verdict.outcome == "real":
            finding.environment_change = common_environment_change(
                each.environment_change for each in finding.members
            )
        incident = finding.environment_change and finding.environment_change.incident
        # What only this PR has must not hide among failures that others have too.
        is_only_here = bool(finding.environment_change and finding.environment_change.doubt)
        key = (incident, verdict.preexisting, is_only_here) if incident else id(finding)
        incidents.setdefault(key, []).append(finding)
    joined = []
    for parts in incidents.values():
        lead, *rest = sorted(parts, key=lambda part: -len(part.members))
        lead.environment_change = common_environment_change(
            part.environment_change for part in (lead, *rest)
        )
        for part in rest:
            lead.others.append(part.first)
            lead.members += part.members
            lead.jobs |= part.jobs
            lead.downstream += part.downstream
        joined.append(lead)
    return joined


def _add_only_on(findings: list[Finding], triage: Classification) -> None:
    green = {leg for job in triage.jobs for leg in job.green_legs}
    green |= {job.job.name for job in triage.jobs if job.job.name and job.is_green}
    if not green:
        return
    leg_of = {id(each): job.job.name or "" for job in triage.jobs for each in job.failures}
    tell = cache(lambda red: separating(red, green))
    for finding in (each for each in findings if each.first.verdict.outcome == "real"):
        red = {leg for each in finding.members for leg in (leg_of[id(each)], *each.red_legs)}
        finding.only_on = None if "" in red else tell(frozenset(red))


def _standing(verdict: Verdict) -> str:
    if verdict.preexisting:
        return "already broken"
    return f"likely {verdict.outcome}" if verdict.basis == "model" else verdict.outcome


def _key(judged: Diagnosis) -> Hashable:
    verdict = judged.verdict
    # An infra fault strikes wherever the code happens to be, so its stacks differ.
    same = verdict.rule if verdict.outcome == "infra" else None
    return (
        verdict.outcome,
        verdict.cause,
        verdict.preexisting,
        same or judged.cluster or judged.shown.line,
    )


def _rank(finding: Finding) -> tuple[int, bool]:
    verdict = finding.first.verdict
    return WORST_FIRST.index(verdict.outcome), verdict.preexisting
