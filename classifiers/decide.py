"""The verdict table, which turns the evidence about one failure into a verdict.

To add a row:

1. If it needs a new fact, add a field to `Evidence` or `History` in evidence.py. The fields of
   `History` are filled in by triage/history/evidence.py.
2. Write a function here that returns a `Verdict`, or None if the row does not apply. If it
   excuses a failure because of other failures, it must check `triggered_guard`.
3. Call it at its place in `decide`.
4. Give each new `Reason` code a sentence in triage/render/words.py.
5. Add the row to docs/verdicts.md and to tests/classifiers/test_decide.py.
"""

from collections.abc import Iterator
from dataclasses import replace

from classifiers.evidence import Evidence, History, WatchedFailures
from classifiers.flakes import NEVER_KNOWN_FLAKY, flakes_that_excuse, is_proven_for_repository
from classifiers.guards import correction_applies, triggered_guard
from classifiers.rule import Rule
from classifiers.verdict import CAUSES, FailureRate, Reason, Verdict

# The kinds of failure that show no error, and the cause that each is reported with.
_KINDS_WITHOUT_ERROR = {"timeout": "timeout", "cancelled": "cancelled", "silent": "other"}


def decide(evidence: Evidence) -> Verdict:
    """Return the verdict of the first row that applies."""
    verdict = (
        _corrected_by_maintainer(evidence)
        or _caused_by_another_job(evidence)
        or _matches_infra_rule(evidence)
        or _passed_on_same_code(evidence)
        or _known_flake(evidence)
        or _intermittent(evidence)
        or _also_fails_on_base(evidence)
        or _suggested_by_model(evidence)
        or _real_by_default(evidence)
        or _unknown(evidence)
    )
    remarks = tuple(_remarks(evidence, verdict))
    if not remarks:
        return verdict
    reasons = verdict.reasons
    if any(remark.code.startswith(("guard-", "flaky-but-")) for remark in remarks):
        # There was an excuse, although it does not apply here, so "no-excuse" would be untrue.
        reasons = tuple(each for each in reasons if each.code != "no-excuse")
    return replace(verdict, reasons=reasons + remarks)


def proves_a_flake(evidence: Evidence) -> bool:
    """Return whether this failure counts as a flake when later failures are decided.

    Only a pass on the same code does. A failure that history or a model excused never does.
    """
    if _caused_by_another_job(evidence) or _matches_infra_rule(evidence):
        return False
    return _passed_on_same_code(evidence) is not None


def has_an_error(evidence: Evidence) -> bool:
    """Return whether the failure shows an error, unlike a bare time-out or cancellation."""
    rule_says_unknown = evidence.rule is not None and evidence.rule.verdict == "unknown"
    return not rule_says_unknown and evidence.kind not in _KINDS_WITHOUT_ERROR


def _corrected_by_maintainer(evidence: Evidence) -> Verdict | None:
    history = evidence.history
    if not (history and history.correction and correction_applies(history.correction, history)):
        return None
    correction, rule = history.correction, evidence.rule
    cause = _cause_in_code(evidence)
    if correction.outcome == "infra":
        cause = rule.cause if rule and rule.verdict == "infra" else "runner"
    reason = Reason.of("corrected", who=correction.who, day=correction.time.date())
    return Verdict(correction.outcome, correction.cause or cause, "correction", (reason,))


def _caused_by_another_job(evidence: Evidence) -> Verdict | None:
    if evidence.rule and evidence.rule.cause == "downstream":
        return _verdict_of_rule(evidence.rule, evidence)
    if evidence.kind == "downstream":
        return Verdict("unknown", "downstream", "rule", (Reason("gate"),))
    return None


def _matches_infra_rule(evidence: Evidence) -> Verdict | None:
    """Return `infra`, or `real` if a PR keeps exhausting memory or disk and its base does not."""
    rule, history = evidence.rule, evidence.history
    if not rule or rule.verdict != "infra" or evidence.passed_on_retry:
        return None
    keeps_running_out = rule.cause in ("oom", "disk") and history and history.cause_repeats
    if keeps_running_out and (branch := _green_base_branch(history)):
        reason = Reason.of("exhausted", summary=rule.summary, branch=branch)
        return Verdict("real", _cause_in_code(evidence), "history", (reason,), rule=rule.id)
    return _verdict_of_rule(rule, evidence)


