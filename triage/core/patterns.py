"""Regular expressions that run in linear time on any text, and are compiled on first use."""

import re
from functools import cached_property
from typing import cast

import re2

# Up to this length `re` is used: it costs less per call than RE2, and cannot backtrack for long.
_SHORT_TEXT = 240


class Pattern:
    """A pattern in the syntax that `re` and RE2 share."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def _re(self) -> re.Pattern[str]:
        return re.compile(self.source, re.ASCII)

    @cached_property
    def _re2(self) -> re.Pattern[str]:
        return cast("re.Pattern[str]", re2.compile(self.source))

    def search(self, text: str) -> re.Match[str] | None:
        return (self._re if len(text) <= _SHORT_TEXT else self._re2).search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return (self._re if len(text) <= _SHORT_TEXT else self._re2).match(text)


class Phrases:
    """A list of RE2 patterns, for asking whether any of them occurs in a text."""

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
