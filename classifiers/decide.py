"""The verdict table: the first row that applies decides."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from classifiers import guards
from classifiers.evidence import Evidence
from classifiers.flakes import flakes_that_excuse
from classifiers.rule import Rule
from classifiers.verdict import CAUSES, Reason, Verdict

_NO_ERROR = {"timeout": "timeout", "cancelled": "cancelled", "silent": "other"}
# A change can cause these by needing more, as well as the machine by having less.
_EXHAUSTION = ("oom", "disk")


def decide(evidence: Evidence) -> Verdict:
    verdict = next(found for row in _ROWS if (found := row(evidence)))
    remarks = tuple(_remarks(evidence, verdict))
    if not remarks:
        return verdict
    # Where a guard set an excuse aside, it is untrue that nothing shows one.
    is_guarded = any(remark.code.startswith("guard-") for remark in remarks)
    reasons = [each for each in verdict.reasons if not (is_guarded and each.code == "no-excuse")]
    return replace(verdict, reasons=(*reasons, *remarks))


def proves_a_flake(evidence: Evidence) -> bool:
    """Whether it is evidence for other failures. Only a pass on the same code ever is."""
    return not (_downstream(evidence) or _infra(evidence)) and bool(_passed_on_same_code(evidence))


def has_an_error(evidence: Evidence) -> bool:
    return evidence.kind not in _NO_ERROR and not (
        evidence.rule and evidence.rule.verdict == "unknown"
    )


def _corrected(evidence: Evidence) -> Verdict | None:
    history = evidence.history
    if not (
        history and history.correction and guards.correction_holds(history.correction, history)
    ):
        return None
    correction, rule = history.correction, evidence.rule
    cause = _cause(evidence)
    if correction.outcome == "infra":
        cause = rule.cause if rule and rule.verdict == "infra" else "runner"
    reason = Reason.of("corrected", who=correction.who, day=correction.time.date())
    return Verdict(correction.outcome, correction.cause or cause, "correction", (reason,))


def _downstream(evidence: Evidence) -> Verdict | None:
    if evidence.rule and evidence.rule.cause == "downstream":
        return _by_rule(evidence.rule, evidence)
    if evidence.kind == "downstream":
        return Verdict("unknown", "downstream", "rule", (Reason("gate"),))
    return None


def _infra(evidence: Evidence) -> Verdict | None:
    rule, history = evidence.rule, evidence.history
    if not rule or rule.verdict != "infra" or evidence.passed_on_retry:
        return None
    is_repeated = history and history.pr and history.cause_repeats
    if (
        is_repeated
        and rule.cause in _EXHAUSTION
        and history
        and history.base
        and history.base.green
    ):
        reason = Reason.of("exhausted", summary=rule.summary, branch=history.base.branch)
        return Verdict("real", _cause(evidence), "history", (reason,), rule=rule.id)
    return _by_rule(rule, evidence)


def _passed_on_same_code(evidence: Evidence) -> Verdict | None:
    later = evidence.history.later_pass if evidence.history else None
    if evidence.passed_on_retry:
        reason = Reason("retried")
    elif later and not later.changed_packages and evidence.kind != "cancelled":
        reason = Reason.of(
            "passed-attempt" if later.same_run else "passed-run", count=later.attempt
        )
    else:
        return None
    return Verdict("flaky", _cause(evidence), "retry", (reason,), rerun_may_help=True)


def _known_flake(evidence: Evidence) -> Verdict | None:
    flakes, history = flakes_that_excuse(evidence), evidence.history
    if not (flakes and history) or guards.doubt(history):
        return None
    days = (history.time - flakes[0].time).days
    code = "flaked-this-week" if days < 7 else "flaked-this-month"
    reason = Reason.of(code, count=len(flakes), sha=flakes[-1].sha[:7])
    return Verdict("flaky", _cause(evidence), "history", (reason,), rerun_may_help=True)


def _already_broken(evidence: Evidence) -> Verdict | None:
    base = evidence.history.base if evidence.history else None
    if not (base and base.has_same_failure and has_an_error(evidence)):
        return None
    if base.unmerged_pr:
        reason = Reason.of("inherited", count=base.unmerged_pr)
        return Verdict("real", _cause(evidence), "history", (reason,))
    reasons = [Reason.of("on-base", branch=base.branch, sha=base.sha[:7])]
    reasons += [Reason.of("base-fixed", branch=base.branch)] * base.since_fixed
    return Verdict("real", _cause(evidence), "history", tuple(reasons), preexisting=True)


def _suggested(evidence: Evidence) -> Verdict | None:
    suggestion = evidence.suggestion
    if not (suggestion and has_an_error(evidence)) or guards.doubt(evidence.history):
        return None
    cause = (suggestion.cause or "runner") if suggestion.outcome == "infra" else _cause(evidence)
    reason = Reason.of(
        "model",
        outcome=suggestion.outcome,
        confidence=f"{suggestion.confidence:.0%}",
        terms=", ".join(suggestion.terms),
    )
    return Verdict(suggestion.outcome, cause, "model", (reason,))


def _real(evidence: Evidence) -> Verdict | None:
    if not has_an_error(evidence):
        return None
    if evidence.rule and evidence.rule.verdict == "real":
        return replace(_by_rule(evidence.rule, evidence), cause=_cause(evidence), basis="default")
    return Verdict("real", _cause(evidence), "default", (Reason("no-excuse"),))


def _unknown(evidence: Evidence) -> Verdict:
    if evidence.kind not in _NO_ERROR and evidence.rule:
        return replace(_by_rule(evidence.rule, evidence), basis="default")
    return Verdict("unknown", _NO_ERROR[evidence.kind], "default", (Reason(evidence.kind),))


_ROWS: tuple[Callable[[Evidence], Verdict | None], ...] = (
    _corrected,
    _downstream,
    _infra,
    _passed_on_same_code,
    _known_flake,
    _already_broken,
    _suggested,
    _real,
    _unknown,
)


def _remarks(evidence: Evidence, verdict: Verdict) -> Iterator[Reason]:
    """What the reader should know although it did not decide the verdict."""
    if evidence.swallowed and not evidence.passed_on_retry:
        yield Reason("swallowed")
    if (history := evidence.history) is None:
        return
    if verdict.outcome == "real" and verdict.basis != "correction":
        if history.later_pass and history.later_pass.changed_packages:
            yield Reason.of(
                "dependency-fix", packages=", ".join(history.later_pass.changed_packages)
            )
        had_excuse = flakes_that_excuse(evidence) or evidence.suggestion or history.correction
        if had_excuse and (doubt := guards.doubt(history)):
            yield doubt
    elif verdict.outcome == "flaky" and history.changes_test:
        yield Reason("flake-in-changed-test")
    elif verdict.cause == "oom" and history.pr and history.base and history.base.green:
        yield Reason.of("first-oom", branch=history.base.branch)
    elif verdict.cause == "driver" and history.changes_environment:
        yield Reason("changed-environment")


def _by_rule(rule: Rule, evidence: Evidence) -> Verdict:
    advice = (evidence.from_fork and rule.fork_advice) or rule.advice
    reason = Reason.of("rule", summary=rule.summary, id=rule.id)
    # Secrets are withheld from a fork on every attempt.
    rerun = rule.rerun and not (evidence.from_fork and rule.cause in ("hf-auth", "credentials"))
    return Verdict(rule.verdict, rule.cause, "rule", (reason,), advice, rule.id, rerun)


def _cause(evidence: Evidence) -> str:
    rule = evidence.rule
    if rule and rule.verdict == "real" and not (rule.weak and evidence.kind in ("test", "build")):
        return rule.cause
    return evidence.kind if evidence.kind in CAUSES["real"] else "other"
