"""Match a failure's error lines against all rules at once, and pick the rule that wins."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain, pairwise
from pathlib import Path

import re2

from classifiers.rule import Rule, rules_from
from classifiers.yaml_file import RuleError, load_shipped_yaml

# Of several infra causes, the earliest here wins, because it tends to produce the later ones:
# a full disk breaks downloads, and a refused token ends in "could not connect".
_PRECEDENCE = ("disk", "oom", "hf-auth", "rate-limit", "credentials", "driver", "runner", "network")
_MAX_INSTRUCTIONS = 500_000
_TOO_LARGE = "the rules' patterns are too large to compile together"
# Escapes and character classes are matched whole, since a bracket or bar in one is plain text.
_PATTERN_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[()|]")
# Splitting at `|` is unsafe with a flag such as (?i), a \Q quote, or a class such as [:digit:].
_NOT_TO_SPLIT = re.compile(r"\(\?[-a-zA-Z]*\)|\\Q|\[:")


@dataclass(frozen=True, slots=True)
class RuleMatch:
    rule: Rule
    index: int
    """Index of the first of the failure's error lines that the rule matched."""


class RuleBook:
    def __init__(self, own_rules: Sequence[Rule] = ()) -> None:
        """Compile a user's rules ahead of the built-in ones, replacing any of the same id."""
        _check(own_rules)
        own_ids = {rule.id for rule in own_rules}
        self.rules = [*own_rules, *(rule for rule in built_in_rules() if rule.id not in own_ids)]
        self.own_rules, self._own_count = tuple(own_rules), len(own_rules)
        # A `.*` multiplies the states of the other patterns in its set, and a pattern that starts
        # with a group makes each state slower to build. So each kind has its own set.
        sets: dict[tuple[bool, bool], _PatternSet] = defaultdict(_PatternSet)
        try:
            for position, rule in enumerate(self.rules):
                for each in chain.from_iterable(map(_alternatives, rule.patterns)):
                    sets[".*" in each, each[:1].isalnum()].add(each, position)
            for of_kind in sets.values():
                of_kind.patterns.Compile()
        except re2.error:
            raise RuleError(_TOO_LARGE) from None
        self._rules_matching = lru_cache(maxsize=512)(partial(_rules_matching, [*sets.values()]))

    def excuses(self, line: str) -> bool:
        """Return whether a rule would call a failure with only this line infra or unknown."""
        if not self._rules_matching(line):
            return False
        found = self.match((line,), is_test=False)
        return found is not None and found.rule.verdict != "real"

    def match(self, errors: Sequence[str], is_test: bool) -> RuleMatch | None:
        """Return the first of the user's rules that matches, or else the best built-in one."""
        first_lines: dict[int, int] = {}
        for index, line in enumerate(errors):
            for position in self._rules_matching(line):
                first_lines.setdefault(position, index)
        matches = {
            position: RuleMatch(rule, index)
            for position, index in sorted(first_lines.items())
            if not ((rule := self.rules[position]).outside_tests and is_test)
            and not found_in(rule.unless, errors)
        }
        own = [match for position, match in matches.items() if position < self._own_count]
        return own[0] if own else _best(list(matches.values()))


class _PatternSet:
    """Patterns that RE2 searches for in one pass, each with the position of its rule."""

    def __init__(self) -> None:
        self.patterns = re2.Set.SearchSet(_options())
        self.positions: list[int] = []

    def add(self, pattern: str, position: int) -> None:
        self.patterns.Add(pattern.encode())
        self.positions.append(position)


def _rules_matching(sets: list[_PatternSet], line: str) -> list[int]:
    encoded = line.encode(errors="replace")
    return [each.positions[index] for each in sets for index in each.patterns.Match(encoded) or ()]


def end_of_match(rule: Rule, line: str) -> int:
    """Return the index in `line` at which the rule's match ends, or 0 if there is none."""
    encoded = line.encode(errors="replace")
    found = _compiled(rule.patterns).search(encoded)
    return len(encoded[: found.end()].decode(errors="ignore")) if found else 0


