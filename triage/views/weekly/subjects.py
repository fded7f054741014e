"""One number for each test that failed, however the formats spell its name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import filterfalse

import pandas as pd

from triage.core.names import name_parts, same_test

_MOST_REMEMBERED = 500_000


class Subjects:
    """A failure outside any test has its job for a subject, and None for a name."""

    def __init__(self, failures: pd.DataFrame) -> None:
        self.names: list[str | None] = []
        self._by_last_part: dict[str, list[tuple[tuple[str, ...], int]]] = defaultdict(list)
        self._strangers: set[str] = set()
        self._meanings: dict[str, list[int]] = {}
        tests = sorted(failures["test"].dropna().unique(), key=_fullest_first)
        self.of_test = {test: self._number(test) for test in tests}
        legs = failures.loc[failures["test"].isna(), "leg"].unique()
        self._of_leg = {leg: len(self.names) + place for place, leg in enumerate(legs)}
        self.names += [None] * len(legs)

    def of_failures(self, failures: pd.DataFrame) -> pd.Series[int]:
        of_job = failures["leg"].map(self._of_leg).astype(float)
        return failures["test"].map(self.of_test).astype(float).fillna(of_job).astype("int64")

    def among(self, tests: Iterable[str]) -> set[int]:
        """The subjects that these names may mean. Most names recur, and are parsed once."""
        if len(self._strangers) > _MOST_REMEMBERED:
            self._strangers.clear()
        found: set[int] = set()
        for name in filterfalse(self._strangers.__contains__, tests):
            if meant := self._meanings.get(name) or self._meant_by(name_parts(name)):
                self._meanings[name] = meant
                found.update(meant)
            else:
                self._strangers.add(name)
        return found

    def _meant_by(self, parts: tuple[str, ...]) -> list[int]:
        candidates = self._by_last_part.get(parts[-1], ())
        return [number for known, number in candidates if same_test(parts, known)]

    def _number(self, test: str) -> int:
        parts = name_parts(test)
        # A short name that could mean several tests is kept apart from all of them.
        if len(meant := self._meant_by(parts)) == 1:
            return meant[0]
        self._by_last_part[parts[-1]].append((parts, len(self.names)))
        self.names.append(test)
        return len(self.names) - 1


def _fullest_first(test: str) -> tuple[int, int, str]:
    return -len(name_parts(test)), -len(test), test
