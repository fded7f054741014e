"""Decides whether the files that a pull request changes could have caused a failure."""

import re
from functools import cache, cached_property
from pathlib import PurePosixPath

from triage.core.context import ANY_FILE
from triage.core.failure import Failure
from triage.core.names import name_parts

_ENVIRONMENT_FILE = re.compile(
    r"(?i)(^|/)(\.github/(workflows|actions)/|\.ci/|\.?docker/|[\w.-]*Dockerfile|[\w.-]*pins?/"
    r"|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in)$|environment[\w.-]*\.ya?ml$"
    r"|(docker-)?compose[\w.-]*\.ya?ml$|pyproject\.toml$|setup\.(py|cfg)$|[\w.-]+\.lock$)"
)
# Only the end of a longer path is searched, which bounds the pattern's backtracking.
_MAX_PATH_LENGTH = 300


class ChangedFiles:
    """The files that a pull request changes. If GitHub lists only some, any file may be changed."""

    def __init__(self, files: tuple[str, ...]) -> None:
        self._files = files
        self._is_incomplete = ANY_FILE in files
        self._has_path = cache(self._ends_in_changed_file)

    @cached_property
    def changes_environment(self) -> bool:
        """Whether a workflow, a container image or a list of dependencies is among them."""
        ends = (file[-_MAX_PATH_LENGTH:] for file in self._files)
        return self._is_incomplete or any(map(_ENVIRONMENT_FILE.search, ends))

    def changes_test_file(self, failure: Failure) -> bool:
        """Return whether the file that defines the failed test is among them."""
        if not failure.test:
            return False
        if self._is_incomplete:
            return True
        location = failure.details.get("location", "").partition(":")[0]
        for parts in (name_parts(failure.test), name_parts(location)):
            # Any part of a test's name may be its file.
            for position, part in enumerate(parts):
                folders = tuple(filter(None, parts[:position]))
                for changed in self._folders_by_stem.get(part, ()):
                    # The name may omit leading folders, so compare as many as both sides have.
                    shared = min(len(folders), len(changed))
                    if not shared or folders[-shared:] == changed[-shared:]:
                        return True
        return False

    def changes_failing_code(self, failure: Failure) -> bool:
        """Return whether they include the test's file, or a file in the stack or the error."""
        files = [frame.file for frame in failure.frames]
        files.append(failure.details.get("location", "").rstrip("0123456789:"))
        return self.changes_test_file(failure) or any(map(self._has_path, files))

    def _ends_in_changed_file(self, path: str) -> bool:
        """Return whether a path from a log, which may be absolute, ends in one of the files."""
        path = "/" + path.replace("\\", "/")
        return any(path.endswith(f"/{file}") for file in self._files)

    @cached_property
    def _folders_by_stem(self) -> dict[str, list[tuple[str, ...]]]:
        index: dict[str, list[tuple[str, ...]]] = {}
        for file in self._files:
            path = PurePosixPath(file.replace("\\", "/"))
            index.setdefault(path.name.partition(".")[0], []).append(path.parent.parts)
        return index