def found_in(patterns: tuple[str, ...], lines: Iterable[str]) -> bool:
    """Return whether any of the RE2 patterns occurs in any of the lines."""
    if not patterns:
        return False
    pattern = _compiled(patterns)
    return any(pattern.search(line.encode(errors="replace")) for line in lines)


@cache
def built_in_rules() -> tuple[Rule, ...]:
    files = sorted((Path(__file__).parent / "rules").glob("*.yaml"))
    return tuple(rule for file in files for rule in rules_from(load_shipped_yaml(file), file.name))


def _best(matches: list[RuleMatch]) -> RuleMatch | None:
    """Return the winning match. Weak rules count only if no other matches.

    A real or unknown rule wins only if it matches an earlier line than every infra rule.
    """
    matches = [match for match in matches if not match.rule.weak] or matches
    infra = [match for match in matches if match.rule.verdict == "infra"]
    other = min((m for m in matches if m not in infra), key=lambda m: m.index, default=None)
    if other and not any(match.index <= other.index for match in infra):
        return other
    return min(infra, key=lambda match: _PRECEDENCE.index(match.rule.cause), default=None)


def _alternatives(pattern: str) -> list[str]:
    """Split `a|b` into `a` and `b`. RE2 then merges common prefixes, and is over twice as fast."""
    if _NOT_TO_SPLIT.search(pattern):
        return [pattern]
    depth, bars = 0, [-1]
    for token in _PATTERN_TOKEN.finditer(pattern):
        if token[0] == "(":
            depth += 1
        elif token[0] == ")":
            depth -= 1
        elif token[0] == "|" and depth == 0:
            bars.append(token.start())
    return [pattern[bar + 1 : end] for bar, end in pairwise([*bars, len(pattern)])]


def _check(rules: Sequence[Rule]) -> None:
    """Raise RuleError for a repeated id, an unusable pattern, or an example that fails."""
    seen, size = set(), 0
    for rule in rules:
        if rule.id in seen:
            raise RuleError(f"two rules have the id {rule.id}")
        seen.add(rule.id)
        for pattern in (*rule.patterns, *rule.unless, *filter(None, [rule.breaks])):
            try:
                compiled = re2.compile(pattern.encode(), _options())
            except re2.error as error:
                reason = error.args[0].decode(errors="replace")
                raise RuleError(f"rule {rule.id}: `{pattern}` is not valid RE2: {reason}") from None
            if (size := size + compiled.programsize) > _MAX_INSTRUCTIONS:
                raise RuleError(f"rule {rule.id}: {_TOO_LARGE}; write `.*` for a long `.{{n}}`")
            if compiled.search(b""):
                raise RuleError(f"rule {rule.id}: `{pattern}` matches even an empty line")
            if "\\Q" in re.findall(r"\\.", pattern.rpartition("\\E")[2]):
                raise RuleError(f"rule {rule.id}: `{pattern}` needs a \\E after its \\Q")
        try:
            _compiled(rule.patterns), _compiled(rule.unless)
        except re2.error:
            raise RuleError(f"rule {rule.id}: its patterns do not compile together") from None
        for example in rule.examples:
            if not _matches_example(rule, example):
                raise RuleError(f"rule {rule.id} does not match its example: {example}")
        for example in rule.counter_examples:
            if _matches_example(rule, example):
                raise RuleError(f"rule {rule.id} matches its counter-example: {example}")


def _matches_example(rule: Rule, example: str) -> bool:
    lines = example.splitlines()
    return found_in(rule.patterns, lines) and not found_in(rule.unless, lines)


@lru_cache(maxsize=512)
def _compiled(patterns: tuple[str, ...]) -> re2._Regexp:
    return re2.compile("|".join(f"(?:{each})" for each in patterns).encode(), _options())


def _options() -> re2.Options:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture, options.log_errors = True, False
    options.max_mem = 64 << 20
    return options
