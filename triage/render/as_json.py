"""The JSON of `--json`, which programs depend on. Fields may be added, and never removed."""

from __future__ import annotations

import json
from typing import Any

from triage.analysis.results import Classification, Diagnosis, JobResult
from triage.environment.difference import EnvironmentChange
from triage.render import words
from triage.render.changes import what_changed
from triage.views.findings import Finding, findings_of

SCHEMA = 1


def render_json(triage: Classification, explain: bool = False) -> str:
    errors = [{"source": each.source, "message": each.message} for each in triage.refusals]
    findings = {id(each): finding for finding in findings_of(triage) for each in finding.members}
    jobs = [_job(job, explain, findings) for job in triage.jobs]
    return json.dumps({"schema": SCHEMA, "jobs": jobs, "errors": errors})


def _job(job: JobResult, explain: bool, findings: dict[int, Finding]) -> dict[str, Any]:
    worst = job.worst
    return {
        "source": job.job.source,
        "name": job.job.name,
        "verdict": job.outcome,
        "cause": worst.verdict.cause if worst else None,
        "headline": (worst.shown.line or None) if worst else None,
        "swallowed": job.job.swallowed,
        "caused_by": job.caused_by.job.name if job.caused_by else None,
        "warnings": job.job.warnings,
        "failures": [
            failure_json(judged, explain) | _in_finding(findings.get(id(judged)))
            for judged in job.failures
        ],
    }


def _in_finding(finding: Finding | None) -> dict[str, str | None]:
    return {
        "incident": finding.environment_change.incident
        if finding and finding.environment_change
        else None,
        "only_on": finding.only_on if finding else None,
    }


def _shift(environment_change: EnvironmentChange) -> dict[str, Any]:
    return {
        "summary": what_changed(environment_change),
        "since": environment_change.since_sha,
        "changes": [
            {"name": c.name, "old": c.old, "new": c.new} for c in environment_change.changes
        ],
        "other_changes": environment_change.others,
        "unmatched": environment_change.unmatched,
        "other_prs": environment_change.other_prs,
    }


def failure_json(judged: Diagnosis, explain: bool = False) -> dict[str, Any]:
    failure, verdict, signature = judged.shown, judged.verdict, judged.signature
    fields: dict[str, Any] = {
        "test": failure.test,
        "verdict": verdict.outcome,
        "cause": verdict.cause,
        "basis": verdict.basis,
        "preexisting": verdict.preexisting,
        "line": failure.line,
        "line_number": failure.line_number,
        "excerpt": failure.excerpt,
        "fingerprint": signature.fingerprint,
        "cluster": judged.cluster,
        "reasons": words.reasons(verdict),
        "advice": words.advice(verdict),
        "rule": verdict.rule,
        "rerun_may_help": verdict.rerun_may_help,
        "step": failure.step,
        "document": failure.document,
        "details": failure.details,
        "what_changed": _shift(judged.environment_change) if judged.environment_change else None,
    }
    if explain:
        fields["explain"] = {
            "type": signature.error_type or None,
            "frames": signature.frames,
            "message": signature.message,
            "test": (signature.test or None) if signature.uses_test else None,
            "subject": signature.subject or None,
            "joined": words.why_joined(judged.link) if judged.link else None,
        }
    return fields
