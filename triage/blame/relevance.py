"""Decides which of the files that a change touches are related to a failure, and how."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, get_args

from triage.blame import tested_module
from triage.blame.pins import RaisingPackage, raising_package
from triage.blame.places import is_same_file, places_of, stem_of, stems_of_place
from triage.core.context import ANY_FILE
from triage.core.failure import Failure
from triage.core.names import name_parts

_ENVIRONMENT_FILE = re.compile(
    r"(?i)(^|/)(\.github/(workflows|actions)/|\.ci/|\.?docker/|[\w.-]*Dockerfile|[\w.-]*pins?/"
    r"|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in)$|environment[\w.-]*\.ya?ml$"
    r"|(docker-)?compose[\w.-]*\.ya?ml$|pyproject\.toml$|setup\.(py|cfg)$|[\w.-]+\.lock$)"
)
# A .txt file is often a list of requirements, CMake code or a test's data.
_DOCUMENTATION = re.compile(
    r"(?i)\.(md|mdx|rst|adoc)$|(^|/)(readme|license|notice|authors|changelog)(\.txt)?$"
    r"|^docs?/.*\.(png|jpe?g|gif|svg|pdf)$"
)
_TEST_DATA = re.compile(r"(^|/)(tests?|testdata|fixtures|__snapshots__)/")
# Only the end of a longer path is searched, which bounds the pattern's backtracking.
_MAX_PATH_LENGTH = 300

Relation = Literal["stack", "test", "module", "pin"]
"""Closest first: the file is in the stack trace or the compiler's message, defines the test, is
the module that the test is named for, or may pin the package that raised the error."""


@dataclass(frozen=True, slots=True)
class RelatedChange:
    """A changed file that is related to a failure."""

    path: str
    how: Relation
    line: int | None = None
    """For `stack`, the innermost line in that file."""
    package: str | None = None
    """For `pin`, the package."""

    @property
    def distance(self) -> int:
        """A sort key that puts the closest relation first."""
        return get_args(Relation).index(self.how)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class ChangedFiles:
    """The files that a pull request or commit changes.

    If GitHub lists only some, any file may be changed: the `changes_` checks then hold, but only
    the listed files are ever named.
    """

    def __init__(self, files: tuple[str, ...]) -> None:
        self._files = [file.replace("\\", "/").removeprefix("./") for file in files]
        self._is_incomplete = ANY_FILE in files
        self._files_at = cache(self._find_files_at)
        self._pins_of = cache(self._find_pins_of)

    @cached_property
    def changes_environment(self) -> bool:
        """Whether a workflow, a container image or a list of dependencies is among them."""
        ends = (file[-_MAX_PATH_LENGTH:] for file in self._files)
        return self._is_incomplete or any(map(_ENVIRONMENT_FILE.search, ends))

    @cached_property
    def is_only_documentation(self) -> bool:
        return bool(self._files) and all(
            _DOCUMENTATION.search(file) and not _TEST_DATA.search(file) for file in self._files
        )

    def related_to(self, failure: Failure) -> tuple[RelatedChange, ...]:
        """Return each related file once, the most closely related first."""
        if not self._files:
            return ()
        related: dict[str, RelatedChange] = {}
        for find in (self._in_stack, self._test_files, self._tested_modules, self._pins):
            for change in find(failure):
                related.setdefault(change.path, change)
        return tuple(related.values())

    def innermost_in_stack(self, failure: Failure) -> RelatedChange | None:
        """Return the changed file that is nearest to the error in its stack trace or message."""
        return next(self._in_stack(failure), None) if self._files else None

    def changes_test_file(self, failure: Failure) -> bool:
        """Return whether the file that defines the failed test may be among them.

        This withholds excuses, so it accepts any file with a fitting name, such as the test's data.
        """
        if not failure.test:
            return False
        location = failure.details.get("location", "").partition(":")[0]
        return self._is_incomplete or any(
            any(self._named_in(name)) for name in (failure.test, location)
        )

    def changes_failing_code(self, failure: Failure) -> bool:
        """Return whether they include the test's file, or a file in the stack or the error."""
        return self.changes_test_file(failure) or self.innermost_in_stack(failure) is not None

    def _in_stack(self, failure: Failure) -> Iterator[RelatedChange]:
        for place, line in places_of(failure):
            for file in self._files_at(place):
                yield RelatedChange(file, "stack", line)

    def _test_files(self, failure: Failure) -> Iterator[RelatedChange]:
        test = failure.test or ""
        if path := tested_module.file_of_test(test):
            files = self._files_at(path)
        else:
            # Rust keeps a test in the module that it tests.
            named = filter(tested_module.is_source, self._named_in(test))
            files = [f for f in named if tested_module.tested_name(f) or f.endswith(".rs")]
        return (RelatedChange(file, "test") for file in files)

    def _tested_modules(self, failure: Failure) -> Iterator[RelatedChange]:
        if not failure.test:
            return
        # Go's and some other tests' names lack the file, which is then where they failed.
        places = (place for place, _ in places_of(failure) if tested_module.is_source(place))
        test_file = tested_module.module_of_test(failure.test) or next(
            filter(tested_module.tested_name, places), None
        )
        if test_file and (name := tested_module.tested_name(test_file)):
            for file in self._by_module_name.get(name, ()):
                if tested_module.is_named_for(test_file, file):
                    yield RelatedChange(file, "module")

    def _pins(self, failure: Failure) -> Iterator[RelatedChange]:
        innermost, _ = next(places_of(failure), ("", None))
        # A changed file under site-packages is the project's own, installed.
        if not self._files_at(innermost) and (package := raising_package(failure, innermost)):
            for file in self._pins_of(package):
                yield RelatedChange(file, "pin", package=package.name)

    def _named_in(self, name: str) -> Iterator[str]:
        """Yield the files that any part of a test's name stands for."""
        parts = name_parts(name)
        for position, part in enumerate(parts):
            folders = list(filter(None, parts[:position]))
            for file in self._by_stem.get(part, ()):
                # The name may omit leading folders, so compare as many as both sides have.
                changed = file.split("/")[:-1]
                shared = min(len(folders), len(changed))
                if not shared or folders[-shared:] == changed[-shared:]:
                    yield file

    def _find_files_at(self, place: str) -> list[str]:
        candidates = (f for stem in stems_of_place(place) for f in self._by_stem.get(stem, ()))
        files = sorted(file for file in candidates if is_same_file(place, file))
        return [place] if place in files else files

    def _find_pins_of(self, package: RaisingPackage) -> list[str]:
        return list(filter(package.may_be_pinned_in, self._files))

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return _grouped(self._files, stem_of)

    @cached_property
    def _by_module_name(self) -> dict[str, list[str]]:
        return _grouped(self._files, tested_module.module_name)


def _grouped(files: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return groups
