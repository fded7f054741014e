"""What a post shows of one failure: its log lines, its file and line, and how to reproduce it."""

import re
from collections.abc import Collection, Iterator

from triage.blame.places import WORKSPACE
from triage.core.failure import Failure
from triage.core.reproduce import reproduce_command
from triage.render.github import parts
from triage.render.markdown import block
from triage.render.words import cut

_EXCERPT_LINES, _LINE_WIDTH, _ERROR_WIDTH = 12, 240, 600
# The start of a line such as `/approve` or `@bot merge`. Other bots act on those even inside a
# code block.
_BOT_COMMAND = re.compile(r"(?mi)^(?=[^\S\n]*(?:[/@!][\w-]+(?:\[bot\])?[:,]?(?:\s|$)|bors\b))")
_CHAINED = ("The above exception was the direct cause", "During handling of the above exception")
_FILE_AND_LINE = re.compile(r"(?P<file>.+?)[:(](?P<line>\d{1,7})")
_WORKSPACE_IN_TEXT = re.compile(r"(?<![\w./-])(?:/[\w.-]+){0,4}/(?:_?work|__w)/([\w.-]+)/\1/")
_OUTSIDE_REPOSITORY = re.compile(r"^(?:/|\w:|\.\.|<)|(?:site|dist)-packages/|node_modules/")
_INSTALLED_FILE = re.compile(r"-packages/|node_modules/|^<|/lib/python\d")
_DETAIL_LABELS = {"op": "Op", "signal": "Signal", "versions": "Versions"}


def error_line(failure: Failure, width: int) -> str:
    """Return the error as a code span, with paths relative to the checkout."""
    return parts.name(_WORKSPACE_IN_TEXT.sub("", failure.line), width) if failure.line else ""


def excerpt(failure: Failure) -> str:
    """Return a code block of the lines around the error, without exceptions chained after it."""
    lines = failure.excerpt.splitlines()
    error_start = failure.line.partition("…")[0][:80]
    error_index = next((n for n, line in enumerate(lines) if error_start in line), None)
    if error_index is None:
        lines, error_index = [" ".join(failure.line.splitlines()), *lines], 0
    chained = (n for n, line in enumerate(lines) if n > error_index and line.startswith(_CHAINED))
    lines = lines[: next(chained, None)]
    first = max(0, min(error_index - _EXCERPT_LINES // 2, len(lines) - _EXCERPT_LINES))
    text = "\n".join(
        cut(_WORKSPACE_IN_TEXT.sub("", line), _ERROR_WIDTH if n == error_index else _LINE_WIDTH)
        for n, line in enumerate(lines[first : first + _EXCERPT_LINES], first)
    )
    return block(_BOT_COMMAND.sub("· ", text.strip("\n"))) if text.strip() else ""


def details(failure: Failure) -> dict[str, str]:
    """Return Markdown by label: the command that reproduces it, or else where it failed."""
    given = failure.details
    rows = {label: parts.name(given[key]) for key, label in _DETAIL_LABELS.items() if key in given}
    if (status := given.get("status")) and status not in failure.line:
        rows["Status"] = parts.name(status)
    if command := reproduce_command(failure):
        rows["Reproduce"] = parts.name(command, 600)
        return rows
    if failure.test and (place := next(places_in_repository(failure), None)):
        rows["At"] = parts.name(f"{place[0]}:{place[1]}")
    if failure.step:
        rows["Step"] = parts.name(failure.step)
    return rows


def short_place(failure: Failure) -> str | None:
    """Return the innermost place outside installed packages, in the form `engine.py:40`."""
    for file, line in _places(failure):
        if not _INSTALLED_FILE.search(file):
            return f"{file.rpartition('/')[2]}:{line}"
    return None


def places_in_repository(
    failure: Failure, changed_files: Collection[str] = ()
) -> Iterator[tuple[str, int]]:
    """Yield the failure's places as a path in the repository and a line, innermost first."""
    for file, line in _places(failure):
        path = WORKSPACE.sub("", file).removeprefix("./")
        if not _OUTSIDE_REPOSITORY.search(path):
            yield path, line
            continue
        # The project may be installed or copied elsewhere: see if the path ends in a changed file.
        suffixes = (path[slash.end() :] for slash in re.finditer("/", path))
        changed = (each for each in suffixes if "/" in each and each in changed_files)
        if longest := next(changed, None):
            yield longest, line


def _places(failure: Failure) -> list[tuple[str, int]]:
    """Return the file and line of the reported location, then of each frame, innermost first."""
    location = _FILE_AND_LINE.match(failure.details.get("location", ""))
    places = [(location["file"], int(location["line"]))] if location else []
    places += [(frame.file, frame.line) for frame in reversed(failure.frames) if frame.line]
    return [(file.replace("\\", "/"), max(line, 1)) for file, line in places]
