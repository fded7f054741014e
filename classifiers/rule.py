"""A rule, and how rule files are read and checked."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from classifiers.verdict import CAUSES, Outcome
from classifiers.yaml_file import RuleError, load_yaml

_MAX_PATTERNS = 5000


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    verdict: Outcome
    cause: str
    summary: str
    patterns: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    weak: bool = False
    """Often the fall-out of something else, so it counts only where nothing else explains."""
    outside_tests: bool = False
    breaks: str | None = None
    """Later errors of the step that match this follow from the one that the rule matched."""
    rerun: bool = False
    advice: str | None = None
    fork_advice: str | None = None
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()


_LISTS = ("patterns", "unless", "examples", "counter_examples")
_FLAGS = ("weak", "outside_tests", "rerun")
_SHARED = ("cause", "verdict", "unless")


def parse_rules(content: bytes | str, origin: str) -> list[Rule]:  # FORWARD: only str
    """The rules of one file. Its `cause`, `verdict` and `unless` apply to each of them."""
    return rules_from(load_yaml(content, origin), origin)


def rules_from(top: Any, origin: str) -> list[Rule]:
    top = {"rules": top} if isinstance(top, list) else top
    if not isinstance(top, dict) or not isinstance(top.get("rules"), list) or not top["rules"]:
        raise RuleError(f"{origin}: expected a list of rules under `rules:`")
    _refuse_unknown_keys(top, {"rules", *_SHARED}, origin)
    rules = [_rule(entry, top, f"{origin}: rule {n}") for n, entry in enumerate(top["rules"], 1)]
    if sum(len(rule.patterns) + len(rule.unless) for rule in rules) > _MAX_PATTERNS:
        raise RuleError(f"{origin}: more than {_MAX_PATTERNS} patterns")
    return rules


def _rule(entry: Any, shared: dict[str, Any], where: str) -> Rule:
    if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
        raise RuleError(f"{where}: needs an `id`, as text")
    where = f"{where} ({entry['id']})"
    _refuse_unknown_keys(entry, {field.name for field in fields(Rule)}, where)
    values = {"verdict": "infra", "summary": f"Matches the rule {entry['id']}"}
    values |= {key: shared[key] for key in ("cause", "verdict") if key in shared}
    values |= {key: value for key, value in entry.items() if value is not None}
    checked = {key: _value(key, value, where) for key, value in values.items()}
    checked["unless"] = checked.get("unless", ()) + _value("unless", shared.get("unless"), where)
    causes = CAUSES.get(checked["verdict"]) if checked["verdict"] != "flaky" else None
    if causes is None:
        raise RuleError(f"{where}: `verdict` must be infra, real or unknown")
    if checked.get("cause") not in causes:
        given = f", not `{checked['cause']}`" if "cause" in checked else ""
        raise RuleError(f"{where}: `cause` must be one of {', '.join(causes)}{given}")
    if not checked.get("patterns"):
        raise RuleError(f"{where}: needs at least one of `patterns`")
    return Rule(**checked)


def _value(key: str, value: Any, where: str) -> Any:
    if key in _LISTS:
        items = [value] if isinstance(value, str) else value or []
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise RuleError(f"{where}: `{key}` must be a list of text; put quotes around each")
        return tuple(items)
    if not isinstance(value, bool if key in _FLAGS else str):
        raise RuleError(f"{where}: `{key}` must be {'true or false' if key in _FLAGS else 'text'}")
    return value


def _refuse_unknown_keys(entry: dict[Any, Any], known: set[str], where: str) -> None:
    if unknown := [str(key) for key in entry if key not in known]:
        raise RuleError(f"{where}: unknown key `{unknown[0]}`; use {', '.join(sorted(known))}")