def _passed_on_same_code(evidence: Evidence) -> Verdict | None:
    later = evidence.history.later_pass if evidence.history else None
    if evidence.passed_on_retry:
        reason = Reason("retried")
    elif later and not later.changed_packages and evidence.kind != "cancelled":
        code = "passed-attempt" if later.same_run else "passed-run"
        reason = Reason.of(code, count=later.attempt)
    else:
        return None
    return Verdict("flaky", _cause_in_code(evidence), "retry", (reason,), rerun_may_help=True)


def _known_flake(evidence: Evidence) -> Verdict | None:
    flakes, history = flakes_that_excuse(evidence), evidence.history
    if not (flakes and history) or triggered_guard(history):
        return None
    days = (history.time - flakes[0].time).days
    code = "flaked-this-week" if days < 7 else "flaked-this-month"
    reason = Reason.of(code, count=len(flakes), sha=flakes[-1].sha[:7])
    return Verdict("flaky", _cause_in_code(evidence), "history", (reason,), rerun_may_help=True)


def _intermittent(evidence: Evidence) -> Verdict | None:
    """Return `real` with the failure's rate. Only a pass on the same code can make it `flaky`."""
    past, history = _intermittent_past(evidence), evidence.history
    if not (past and history) or triggered_guard(history):
        return None
    reasons = [_rate_as_reason(past)]
    # If the base commit had it too, there is still no fix to wait for: a re-run may pass.
    base = history.base
    is_on_base = bool(base and base.has_same_failure and not base.unmerged_pr)
    if base and is_on_base:
        reasons.append(Reason.of("on-base", branch=base.branch, sha=base.sha[:7]))
    verdict = Verdict("real", _cause_in_code(evidence), "history", tuple(reasons))
    rate = FailureRate(past.failed, past.runs)
    return replace(verdict, rerun_may_help=True, preexisting=is_on_base, intermittent=rate)


def _intermittent_past(evidence: Evidence) -> WatchedFailures | None:
    past = evidence.history.on_watched_branches if evidence.history else None
    can_be_flaky = has_an_error(evidence) and evidence.kind not in NEVER_KNOWN_FLAKY
    return past if past and past.is_intermittent and can_be_flaky else None


def _rate_as_reason(past: WatchedFailures) -> Reason:
    branches = ", ".join(past.branches)
    return Reason.of("intermittent", branch=branches, count=past.failed, runs=past.runs)


def _also_fails_on_base(evidence: Evidence) -> Verdict | None:
    history = evidence.history
    base = history.base if history else None
    if not (history and base and base.has_same_failure and has_an_error(evidence)):
        return None
    cause = _cause_in_code(evidence)
    if base.unmerged_pr:
        return Verdict("real", cause, "history", (Reason.of("inherited", count=base.unmerged_pr),))
    if history.changes_stack:
        # The change may be an attempt at a fix, or add a bug that the old one hides.
        reason = Reason.of("on-base-in-changed-file", branch=base.branch, sha=base.sha[:7])
        return Verdict("real", cause, "history", (reason,))
    reasons = [Reason.of("on-base", branch=base.branch, sha=base.sha[:7])]
    if base.since_fixed:
        reasons.append(Reason.of("base-fixed", branch=base.branch))
    return Verdict("real", cause, "history", tuple(reasons), preexisting=True)


def _suggested_by_model(evidence: Evidence) -> Verdict | None:
    suggestion = evidence.suggestion
    if not (suggestion and has_an_error(evidence)) or triggered_guard(evidence.history):
        return None
    cause = _cause_in_code(evidence)
    if suggestion.outcome == "infra":
        cause = suggestion.cause or "runner"
    confidence, terms = f"{suggestion.confidence:.0%}", ", ".join(suggestion.terms)
    reason = Reason.of("model", outcome=suggestion.outcome, confidence=confidence, terms=terms)
    return Verdict(suggestion.outcome, cause, "model", (reason,))


