"""Regular expressions that stay linear on hostile text, and cost nothing until they are used."""

from __future__ import annotations

import re
from functools import cached_property
from typing import cast

import re2

# `re` has the lower cost per call, and cannot backtrack for long in a line this short.
_SHORT = 240


class Pattern:
    """A pattern in the syntax that `re` and RE2 share."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def _quick(self) -> re.Pattern[str]:
        return re.compile(self.source, re.ASCII)

    @cached_property
    def _linear(self) -> re.Pattern[str]:
        return cast("re.Pattern[str]", re2.compile(self.source))

    def search(self, text: str) -> re.Match[str] | None:
        return (self._quick if len(text) <= _SHORT else self._linear).search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return (self._quick if len(text) <= _SHORT else self._linear).match(text)


class Phrases:
    """Many alternatives, where it only matters whether one occurs."""

    def __init__(self, *alternatives: str) -> None:
        self._alternatives = alternatives

    @cached_property
    def _set(self) -> re2.Set:
        phrases = re2.Set.SearchSet()
        phrases.Add("|".join(f"(?:{alternative})" for alternative in self._alternatives))
        phrases.Compile()
        return phrases

    def found_in(self, text: str) -> bool:
        return bool(self._set.Match(text.encode(errors="replace")))
