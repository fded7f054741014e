"""Ask the model that ships with the package, and guard against its excusing a likely bug."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from classifiers.evidence import Suggestion
from classifiers.learning.model import NO_HINT, Hint, Model, shorten_middle
from classifiers.learning.model_file import load_model
from classifiers.rule import Rule
from classifiers.rulebook import found_in

SHIPPED_FILE = Path(__file__).with_name("shipped.npz")

_SCORED_KINDS = ("test", "dependency", "other")
_LINES_SCORED, _CHARACTERS_SCORED = 4, 400
_BUG_TYPE = (
    r"Assert|Comparison|Expectation|\bSIG[A-Z]+\b|\bpanic|NullPointer|OutOfBounds|ClassCast"
    r"|Illegal(Argument|State)|NullReference|NotImplemented|ModuleNotFound|ZeroDivision"
    r"|\b(Type|Value|Key|Index|Attribute|Name|Import|Syntax|Indentation|UnboundLocal|Recursion"
    r"|Reference|Range|Overflow|Lookup|Unicode\w*|Validation|NoMethod|Argument)Error"
)
_BUG_WORDING = (
    r"assert|\bexpect(ed)?\b|\bmock|\bfake|\bsimulated|\binjected|\bdummy"
    r"|segmentation fault|core dumped|illegal (memory|instruction)|misaligned address"
    r"|\.\w+:\d+:\d+\b|:\d+: (fatal )?error|\berror ?\[?[a-z]{1,3}\d{3,}"
)
# A 404 means that the network works. Tools often print it well before their own "failed to fetch".
_NOT_FOUND = r"(^|[^\w.])404($|[^\w.]|\.( |$))"
# A server that the job started itself, or a reserved name that tests use.
_LOCAL_ADDRESS = (
    r"localhost|\b127(\.\d+){3}|\b0\.0\.0\.0|(^|[^\w:])::1\b|\b0(:0){6}:1\b|testserver"
    r"|\bexample\.(com|org|net)|\w\.(invalid|test|example|local)['\":/]"
)


def suggest_infra(
    kind: str,
    error_type: str | None,
    errors: Sequence[str],
    rules: Sequence[Rule],
    model: Model | None = None,
    excerpt: str = "",
) -> Suggestion | None:
    """Return an infra suggestion for a failure that no rule matched, or None if in doubt.

    The `excerpt` is not scored. It can only prevent a suggestion.
    """
    if kind not in _SCORED_KINDS or not errors:
        return None
    model = model or shipped_model()
    lines = _scored_lines(errors)
    suggestion = model.suggest(max(lines, key=model.confidence) if lines[1:] else lines[0])
    # The guards come last because they cost more than the model, which is seldom confident.
    if suggestion is None or model.confidence("\n".join(lines)) <= 0.5:
        return None
    is_bug = _looks_like_a_bug(error_type, errors, excerpt)
    return None if is_bug or _rules_exclude(errors, suggestion, rules) else suggestion


def infra_hint(
    error_type: str | None, errors: Sequence[str], rules: Sequence[Rule], excerpt: str = ""
) -> Hint:
    """Return the model's score for the error line that looks most like infra, however low.

    Where a guard would prevent a suggestion, the score is never above zero.
    """
    model = shipped_model()
    line = max(_scored_lines(errors), key=model.log_odds, default="")
    if (log_odds := model.log_odds(line)) <= 0:
        return Hint(log_odds)
    guess = model.best_guess(line)
    if _looks_like_a_bug(error_type, errors, excerpt) or _rules_exclude(errors, guess, rules):
        return NO_HINT
    return Hint(log_odds, guess.terms)


@cache
def shipped_model() -> Model:
    return load_model(SHIPPED_FILE)


def _scored_lines(errors: Sequence[str]) -> list[str]:
    return [shorten_middle(line, _CHARACTERS_SCORED) for line in errors[:_LINES_SCORED]]


def _looks_like_a_bug(error_type: str | None, errors: Sequence[str], excerpt: str) -> bool:
    return (
        bool(re.search(_BUG_TYPE, error_type or ""))
        or found_in((_BUG_TYPE, f"(?i){_BUG_WORDING}", f"(?i){_LOCAL_ADDRESS}"), errors)
        or found_in((_NOT_FOUND,), [*errors, *excerpt.split("\n")])
    )


def _rules_exclude(errors: Sequence[str], suggestion: Suggestion, rules: Sequence[Rule]) -> bool:
    """Return whether the rules deliberately leave these errors unmatched.

    That is so if a rule's pattern is found but its `unless` or `outside_tests` held it back, or if
    the errors have an `unless` pattern that all rules of the suggested cause share.
    """
    exceptions = [set(rule.unless) for rule in rules if rule.cause == suggestion.cause]
    shared = sorted(set.intersection(*exceptions)) if exceptions else []
    conditional = (rule for rule in rules if rule.unless or rule.outside_tests)
    return found_in((*shared, *(each for rule in conditional for each in rule.patterns)), errors)
