"""Failures, signatures and verdicts as the JSON that is stored.

Stored JSON outlives releases: a new field needs a default, and no field may be renamed.
"""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import Any

from classifiers.evidence import Evidence, Suggestion
from classifiers.rule import Rule
from classifiers.verdict import Reason, Verdict
from triage.analysis.results import Diagnosis, Headline
from triage.core.failure import Failure, Frame
from triage.fingerprint.signature import Signature

Json = dict[str, Any]
_RULE_FIELDS = ("id", "verdict", "cause", "summary", "weak", "rerun", "advice", "fork_advice")


def facts_of(judged: Diagnosis) -> Json:
    failure, rule, suggestion = judged.failure, judged.evidence.rule, judged.evidence.suggestion
    told = {field.name: getattr(failure, field.name) for field in fields(failure)}
    told["frames"] = [[f.file, f.function, f.line, f.native] for f in failure.frames]
    return {
        "failure": {name: value for name, value in told.items() if value or name == "line"},
        "rule": rule and {name: getattr(rule, name) for name in _RULE_FIELDS},
        "suggestion": suggestion and asdict(suggestion),
        "follows": judged.follows,
    } | ({"headline": asdict(judged.headline)} if judged.headline else {})


def headline_from(facts: Json) -> Headline | None:
    return Headline(**facts["headline"]) if "headline" in facts else None


def failure_from(facts: Json) -> Failure:
    told = _with_tuples(facts["failure"])
    told["frames"] = tuple(Frame(*frame) for frame in told.get("frames", ()))
    return Failure(**told)


def evidence_from(facts: Json, failure: Failure, swallowed: bool, from_fork: bool) -> Evidence:
    rule = facts["rule"] and Rule(**facts["rule"])
    suggestion = facts["suggestion"] and Suggestion(**_with_tuples(facts["suggestion"]))
    return Evidence(failure.kind, rule, failure.passed_on_retry, swallowed, from_fork, suggestion)


def parts_of(signature: Signature) -> Json:
    return {field.name: getattr(signature, field.name) for field in fields(signature)}


def signature_from(parts: Json) -> Signature:
    return Signature(**_with_tuples(parts))


def verdict_columns(verdict: Verdict) -> Json:
    return {
        "verdict": verdict.outcome,
        "cause": verdict.cause,
        "basis": verdict.basis,
        "preexisting": verdict.preexisting,
        "decision": {
            "reasons": [[reason.code, dict(reason.facts)] for reason in verdict.reasons],
            "advice": verdict.advice,
            "rule": verdict.rule,
            "rerun_may_help": verdict.rerun_may_help,
        },
    }


def verdict_from(row: Any) -> Verdict:
    decision = dict(row.decision)
    reasons = tuple(Reason(code, tuple(facts.items())) for code, facts in decision.pop("reasons"))
    return Verdict(
        row.verdict, row.cause, row.basis, reasons, preexisting=row.preexisting, **decision
    )


def _with_tuples(values: Json) -> Json:
    return {name: tuple(each) if isinstance(each, list) else each for name, each in values.items()}
