"""Parse the names of jobs, and compare the names of tests across logs and reports."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

_Value = TypeVar("_Value")
_MATRIX_GROUP = re.compile(r"\(([^()]*)(\)|$)")
_SEPARATOR = re.compile(r"\.py::|::|[./\\]| [>›] ")
_DEVICE_AND_TYPE = re.compile(r"_(?:cpu|cuda|xpu|mps|meta)(?:_(?:b?float|u?int|complex|bool)\w*)?$")


@dataclass(frozen=True, slots=True)
class JobName:
    """The parts of a job's name. The examples are for `test (linux, 3.12) / unit`."""

    base: str
    """`test`: without matrix values and a reusable workflow's job. A skipped job has this name."""
    prefix: str
    """`test`: everything before the first bracket, or the whole name if it has none."""
    matrix_text: str
    """`linux, 3.12`: the text in the first brackets, or "" if there are none."""
    matrix_values: tuple[str, ...]
    """`("linux", "3.12")`: the values in all closed brackets."""
    truncated_values: tuple[str, ...]
    """The values after a bracket that is never closed, because GitHub cut a long name short."""
    template: str | None
    """`test (…) / unit`, which all jobs of the matrix share. None unless the name has exactly one
    pair of brackets, with text before and inside it."""

    @classmethod
    def parse(cls, name: str) -> JobName:
        before, _, rest = name.partition("(")
        inside, closing_bracket, after = rest.partition(")")
        closed: list[str] = []
        truncated: list[str] = []
        for group, end in _MATRIX_GROUP.findall(name):
            values = closed if end else truncated
            values.extend(value.strip() for value in group.split(","))
        has_one_pair = closing_bracket and name.count("(") == name.count(")") == 1
        return cls(
            base=name.partition(" (")[0].partition(" / ")[0],
            prefix=before.strip(),
            matrix_text=inside,
            matrix_values=tuple(closed),
            truncated_values=tuple(truncated),
            template=f"{before}(…){after}" if has_one_pair and before and inside else None,
        )


# A job's tests are looked up in many other jobs while the database is locked.
@lru_cache(maxsize=1 << 14)
def name_parts(test: str) -> tuple[str, ...]:
    """Split a test's name into folders, module, class and function, which keeps its parameters."""
    path, bracket, parameters = test.partition("[")
    if not path:
        return (test,)
    *owners, last = _SEPARATOR.split(path.removesuffix(".py").removesuffix("()"))
    return (*owners, last + bracket + parameters)


def same_test(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Return whether one split name ends with the other. Formats give more or less of the path."""
    shared = min(len(one), len(other))
    return one[-shared:] == other[-shared:]


class NameIndex(Generic[_Value]):
    """Finds values by a test's name, as `same_test` would, however many names end alike.

    None, for "outside any test", finds only the values that were added under None.
    """

    def __init__(self, items: Iterable[tuple[str | None, _Value]] = ()) -> None:
        self._values: list[_Value] = []
        self._root = _NameEnd()
        self._outside_tests: list[_Value] = []
        for test, value in items:
            self.add(test, value)

    def add(self, test: str | None, value: _Value) -> None:
        if not test:
            self._outside_tests.append(value)
            return
        self._root.unsorted.append((name_parts(test), len(self._values)))
        self._values.append(value)

    def find(self, test: str | None, last_parts: int = 0) -> list[_Value]:
        """Return the values in the order added. `last_parts` compares only the end of `test`."""
        if not test:
            return list(self._outside_tests)
        positions: list[int] = []
        end, parts = self._root, name_parts(test)[-last_parts:]
        for depth, part in enumerate(reversed(parts)):
            if len(end.unsorted) == 1 and not (end.whole or end.longer):
                # Most names differ in their last part, and then the tree need not grow further.
                other, position = end.unsorted[0]
                if same_test(parts, other):
                    positions.append(position)
                break
            if end.unsorted:
                end.sort(depth)
            positions += end.whole
            if part not in end.longer:
                break
            end = end.longer[part]
        else:
            positions += end.all_positions()
        return [self._values[position] for position in sorted(positions)]


class _NameEnd:
    """The names that share their last parts: a node of a tree that grows only where it is read."""

    __slots__ = ("longer", "unsorted", "whole")

    def __init__(self) -> None:
        self.unsorted: list[tuple[tuple[str, ...], int]] = []
        self.whole: list[int] = []
        """The positions of the names that have no more parts."""
        self.longer: dict[str, _NameEnd] = defaultdict(_NameEnd)
        """The other names, by the part before the shared ones."""

    def sort(self, shared: int) -> None:
        """Move `unsorted`, whose names have that many parts in common, to the other two."""
        for parts, position in self.unsorted:
            if len(parts) == shared:
                self.whole.append(position)
            else:
                self.longer[parts[-shared - 1]].unsorted.append((parts, position))
        self.unsorted = []

    def all_positions(self) -> list[int]:
        positions, ends = [], [self]
        while ends:
            end = ends.pop()
            positions += [*end.whole, *(position for _, position in end.unsorted)]
            ends += end.longer.values()
        return positions


def function_of_test(test: str) -> str:
    """Return the test's function name, without parameters or PyTorch's device and dtype suffix."""
    function = name_parts(test)[-1]
    return _DEVICE_AND_TYPE.sub("", function.partition("[")[0] or function)
