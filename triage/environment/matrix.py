"""What the red legs of a matrix have in common that no green leg has."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import combinations

from triage.core.names import JobName

_SEPARATOR = re.compile(r"([-_ /]+)")
_MAX_PIECES, _MAX_VALUES, _MAX_ALTERNATIVES = 25, 20, 3


def separating(red: Collection[str], green: Collection[str]) -> str | None:
    """Such as `windows-latest`, `*-torch-nightly`, `macos-14 with 3.13` or `3.9 or 3.10`."""
    failed = sorted(set(red))
    passed = _siblings(failed, green)
    if not passed or not set(failed).isdisjoint(passed):
        return None
    reds, greens = [_values(name) for name in failed], [_values(name) for name in passed]
    red_traits, green_traits = list(map(_traits, reds)), list(map(_traits, greens))
    shared = [trait for trait in red_traits[0] if all(trait in each for each in red_traits)]
    # A pattern drawn from one leg is only a part of its name.
    shared = [trait for trait in shared if len(failed) > 1 or trait in reds[0]]
    shared.sort(key=lambda trait: (trait.count("*"), -len(trait)))
    for size in (1, 2):
        for traits in combinations(shared[:50], size):
            if not any(all(trait in each for trait in traits) for each in green_traits):
                is_the_name = len(failed) == 1 and size == len(reds[0])
                return None if is_the_name else " with ".join(traits)
    return _alternatives(reds, greens)


def _siblings(red: list[str], green: Collection[str]) -> list[str]:
    """A green job of another kind, such as the linter, shows nothing about a matrix."""
    kinds = set(map(_kind, red))
    return [name for name in green if _kind(name) in kinds]


def _kind(name: str) -> str:
    return JobName.parse(name).prefix if "(" in name else _SEPARATOR.split(name)[0]


def _values(name: str) -> list[str]:
    parsed = JobName.parse(name)
    values = parsed.matrix_values + parsed.truncated_values
    return [value for value in values if value][:_MAX_VALUES] or [name]


def _traits(values: list[str]) -> dict[str, None]:
    """The values, and a pattern for every run of words in each."""
    traits = dict.fromkeys(values)
    for value in values:
        pieces = _SEPARATOR.split(value, _MAX_PIECES // 2)
        for start in range(0, len(pieces), 2):
            for end in range(start + 1, len(pieces) + 1, 2):
                words = "".join(pieces[start:end])
                before = f"*{pieces[start - 1]}" if start else ""
                after = f"{pieces[end]}*" if end < len(pieces) else ""
                traits[before + words + after] = None
    return traits


def _alternatives(reds: list[list[str]], greens: list[list[str]]) -> str | None:
    in_green = {value for values in greens for value in values}
    for column in zip(*reds, strict=False):
        values = sorted(set(column))
        if len(values) < min(len(reds), _MAX_ALTERNATIVES + 1) and in_green.isdisjoint(values):
            return " or ".join(values)
    return None
