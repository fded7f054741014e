"""The output of `--json`. Programs depend on it, so fields may be added but never removed."""

import json
from dataclasses import asdict
from typing import Any

from triage.analysis.results import Classification, Diagnosis, JobResult
from triage.core.reproduce import shown_details
from triage.environment.difference import EnvironmentChange
from triage.render import words
from triage.views.findings import Finding, findings_of

SCHEMA = 1


def render_json(classification: Classification, explain: bool = False) -> str:
    errors = [{"source": each.source, "message": each.message} for each in classification.refusals]
    findings = findings_of(classification)
    finding_of = {id(member): finding for finding in findings for member in finding.members}
    jobs = [_job_json(result, explain, finding_of) for result in classification.jobs]
    return json.dumps({"schema": SCHEMA, "jobs": jobs, "errors": errors})


def failure_json(diagnosis: Diagnosis, explain: bool = False) -> dict[str, Any]:
    failure, verdict, signature = diagnosis.shown, diagnosis.verdict, diagnosis.signature
    change = diagnosis.environment_change
    fields: dict[str, Any] = {
        "test": failure.test,
        "verdict": verdict.outcome,
        "cause": verdict.cause,
        "basis": verdict.basis,
        "preexisting": verdict.preexisting,
        "quarantined": verdict.quarantined,
        "intermittent": verdict.intermittent._asdict() if verdict.intermittent else None,
        "related_changes": [each.path for each in diagnosis.related_changes],
        "line": failure.line,
        "line_number": failure.line_number,
        "excerpt": failure.excerpt,
        "fingerprint": signature.fingerprint,
        "cluster": diagnosis.cluster,
        "reasons": words.reasons(verdict),
        "advice": words.advice(verdict),
        "rule": verdict.rule,
        "rerun_may_help": verdict.rerun_may_help,
        "step": failure.step,
        "document": failure.document,
        "details": shown_details(failure),
        "what_changed": _change_json(change) if change else None,
    }
    if explain:
        fields["explain"] = {
            "type": signature.error_type or None,
            "frames": signature.frames,
            "assertion": signature.assertion_kind or None,
            "source": signature.statements,
            "message": signature.message,
            "values": signature.values or None,
            "test": (signature.test or None) if signature.uses_test else None,
            "subject": signature.subject or None,
            "joined": words.why_joined(diagnosis.link) if diagnosis.link else None,
            "candidates": [asdict(each) for each in diagnosis.candidates],
        }
    return fields


def _job_json(result: JobResult, explain: bool, finding_of: dict[int, Finding]) -> dict[str, Any]:
    worst, failures = result.worst, []
    for diagnosis in result.failures:
        finding = finding_of.get(id(diagnosis))
        change = finding and finding.environment_change
        shared = {"incident": change and change.incident, "only_on": finding and finding.only_on}
        failures.append(failure_json(diagnosis, explain) | shared)
    return {
        "source": result.job.source,
        "name": result.job.name,
        "verdict": result.outcome,
        "cause": worst.verdict.cause if worst else None,
        "headline": (worst.shown.line or None) if worst else None,
        "swallowed": result.job.swallowed,
        "allowed_to_fail": any(each.verdict.allowed_to_fail for each in result.failures),
        "caused_by": result.caused_by.job.name if result.caused_by else None,
        "warnings": result.job.warnings,
        "failures": failures,
    }


def _change_json(change: EnvironmentChange) -> dict[str, Any]:
    changes = [{"name": each.name, "old": each.old, "new": each.new} for each in change.changes]
    return {
        "summary": words.what_changed(change),
        "since": change.since_sha,
        "changes": changes,
        "other_changes": change.others,
        "unmatched": change.unmatched,
        "other_prs": change.other_prs,
    }
