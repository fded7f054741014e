"""Converts failures, signatures and verdicts to and from the JSON in the database.

Its keys are the names of dataclass fields, and later releases must be able to read it. So a new
field needs a default, and no field may be renamed.
"""

from dataclasses import asdict, fields
from typing import Any

from classifiers.evidence import Evidence, Suggestion
from classifiers.rule import Rule
from classifiers.verdict import FailureRate, Reason, Verdict
from triage.analysis.results import Candidate, Diagnosis, Headline
from triage.core.failure import Failure, Frame
from triage.fingerprint.signature import Signature

_JsonObject = dict[str, Any]
_RULE_FIELDS = ("id", "verdict", "cause", "summary", "weak", "rerun", "advice", "fork_advice")


def facts_of(diagnosis: Diagnosis) -> _JsonObject:
    """Return the `facts` column: what is needed to decide the failure again without its log."""
    failure = diagnosis.failure
    rule, suggestion = diagnosis.evidence.rule, diagnosis.evidence.suggestion
    values = {field.name: getattr(failure, field.name) for field in fields(failure)}
    values["frames"] = [[f.file, f.function, f.line, f.native] for f in failure.frames]
    facts = {
        "failure": {name: value for name, value in values.items() if value or name == "line"},
        "rule": rule and {name: getattr(rule, name) for name in _RULE_FIELDS},
        "suggestion": suggestion and asdict(suggestion),
        "follows": diagnosis.cause_index,
    }
    if diagnosis.headline:
        headline = asdict(diagnosis.headline)
        facts["headline"] = {name: value for name, value in headline.items() if value != ()}
    return facts


def headline_from(facts: _JsonObject) -> Headline | None:
    if not (values := facts.get("headline")):
        return None
    candidates = tuple(Candidate(**each) for each in values.get("candidates", ()))
    return Headline(**values | {"candidates": candidates})


def failure_from(facts: _JsonObject) -> Failure:
    values = _with_tuples(facts["failure"])
    values["frames"] = tuple(Frame(*frame) for frame in values.get("frames", ()))
    return Failure(**values)


def diagnosis_from(
    row: Any, swallowed: bool, from_fork: bool, decoded: Signature | None = None
) -> Diagnosis:
    """Return the diagnosis in a row of `failures` joined with its signature, if not `decoded`."""
    facts, failure = row.facts, failure_from(row.facts)
    rule = facts["rule"] and Rule(**facts["rule"])
    suggestion = facts["suggestion"] and Suggestion(**_with_tuples(facts["suggestion"]))
    signature = decoded or signature_from(row.parts)
    evidence = Evidence(
        failure.kind, rule, failure.passed_on_retry, swallowed, from_fork, suggestion
    )
    diagnosis = Diagnosis(failure, signature, evidence, verdict_from(row), facts["follows"])
    diagnosis.cluster, diagnosis.headline = row.cluster, headline_from(facts)
    return diagnosis


def parts_of(signature: Signature) -> _JsonObject:
    """Return the `parts` column of the `signatures` table."""
    return {field.name: getattr(signature, field.name) for field in fields(signature)}


def signature_from(parts: _JsonObject) -> Signature:
    return Signature(**_with_tuples(parts))


def verdict_columns(verdict: Verdict) -> _JsonObject:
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
            "intermittent": verdict.intermittent,
        },
    }


def verdict_from(row: Any) -> Verdict:
    """Return the verdict in a row that has the columns of `verdict_columns`."""
    decision = dict(row.decision)
    reasons = tuple(Reason(code, tuple(facts.items())) for code, facts in decision.pop("reasons"))
    if rate := decision.get("intermittent"):
        decision["intermittent"] = FailureRate(*rate)
    return Verdict(
        row.verdict, row.cause, row.basis, reasons, preexisting=row.preexisting, **decision
    )


def _with_tuples(values: _JsonObject) -> _JsonObject:
    return {name: tuple(each) if type(each) is list else each for name, each in values.items()}