def _real_by_default(evidence: Evidence) -> Verdict | None:
    if not has_an_error(evidence):
        return None
    cause = _cause_in_code(evidence)
    if evidence.rule and evidence.rule.verdict == "real":
        return replace(_verdict_of_rule(evidence.rule, evidence), cause=cause, basis="default")
    return Verdict("real", cause, "default", (Reason("no-excuse"),))


def _unknown(evidence: Evidence) -> Verdict:
    kind = evidence.kind
    if kind not in _KINDS_WITHOUT_ERROR and evidence.rule:
        return replace(_verdict_of_rule(evidence.rule, evidence), basis="default")
    return Verdict("unknown", _KINDS_WITHOUT_ERROR[kind], "default", (Reason(kind),))


def _remarks(evidence: Evidence, verdict: Verdict) -> Iterator[Reason]:
    """Yield facts that people should know although they did not decide the verdict."""
    if evidence.swallowed and not evidence.passed_on_retry:
        yield Reason("swallowed")
    if (history := evidence.history) is None:
        return
    if verdict.outcome == "real" and verdict.basis != "correction":
        yield from _remarks_on_real(evidence, history, verdict)
    elif verdict.outcome == "flaky" and history.changes_test:
        yield Reason("flake-in-changed-test")
    elif verdict.cause == "oom" and (branch := _green_base_branch(history)):
        yield Reason.of("first-oom", branch=branch)
    elif verdict.cause == "driver" and history.changes_environment:
        yield Reason("changed-environment")


def _remarks_on_real(evidence: Evidence, history: History, verdict: Verdict) -> Iterator[Reason]:
    if history.later_pass and (packages := history.later_pass.changed_packages):
        yield Reason.of("dependency-fix", packages=", ".join(packages))
    past = history.on_watched_branches
    if past and past.failed == 1:
        day, sha = past.last_time.date(), past.last_sha[:7]
        yield Reason.of("failed-once", branch=past.branches[0], day=day, sha=sha)
    had_excuse = flakes_that_excuse(evidence) or evidence.suggestion or history.correction
    # Where the base has the failure, that reason already says what follows from it.
    would_be_intermittent = verdict.is_new and _intermittent_past(evidence)
    if (had_excuse or would_be_intermittent) and (guard := triggered_guard(history)):
        if past and not had_excuse:
            yield _rate_as_reason(past)
        yield guard
    elif verdict.basis == "default" and evidence.kind not in NEVER_KNOWN_FLAKY:
        if is_proven_for_repository(history.flakes, history.flake_fixed_at):
            yield Reason("flaky-but-own")
        elif history.flakes_with_other_error:
            yield Reason("flaky-but-other-error")
    is_in_changed_file = history.changes_stack or history.changes_test
    if history.changes_only_documentation and not (verdict.preexisting or is_in_changed_file):
        yield Reason("only-documentation")


def _green_base_branch(history: History | None) -> str | None:
    """Return the base branch, if the job ran on a pull request and is green on that branch."""
    if history and history.pr and history.base and history.base.green:
        return history.base.branch
    return None


def _verdict_of_rule(rule: Rule, evidence: Evidence) -> Verdict:
    advice = rule.fork_advice if evidence.from_fork and rule.fork_advice else rule.advice
    reason = Reason.of("rule", summary=rule.summary, id=rule.id)
    # GitHub withholds secrets from a fork on every attempt.
    rerun = rule.rerun and not (evidence.from_fork and rule.cause in ("hf-auth", "credentials"))
    return Verdict(rule.verdict, rule.cause, "rule", (reason,), advice, rule.id, rerun)


def _cause_in_code(evidence: Evidence) -> str:
    """Return the cause for a `real` or `flaky` verdict: a rule's, or else the failure's kind."""
    rule = evidence.rule
    if rule and rule.verdict == "real" and not (rule.weak and evidence.kind in ("test", "build")):
        return rule.cause
    return evidence.kind if evidence.kind in CAUSES["real"] else "other"
