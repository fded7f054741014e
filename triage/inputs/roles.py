"""Decides whether a file in a folder or zip is a log, a result file, or something to skip.

The content decides wherever it can. The name is only used for text of no known format.
"""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto

from triage.core.document import Document
from triage.inputs.gh_view import is_gh_view
from triage.inputs.text import RUNNER_LINE
from triage.readers.results import format_of, inductor

# fmt: off
_IGNORED_FOLDERS = {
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
_PACKAGE_AND_WEIGHTS_SUFFIXES = {
    "aar", "apk", "ckpt", "docx", "egg", "ipa", "jar", "keras", "npz", "nupkg", "pt", "pt2", "pth",
    "war", "whl", "xlsx",
}
# fmt: on
_PROJECT_FILE_OR_DOTFILE = re.compile(
    r"(?:readme|licen[cs]e|notice|copying|changelog|makefile|dockerfile|cmakelists|cmakecache"
    r"|requirements[\w-]*|constraints|vocab|merges)(?:\.txt)?$|\.",
    re.IGNORECASE,
)
LOG_NAME = re.compile(r"(?:\.log(?:\.\d+|\.txt)?|(?:^|/)\d+_[^/]*\.txt)(?:\.gz)?$", re.IGNORECASE)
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
# Where the first member's name starts in a zip file.
_FIRST_MEMBER_OFFSET = 30
_OUTCOME_WORD = re.compile(
    rb"\b(?:\w*(?:error|exception)s?|err!|fail(?:ed|ures?)?|fatal|traceback|passed|panic(?:ked)?"
    rb"|killed|aborted|denied|segmentation fault|timed out|exit (?:code|status)|not found"
    rb"|no space|out of memory)(?![\w=-])",
    re.IGNORECASE,
)
_HEAD_BYTES = 256 * 1024
_INDUCTOR_LOG_PATH = re.compile(r"(?:^|/)inductor_(?:log/|[^/]*$)")
_MAX_JOB_LOGS_BESIDE_A_CSV = 8


class FileRole(Enum):
    RUNNER_LOG = auto()
    """Its content shows that a GitHub Actions runner wrote it."""
    LOG = auto()
    """It is named like a log, or it is the only file."""
    TEXT = auto()
    """It might be a log, or else notes or a list of packages."""
    RESULT = auto()


@dataclass(frozen=True, slots=True)
class InputFile:
    document: Document
    role: FileRole
    error: str | None = None
    """Why this log cannot be read. Reading its document raises InputError with this message."""
    is_blank: bool = False

    @property
    def path(self) -> str:
        return self.document.name


def role_of(document: Document, is_only_file: bool) -> FileRole | None:
    """Return the role of a text file, or None for source code and data."""
    head = document.head()
    if RUNNER_LINE.match(head) or is_gh_view(head):
        return FileRole.LOG if is_only_file else FileRole.RUNNER_LOG
    if format_of(document):
        return FileRole.RESULT
    if is_only_file:
        return FileRole.LOG
    if LOG_NAME.search(document.name):
        return FileRole.LOG
    if (
        _suffix(document.name) in _SOURCE_AND_DATA_SUFFIXES
        or _PROJECT_FILE_OR_DOTFILE.match(posixpath.basename(document.name))
        or _DATA_OR_CODE.match(head)
    ):
        return None
    return FileRole.TEXT


def is_ignored(path: str) -> bool:
    # macOS stores a file's metadata beside it, as `._NAME`.
    return any(part in _IGNORED_FOLDERS or part.startswith("._") for part in path.split("/"))


def is_package_or_weights(path: str, head: bytes) -> bool:
    """Return whether a zip file is really a wheel, a PyTorch checkpoint or the like."""
    holds_weights = _FIRST_MEMBER_OF_WEIGHTS.match(head, _FIRST_MEMBER_OFFSET) is not None
    return holds_weights or _suffix(path) in _PACKAGE_AND_WEIGHTS_SUFFIXES


def may_be_log(document: Document) -> bool:
    """Return whether a text is too long to be notes, or has a word such as "error" or "passed"."""
    text = document.head(_HEAD_BYTES)
    return len(text) == _HEAD_BYTES or _OUTCOME_WORD.search(text) is not None


def per_model_log_paths(logs: list[InputFile], results: list[InputFile]) -> set[str]:
    """Return the logs that PyTorch's inductor benchmarks write beside their CSVs, one per model.

    These logs are not jobs. They are parts of one job, whose results are in the CSVs.
    """
    models_by_folder: dict[str, set[str]] = defaultdict(set)
    for result in results:
        if inductor.recognises(result.path, result.document.head()):
            table = result.document.head(_HEAD_BYTES).decode(errors="replace")
            rows = (line.split(",") for line in table.splitlines()[1:])
            folder = posixpath.dirname(result.path)
            models_by_folder[folder].update(row[1] for row in rows if len(row) > 2)
    if not models_by_folder:
        return set()

    models = set().union(*models_by_folder.values())
    paths = set()
    others_by_folder: dict[str, list[str]] = defaultdict(list)
    for log in logs:
        if log.role is FileRole.RUNNER_LOG:
            continue
        folder, name = posixpath.split(log.path)
        names = {posixpath.basename(folder), posixpath.splitext(name)[0]}
        if _INDUCTOR_LOG_PATH.search(log.path) or names & models:
            paths.add(log.path)
        elif folder in models_by_folder:
            others_by_folder[folder].append(log.path)
    for others in others_by_folder.values():
        if len(others) > _MAX_JOB_LOGS_BESIDE_A_CSV:
            paths.update(others)
    return paths


def _suffix(path: str) -> str:
    return posixpath.splitext(path.lower().removesuffix(".gz"))[1].lstrip(".")
