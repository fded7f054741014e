"""Finds the package that raised an error, and tells which files may pin its version.

Only the names of changed files are known, so a list of all dependencies may pin any package.
"""

import re
from typing import NamedTuple

from triage.core.failure import Failure
from triage.environment.naming import canonical, module_of


class _Ecosystem(NamedTuple):
    installed_file: re.Pattern[str]
    """Matches the path of a dependency's file. Its group is the package."""
    pin_file: re.Pattern[str]
    """Matches the name of a file that lists all dependencies."""


_PYTHON = _Ecosystem(
    re.compile(r"(?:site|dist)-packages/(\w+)"),
    re.compile(
        r"(?:(?:dev|tests?|ci)[-_])?(?:requirements|constraints)(?:[-_](?:dev|tests?|ci))?\.(?:txt|in)"
        r"|pyproject\.toml|setup\.(?:py|cfg)|(?:uv|poetry|pdm|pixi|Pipfile)\.lock|environment\.ya?ml"
    ),
)
_ECOSYSTEMS = (
    _PYTHON,
    _Ecosystem(
        re.compile(r".*node_modules/((?:@[^/]+/)?[^/]+)"),
        re.compile(r"package(?:-lock)?\.json|yarn\.lock|pnpm-lock\.yaml"),
    ),
    _Ecosystem(re.compile(r"/pkg/mod/([^@]+)@"), re.compile(r"go\.(?:mod|sum)")),
    _Ecosystem(
        re.compile(r"\.cargo/registry/src/[^/]+/([\w-]+?)-\d+\."),
        re.compile(r"Cargo\.(?:toml|lock)"),
    ),
)
# A test runner or an assertion helper only reports what the test found.
_TEST_TOOL = re.compile(
    r"/(?:_pytest|pluggy|_?testing|testify[^/]*)/|node_modules/@?(?:jest|vitest|mocha|chai|expect)"
)
_PINS_OF_SOME = re.compile(r"(?:requirements|constraints|pins?/|_pin\.|_version\.txt)")
_MISSING_MODULE = re.compile(r"No module named '(\w+)")


class RaisingPackage(NamedTuple):
    name: str
    ecosystem: _Ecosystem

    def may_be_pinned_in(self, file: str) -> bool:
        """Return whether the file lists all dependencies, or is a list named for this package."""
        name = file.rpartition("/")[2]
        if file.startswith(("doc/", "docs/")):
            return False
        if self.ecosystem.pin_file.fullmatch(name):
            return True
        if not _PINS_OF_SOME.search(file):
            return False
        stem = canonical(name.partition(".")[0])
        return canonical(self.name) in map(module_of, (stem, *stem.split("-")))


def raising_package(failure: Failure, innermost_file: str) -> RaisingPackage | None:
    """Return the installed package in which the error was raised, or which it says is missing."""
    if missing := _MISSING_MODULE.search(failure.line):
        return RaisingPackage(missing[1], _PYTHON)
    if _TEST_TOOL.search(innermost_file):
        return None
    for ecosystem in _ECOSYSTEMS:
        if found := ecosystem.installed_file.search(innermost_file):
            return RaisingPackage(found[1], ecosystem)
    return None
