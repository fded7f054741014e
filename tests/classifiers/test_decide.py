"""The order of the table's rows, and guards that need no store."""

from datetime import UTC, datetime, timedelta

import pytest

from classifiers.decide import decide, proves_a_flake
from classifiers.evidence import (
    BaseResult,
    Correction,
    Evidence,
    Flake,
    History,
    LaterPass,
    Suggestion,
)
from classifiers.rule import Rule

NOW = datetime(2026, 3, 9, tzinfo=UTC)
FLAKES = (Flake("a", NOW - timedelta(days=2)), Flake("b", NOW - timedelta(days=1)))
BROKEN, GREEN = BaseResult("main", "c", has_same_failure=True), BaseResult("main", "c", green=True)
SUGGESTION = Suggestion("infra", "disk", 0.95, ("full",))


def rule(cause):
    return Rule(cause, "infra", cause, "It went wrong", rerun=True)


def evidence(kind="test", rule=None, suggestion=None, **history):
    return Evidence(kind, rule, suggestion=suggestion, history=History("p", NOW, **history))


def outcome_and_basis(**facts):
    verdict = decide(evidence(**facts))
    return verdict.outcome, verdict.basis


def test_the_first_row_that_applies_decides():
    rows = [
        ("correction", Correction("flaky", None, "maintainer", NOW), ("flaky", "correction")),
        ("kind", "downstream", ("unknown", "rule")),
        ("rule", rule("network"), ("infra", "rule")),
        ("later_pass", LaterPass(2), ("flaky", "retry")),
        ("flakes", FLAKES, ("flaky", "history")),
        ("base", BROKEN, ("real", "history")),
        ("suggestion", SUGGESTION, ("infra", "model")),
    ]
    for first, (*_, expected) in enumerate(rows):
        assert outcome_and_basis(**{name: value for name, value, _ in rows[first:]}) == expected
    assert outcome_and_basis() == ("real", "default")


@pytest.mark.parametrize("facts", [{}, {"base": BROKEN}, {"suggestion": SUGGESTION}])
def test_without_an_error_it_is_unknown(facts):
    assert outcome_and_basis(kind="timeout", **facts) == ("unknown", "default")


@pytest.mark.parametrize("cause", ["oom", "disk"])
def test_running_out_of_resources_twice_is_real_only_on_a_pr(cause):
    facts = {"rule": rule(cause), "cause_repeats": True, "base": GREEN}
    assert (outcome_and_basis(**facts), outcome_and_basis(pr=1, **facts)) == (
        ("infra", "rule"),
        ("real", "history"),
    )
    assert outcome_and_basis(pr=1, **facts | {"base": BaseResult("main", "c")}) == ("infra", "rule")


@pytest.mark.parametrize("facts", [{"rule": rule("network")}, {"kind": "downstream"}])
def test_an_earlier_row_keeps_a_later_pass_from_proving_a_flake(facts):
    assert proves_a_flake(evidence(later_pass=LaterPass(2)))
    assert not proves_a_flake(evidence(later_pass=LaterPass(2), **facts))


def test_a_flake_on_its_own_commit_is_not_one_of_the_two():
    assert outcome_and_basis(flakes=(FLAKES[0], Flake("p", NOW))) == ("real", "default")


def test_a_suggestion_never_asks_for_a_rerun():
    assert not decide(evidence(suggestion=SUGGESTION)).rerun_may_help


def test_a_rerun_does_not_bring_a_fork_its_secrets():
    verdicts = [decide(Evidence("other", rule("credentials"), from_fork=fork)) for fork in (0, 1)]
    assert [verdict.rerun_may_help for verdict in verdicts] == [True, False]


def test_guards_overrule_a_correction_only_for_later_jobs():
    for is_later, outcome in ((False, "flaky"), (True, "real")):
        correction = Correction("flaky", None, "maintainer", NOW, job_is_later=is_later)
        assert outcome_and_basis(correction=correction, changes_test=True)[0] == outcome


def test_a_correction_to_real_never_lapses():
    old = Correction("real", None, "maintainer", NOW - timedelta(days=400), False, True)
    assert outcome_and_basis(correction=old, flakes=FLAKES) == ("real", "correction")
