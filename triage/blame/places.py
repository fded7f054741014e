"""Finds the files that a failure names, and tells whether one is a given file of the repository.

A log rarely spells a path as Git does. It may be absolute, relative to any folder, that of an
installed copy, or the name of a JVM class.
"""

import posixpath
import re
from collections.abc import Iterator

from triage.core.failure import Failure

WORKSPACE = re.compile(r"^.*?/(?:_?work|__w|a)/([^/]+)/\1/|^/github/workspace/")
"""The path of the checkout, on hosted and self-hosted runners and inside their containers."""
SOURCE_ROOTS = frozenset({"src", "lib", "python", "source"})
"""Folders that hold packages, and are no part of their names."""
_COMMON_NAMES = SOURCE_ROOTS | {
    *("__init__", "__main__", "main", "index", "mod", "app", "core", "base", "common", "api"),
    *("util", "utils", "helper", "helpers", "config", "settings", "constants", "types", "errors"),
    *("test", "tests", "conftest", "setup", "cmakelists", "makefile", "build", "internal", "pkg"),
}
_MAX_ERRORS, _MAX_LINE_LENGTH = 20, 500
_FILE_AND_LINE = re.compile(r"(?P<file>.+?)(?:[:(](?P<line>\d{1,7})|$)")
_PLACE_IN_TEXT = re.compile(r"(?<![\w./\\@+:-])((?:\w:)?[\w./\\@+-]+\.[A-Za-z]\w*)[:(](\d{1,7})\b")
_ABSOLUTE = re.compile(r"/|\w:/")
_PYTHON_PACKAGES = re.compile(r".*(?:site|dist)-packages/")
# Standard libraries, and the folders to which package managers download.
_NOT_THE_PROJECT = re.compile(
    r"(?:^|/)(?:node_modules|_deps|\.cargo|pkg/mod|lib(?:64)?/python[\d.]+|hostedtoolcache)/"
    r"|^/(?:rustc|usr/(?:local/)?(?:include|lib|go))/|^<|^node:"
)
_JVM_CLASS = re.compile(r"((?:[a-z_]\w*\.)*[A-Z]\w*?)(?:Kt)?(?:\$[^/]*)?")
_JVM_SUFFIXES = (".java", ".kt", ".scala", ".groovy")


def places_of(failure: Failure) -> Iterator[tuple[str, int | None]]:
    """Yield a file and line for its location, its frames (innermost first) and its error lines."""
    if location := _FILE_AND_LINE.match(failure.details.get("location", "")):
        yield _normalised(location["file"]), int(location["line"]) if location["line"] else None
    for frame in reversed(failure.frames):
        yield _normalised(frame.file), frame.line
    for error in (failure.line, *failure.errors[:_MAX_ERRORS]):
        for file, line in _PLACE_IN_TEXT.findall(error[:_MAX_LINE_LENGTH]):
            yield _normalised(file), int(line)


def stem_of(path: str) -> str:
    """Return `a` for `src/a.test.js`."""
    return path.rpartition("/")[2].partition(".")[0]


def stems_of_place(place: str) -> set[str]:
    """Return the stems that a file must have one of to be this place."""
    jvm_class = _JVM_CLASS.fullmatch(place)
    return {stem_of(place), jvm_class[1].rpartition(".")[2]} if jvm_class else {stem_of(place)}


def is_common_name(name: str) -> bool:
    """Return whether so many files or folders have this name that it identifies none."""
    return stem_of(name).lower() in _COMMON_NAMES


def is_same_file(place: str, file: str) -> bool:
    """Return whether a place from `places_of` is this file, given by its path in the repository."""
    if file.endswith(_JVM_SUFFIXES) and (jvm_class := _JVM_CLASS.fullmatch(place)):
        return _ends_with(file.rpartition(".")[0], jvm_class[1].replace(".", "/"))
    if packages := _PYTHON_PACKAGES.match(place):
        # The project itself may be installed, and then the whole path of its module is the same.
        module = place[packages.end() :]
        root = file.removesuffix(module).rstrip("/").rpartition("/")[2]
        return "/" in module and _ends_with(file, module) and (not root or root in SOURCE_ROOTS)
    path = WORKSPACE.sub("", place)
    if path == file:
        return True
    if _NOT_THE_PROJECT.search(path):
        return False
    if not _ABSOLUTE.match(place):
        # It is relative to a working directory that the log does not give.
        path = re.sub(r"^(?:\.\./)+", "", path)
        return path == file or (_ends_with(file, path) and _is_distinctive(path))
    # The checkout is in some folder, of the workspace or of an unknown machine.
    if not _ends_with(path, file):
        return False
    if "/" in file:
        return _is_distinctive(file) or path == place
    is_in_top_folder = path.count("/") <= 2
    return path == place and (is_in_top_folder or _is_distinctive(file))


def _normalised(file: str) -> str:
    return posixpath.normpath(file.replace("\\", "/").removeprefix("file://"))


def _ends_with(path: str, end: str) -> bool:
    return f"/{path}".endswith(f"/{end}")


def _is_distinctive(path: str) -> bool:
    return not all(map(is_common_name, path.split("/")))
