"""Tells from names alone which file defines a test, and which module the test is named for."""

import re
from pathlib import PurePosixPath

from triage.blame.places import SOURCE_ROOTS, is_common_name, stem_of
from triage.core.names import name_parts

# A test is written in the language of its module. Each set has the suffixes of one language.
_LANGUAGES = (
    {".py", ".pyi", ".pyx"},
    {".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".vue", ".svelte"},
    {".java", ".kt", ".scala", ".groovy"},
    {".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".hip", ".m", ".mm", ".swift"},
    *({suffix} for suffix in (".go", ".rs", ".rb", ".cs", ".php")),
)
_LANGUAGE_OF = {suffix: number for number, each in enumerate(_LANGUAGES) for suffix in each}
_FILE_IN_NAME = re.compile(r"([^\s:\[]+\.\w+)(?:::| [>›] |$)")
_TEST_NAME = re.compile(
    r"(?:tests?_|Test(?=[A-Z]))(\w+)|([\w-]+?)(?:[_.-](?:test|spec|unittest)s?|Tests?|Spec|IT)"
)
_FOLDER_MODULES = ("__init__", "index", "mod")
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec", "unit", "integration", "main"})


def is_source(file: str) -> bool:
    return _language(file) is not None


def file_of_test(test: str) -> str | None:
    """Return the path with which the test's name begins, if it does."""
    found = _FILE_IN_NAME.match(test)
    return found[1].replace("\\", "/") if found and is_source(found[1]) else None


def module_of_test(test: str) -> str | None:
    """Return the test's file, or else its module or class as a path without a suffix."""
    if file := file_of_test(test):
        return file
    owners = name_parts(test)[:-1]
    for position, owner in enumerate(owners):
        if _TEST_NAME.fullmatch(owner):
            return "/".join(owners[: position + 1])
    return None


def tested_name(test_file: str) -> str | None:
    """Return the `module_name` that a test's file is named for, or None for any other file."""
    name = test_file.rpartition("/")[2]
    found = _TEST_NAME.fullmatch(name.rpartition(".")[0] or name)
    return _folded(found[1] or found[2]) if found else None


def module_name(file: str) -> str:
    """Return `dataloader` for `data_loader.py`, `DataLoader.java` and `data-loader/index.js`."""
    return _folded(_module_path(file).name)


def is_named_for(test_file: str, file: str) -> bool:
    """Return whether a file whose `module_name` is the test's `tested_name` is what it tests."""
    if not is_source(file) or _language(test_file) not in (None, _language(file)):
        return False
    module = _module_path(file)
    if not is_common_name(module.name):
        return tested_name(file) is None
    # A project has many a utils.py, so the folders must agree too.
    test_folders, folders = _packages(PurePosixPath(test_file)), _packages(module)
    return test_folders[-1:] == folders[-1:] if test_folders else len(folders) <= 1


def _language(file: str) -> int | None:
    return _LANGUAGE_OF.get("." + file.rpartition(".")[2])


def _module_path(file: str) -> PurePosixPath:
    folder, stem = PurePosixPath(file).parent, stem_of(file)
    return folder if stem in _FOLDER_MODULES else folder / stem


def _packages(path: PurePosixPath) -> list[str]:
    return [each for each in path.parent.parts if each not in _TEST_FOLDERS | SOURCE_ROOTS]


def _folded(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()
