"""Tells the logs in a folder or zip from the other things that CI jobs upload.

Content decides wherever it can. A name only settles what plain text is meant to be.
"""

from __future__ import annotations

import posixpath
import re
from enum import Enum, auto

from triage.core.document import Document
from triage.inputs.gh_view import is_gh_view
from triage.inputs.text import has_runner_timestamps
from triage.readers.results import format_of


class FileRole(Enum):
    RUNNER_LOG = auto()
    LOG = auto()
    TEXT = auto()
    """Might be a log, or a list of packages, or notes."""
    RESULT = auto()


# fmt: off
_CLUTTER = {
    ".git", ".hg", ".venv", ".nox", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache",
    "__MACOSX", "__pycache__", "node_modules", "site-packages", "runner-diagnostic-logs",
}
_SOURCE_AND_DATA_SUFFIXES = {
    "bat", "bazel", "bzl", "c", "cc", "cfg", "cjs", "cmake", "conf", "cpp", "cs", "css", "csv",
    "cu", "cuh", "cxx", "diff", "dot", "go", "gradle", "h", "hpp", "htm", "html", "in", "info",
    "ini", "ipynb", "java", "js", "json", "jsonl", "jsx", "kt", "lcov", "ll", "lock", "m", "map",
    "md", "metal", "mjs", "mk", "mlir", "mm", "ninja", "patch", "pbtxt", "pem", "php", "pl",
    "plist", "properties", "proto", "ps1", "ptx", "py", "pyi", "rb", "rs", "rst", "sh", "sql",
    "svg", "swift", "toml", "ts", "tsv", "tsx", "xml", "yaml", "yml",
}
_ZIPS_THAT_ARE_NOT_ARCHIVES = {
    "aar", "apk", "ckpt", "docx", "egg", "ipa", "jar", "keras", "npz", "nupkg", "pt", "pt2", "pth",
    "war", "whl", "xlsx",
}
# fmt: on
_PROJECT_FILE = re.compile(
    r"(?:readme|licen[cs]e|notice|copying|changelog|makefile|dockerfile|cmakelists|cmakecache"
    r"|requirements[\w-]*|constraints|vocab|merges)(?:\.txt)?$|\.",
    re.IGNORECASE,
)
_LOG_NAME = re.compile(r"(?:\.log(?:\.\d+|\.txt)?|(?:^|/)\d+_[^/]*\.txt)(?:\.gz)?$", re.IGNORECASE)
_DATA_OR_CODE = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*+(?:
        <(?:\?xml|!--|!doctype|[a-z][\w:.-]*(?:>\s*<|\s+[\w:-]+=))
      | \{\s*["}] | \[\s*(?:[{\["]|[\d.,\s-]*\]\s*$)
      | \#!/ | \#include\s*[<"] | import\ [\w.]+\r?\n | from\ [\w.]+\ import\s
      | (?:[\w.-]+(?:==|\ @\ )\S+\s+){2} | Package\ +Version\b
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_FIRST_MEMBER_OF_WEIGHTS = re.compile(rb"[\w./-]*(?:/data\.pkl|\.npy)")
_FIRST_MEMBER_OFFSET = 30
_OUTCOME = re.compile(
    rb"\b(?:\w*(?:error|exception)s?|err!|fail(?:ed|ures?)?|fatal|traceback|passed|panic(?:ked)?"
    rb"|killed|aborted|denied|segmentation fault|timed out|exit (?:code|status)|not found"
    rb"|no space|out of memory)(?![\w=-])",
    re.IGNORECASE,
)
_LONGEST_NOTE_BYTES = 256 * 1024


def is_clutter(path: str) -> bool:
    return any(part in _CLUTTER or part.startswith("._") for part in path.split("/"))


def is_named_as_log(path: str) -> bool:
    return _LOG_NAME.search(path) is not None


def is_package_or_weights(path: str, head: bytes) -> bool:
    """Wheels and PyTorch checkpoints are zips too."""
    return _suffix(path) in _ZIPS_THAT_ARE_NOT_ARCHIVES or bool(
        _FIRST_MEMBER_OF_WEIGHTS.match(head, _FIRST_MEMBER_OFFSET)
    )


def role_of(document: Document) -> FileRole | None:
    """None for text that is neither a log nor a result file."""
    if is_result(document):
        return FileRole.RESULT
    head = document.head()
    if has_runner_timestamps(head) or is_gh_view(head):
        return FileRole.RUNNER_LOG
    if is_named_as_log(document.name):
        return FileRole.LOG
    if (
        _suffix(document.name) in _SOURCE_AND_DATA_SUFFIXES
        or _PROJECT_FILE.match(posixpath.basename(document.name))
        or _DATA_OR_CODE.match(head)
    ):
        return None
    return FileRole.TEXT


def is_result(document: Document) -> bool:
    return format_of(document) is not None


def may_tell_an_outcome(document: Document) -> bool:
    text = document.head(_LONGEST_NOTE_BYTES)
    return len(text) == _LONGEST_NOTE_BYTES or _OUTCOME.search(text) is not None


def _suffix(path: str) -> str:
    return posixpath.splitext(path.lower().removesuffix(".gz"))[1].lstrip(".")
