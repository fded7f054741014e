"""Who owns the file that a failure is in, by a CODEOWNERS file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codeowners import CodeOwners

from triage.core.failure import Failure
from triage.core.names import name_parts

_OWNER = re.compile(r"@[\w-]{1,100}(?:/[\w.-]{1,100})?|[\w.+-]{1,64}@[\w.-]{1,200}", re.ASCII)


class Owners:
    def __init__(self, text: str) -> None:
        self._file = CodeOwners(text.lstrip("\ufeff"))

    def of(self, failure: Failure) -> list[str]:
        path = next(_paths(failure), None)
        return [name for _, name in self._file.of(path) if _OWNER.fullmatch(name)] if path else []


def _paths(failure: Failure) -> Iterator[str]:
    test = (failure.test or "").replace("\\", "/")
    if "::" in test and "." in (file := test.partition("::")[0]):
        yield file
    place = failure.details.get("location", "").replace("\\", "/").partition(":")[0]
    if "." in place and not place.startswith(("/", "..")):
        yield place.removeprefix("./")
    modules = [part for part in name_parts(test)[:-1] if part[:1].islower()]
    if modules:
        yield "/".join(modules) + ".py"
