"""Whether the files that a PR changes bear on a failure."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from triage.core.context import ANY_FILE
from triage.core.failure import Failure
from triage.core.names import name_parts

_ENVIRONMENT = re.compile(
    r"(?i)(^|/)(\.github/(workflows|actions)/|\.ci/|\.?docker/|[\w.-]*Dockerfile|[\w.-]*pins?/"
    r"|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in)$|environment[\w.-]*\.ya?ml$"
    r"|(docker-)?compose[\w.-]*\.ya?ml$|pyproject\.toml$|setup\.(py|cfg)$|[\w.-]+\.lock$)"
)


def changes_environment(files: tuple[str, ...]) -> bool:
    return ANY_FILE in files or any(_ENVIRONMENT.search(file[-300:]) for file in files)


class ChangedFiles:
    def __init__(self, files: tuple[str, ...]) -> None:
        self._is_open_ended = ANY_FILE in files
        self._by_stem: dict[str, list[tuple[str, ...]]] = {}
        for file in files:
            path = PurePosixPath(file.replace("\\", "/"))
            self._by_stem.setdefault(path.name.partition(".")[0], []).append(path.parent.parts)

    def hold_test_of(self, failure: Failure) -> bool:
        """Tests are named from some folder down, so compare as many folders as both sides give."""
        if not failure.test or self._is_open_ended:
            return bool(failure.test)
        place = failure.details.get("location", "").partition(":")[0]
        for parts in (name_parts(failure.test), name_parts(place)):
            for position, part in enumerate(parts):
                folders = tuple(filter(None, parts[:position]))
                for changed in self._by_stem.get(part, ()):
                    shared = min(len(folders), len(changed))
                    if not shared or folders[-shared:] == changed[-shared:]:
                        return True
        return False
