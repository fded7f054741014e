"""Look up in a CODEOWNERS file who owns the file that a failure is in."""

import re
from collections.abc import Iterator

from codeowners import CodeOwners

from triage.core.failure import Failure
from triage.core.names import name_parts

_OWNER = re.compile(r"@[\w-]{1,100}(?:/[\w.-]{1,100})?|[\w.+-]{1,64}@[\w.-]{1,200}", re.ASCII)
# As in .gitignore, but GitHub accepts neither negation nor character ranges.
_PATTERN = re.compile(r"(?![#!])(?:\\.|[^\s\\\[\]])++(?!\S)")


class Owners:
    def __init__(self, text: str) -> None:
        self._file = CodeOwners("\n".join(_valid_rules(text)))

    def of(self, failure: Failure) -> list[str]:
        """Return the users, teams and email addresses that own the failure's file."""
        path = _path_of(failure)
        return [name for _, name in self._file.of(path)] if path else []


def _valid_rules(text: str) -> Iterator[str]:
    """Yield each rule without its comment. A line with a mistake is skipped, as it is on GitHub.

    The library would raise for some mistakes, and take a name in a comment for an owner.
    """
    for line in map(str.strip, re.split(r"[\r\n]", text.lstrip("\ufeff"))):
        if pattern := _PATTERN.match(line):
            owners = line[pattern.end() :].partition("#")[0].split()
            if all(map(_OWNER.fullmatch, owners)):
                yield " ".join([pattern[0], *owners])


def _path_of(failure: Failure) -> str | None:
    """Return the test's file, or else the error's location, or else a guess from a dotted name."""
    test = (failure.test or "").replace("\\", "/")
    if "::" in test and "." in (file := test.partition("::")[0]):
        return file
    location = failure.details.get("location", "").replace("\\", "/").partition(":")[0]
    if "." in location and not location.startswith(("/", "..")):
        return location.removeprefix("./")
    modules = [part for part in name_parts(test)[:-1] if part[:1].islower()]
    return "/".join(modules) + ".py" if modules else None
