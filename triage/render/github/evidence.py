"""What a failure itself shows: its lines, its place and how to run it again."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator

from triage.core.failure import Failure
from triage.render.github import parts
from triage.render.markdown import block

_LINES, _WIDTH, _ERROR_WIDTH = 12, 240, 600
# Other bots obey a line such as `/approve` or `@bot merge`, even inside a code block.
_COMMAND = re.compile(r"(?mi)^(?=[^\S\n]*(?:[/@!][\w-]+(?:\[bot\])?[:,]?(?:\s|$)|bors\b))")
_WRAPPED = ("The above exception was the direct cause", "During handling of the above exception")
_PLACE = re.compile(r"(?P<file>.+?)[:(](?P<line>\d{1,7})")
# The checkout, on hosted and self-hosted runners and inside their containers.
_WORKSPACE = re.compile(r"^.*?/(?:_?work|__w|a)/([^/]+)/\1/|^/github/workspace/")
_WORKSPACE_IN_TEXT = re.compile(r"(?<![\w./-])(?:/[\w.-]+){0,4}/(?:_?work|__w)/([\w.-]+)/\1/")
_NOT_OURS = re.compile(r"^(?:/|\w:|\.\.|<)|(?:site|dist)-packages/|node_modules/")
_DETAILS = {"op": "Op", "signal": "Signal", "versions": "Versions"}


def error_line(failure: Failure, width: int) -> str:
    return parts.name(_WORKSPACE_IN_TEXT.sub("", failure.line), width) if failure.line else ""


def excerpt(failure: Failure) -> str:
    """The lines around the error, without the exceptions that only wrap it."""
    lines = failure.excerpt.splitlines()
    start = failure.line.partition("…")[0][:80]
    at = next((n for n, line in enumerate(lines) if start in line), None)
    if at is None:
        lines, at = [" ".join(failure.line.splitlines()), *lines], 0
    wrappers = (n for n, line in enumerate(lines) if n > at and line.startswith(_WRAPPED))
    lines = lines[: next(wrappers, None)]
    first = max(0, min(at - _LINES // 2, len(lines) - _LINES))
    text = "\n".join(
        parts.cut(_WORKSPACE_IN_TEXT.sub("", line), _ERROR_WIDTH if n == at else _WIDTH)
        for n, line in enumerate(lines[first : first + _LINES], first)
    )
    return block(_COMMAND.sub("· ", text.strip("\n"))) if text.strip() else ""


def details(failure: Failure) -> dict[str, str]:
    known = failure.details
    found = {label: parts.name(known[key]) for key, label in _DETAILS.items() if key in known}
    if (status := known.get("status")) and status not in failure.line:
        found["Status"] = parts.name(status)
    if command := _command(failure):
        return found | {"Reproduce": parts.name(command, 600)}
    if failure.test and (place := next(places(failure), None)):
        found["At"] = parts.name(f"{place[0]}:{place[1]}")
    return found | ({"Step": parts.name(failure.step)} if failure.step else {})


def short_place(failure: Failure) -> str | None:
    """Such as `engine.py:40`: the innermost place that is in no installed package."""
    for file, line in _given_places(failure):
        if not re.search(r"-packages/|node_modules/|^<|/lib/python\d", file):
            return f"{file.rpartition('/')[2]}:{line}"
    return None


def places(failure: Failure, changed: Collection[str] = ()) -> Iterator[tuple[str, int]]:
    """Files of the repository and lines in them, innermost first."""
    for file, line in _given_places(failure):
        path = _WORKSPACE.sub("", file).removeprefix("./")
        tails = (path[slash.end() :] for slash in re.finditer("/", path))
        if not _NOT_OURS.search(path):
            yield path, line
        elif tail := next((each for each in tails if "/" in each and each in changed), None):
            yield tail, line


def _given_places(failure: Failure) -> list[tuple[str, int]]:
    located = _PLACE.match(failure.details.get("location", ""))
    given = [(located["file"], int(located["line"]))] if located else []
    given += [(frame.file, frame.line) for frame in reversed(failure.frames) if frame.line]
    return [(file.replace("\\", "/"), max(line, 1)) for file, line in given]


def _command(failure: Failure) -> str | None:
    test = failure.test or ""
    # A name that begins with a dash would be an option to pytest.
    is_pytest = test.partition("::")[0].endswith(".py") and not test.startswith(("-", "@"))
    return failure.details.get("reproduce") or (
        f"pytest {shlex.quote(test)}" if is_pytest else None
    )
