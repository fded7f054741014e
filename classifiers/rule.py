"""Parse and validate rule files. docs/rules.md describes their format."""

from dataclasses import dataclass, fields
from typing import Any

from classifiers.verdict import CAUSES, Outcome
from classifiers.yaml_file import RuleError, load_yaml

_MAX_PATTERNS = 5000


@dataclass(frozen=True, slots=True)
class Rule:
    """Patterns for error lines, and the verdict that a match gives. Field names are YAML keys."""

    id: str
    verdict: Outcome
    cause: str
    summary: str
    patterns: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    """The rule does not match if any of these patterns is in any of the error lines."""
    weak: bool = False
    """The error often results from another, so the rule counts only if no other matches."""
    outside_tests: bool = False
    """The rule does not apply to failed tests."""
    breaks: str | None = None
    """A pattern for later errors in the same step that the matched error causes."""
    rerun: bool = False
    """Running the job again may help."""
    advice: str | None = None
    fork_advice: str | None = None
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()


_LIST_KEYS = ("patterns", "unless", "examples", "counter_examples")
_BOOL_KEYS = ("weak", "outside_tests", "rerun")


def parse_rules(content: str, origin: str) -> list[Rule]:
    """Return the rules in a YAML text. `origin` names the file in the message of a RuleError."""
    return rules_from(load_yaml(content, origin), origin)


def rules_from(top: Any, origin: str) -> list[Rule]:
    """Return the rules in loaded YAML. A top-level `cause`, `verdict` or `unless` is shared."""
    if isinstance(top, list):
        top = {"rules": top}
    if not isinstance(top, dict) or not isinstance(top.get("rules"), list) or not top["rules"]:
        raise RuleError(f"{origin}: expected a list of rules under `rules:`")
    _refuse_unknown_keys(top, {"rules", "cause", "verdict", "unless"}, origin)
    entries = enumerate(top["rules"], 1)
    rules = [_parse_rule(entry, top, f"{origin}: rule {number}") for number, entry in entries]
    if sum(len(rule.patterns) + len(rule.unless) for rule in rules) > _MAX_PATTERNS:
        raise RuleError(f"{origin}: more than {_MAX_PATTERNS} patterns")
    return rules


def _parse_rule(entry: Any, shared: dict[str, Any], where: str) -> Rule:
    if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
        raise RuleError(f"{where}: needs an `id`, as text")
    where = f"{where} ({entry['id']})"
    _refuse_unknown_keys(entry, {field.name for field in fields(Rule)}, where)
    values = {"verdict": "infra", "summary": f"Matches the rule {entry['id']}"}
    values |= {key: shared[key] for key in ("cause", "verdict") if key in shared}
    values |= {key: value for key, value in entry.items() if value is not None}
    checked = {key: _checked_value(key, value, where) for key, value in values.items()}
    shared_unless = _checked_value("unless", shared.get("unless"), where)
    checked["unless"] = checked.get("unless", ()) + shared_unless
    causes = CAUSES.get(checked["verdict"]) if checked["verdict"] != "flaky" else None
    if causes is None:
        raise RuleError(f"{where}: `verdict` must be infra, real or unknown")
    if checked.get("cause") not in causes:
        given = f", not `{checked['cause']}`" if "cause" in checked else ""
        raise RuleError(f"{where}: `cause` must be one of {', '.join(causes)}{given}")
    if not checked.get("patterns"):
        raise RuleError(f"{where}: needs at least one of `patterns`")
    return Rule(**checked)


def _checked_value(key: str, value: Any, where: str) -> Any:
    if key in _LIST_KEYS:
        items = [value] if isinstance(value, str) else value or []
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise RuleError(f"{where}: `{key}` must be a list of text; put quotes around each")
        return tuple(items)
    if not isinstance(value, bool if key in _BOOL_KEYS else str):
        expected = "true or false" if key in _BOOL_KEYS else "text"
        raise RuleError(f"{where}: `{key}` must be {expected}")
    return value


def _refuse_unknown_keys(entry: dict[Any, Any], known: set[str], where: str) -> None:
    if unknown := [str(key) for key in entry if key not in known]:
        raise RuleError(f"{where}: unknown key `{unknown[0]}`; use {', '.join(sorted(known))}")
