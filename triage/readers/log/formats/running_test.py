"""Which test was running when something was printed."""

from __future__ import annotations

import re

from triage.core.failure import Frame
from triage.readers.log.cursor import Cursor

_LOOK_BACK = 1 << 18
_PYTEST_STARTED = re.compile(rb"([^\s:]++::[^\s\[]++(?:\[[^\]\n]*+\])?)(?: |\n|\Z)")
_ENDED_AT_ONCE = re.compile(rb" (?:PASSED|FAILED|SKIPPED|XFAIL|XPASS|ERROR +\[)")
_ENDED_LATER = re.compile(rb"\n(?:PASSED|FAILED|SKIPPED|\[gw\d|=====)")


def running_test(at: Cursor) -> str | None:
    """The last test that `pytest -v` or GoogleTest announced, unless it has finished."""
    floor = max(0, at.start - _LOOK_BACK)
    end = at.start + 1 + len(at.line)
    if (found := at.data.rfind(b"[ RUN      ] ", floor, end)) >= 0:
        since = at.data[found:end]
        if b"[       OK ]" not in since and b"[  FAILED  ]" not in since:
            return since[13:].partition(b"\n")[0].decode(errors="replace").strip()
    if (found := at.data.rfind(b".py::", floor, end)) < 0:
        return None
    started = _PYTEST_STARTED.match(at.data, at.data.rfind(b"\n", 0, found) + 1)
    if not started or _ENDED_AT_ONCE.match(at.data, started.end(1)):
        return None
    if _ENDED_LATER.search(at.data, started.end(1), at.start):
        return None
    return started[1].decode(errors="replace")


def stacked_test(frames: tuple[Frame, ...]) -> str | None:
    """A name that ends in an underscore is a template for many tests, and names none."""
    for frame in frames:
        file = re.split(r"[/\\]", frame.file)[-1]
        if "test" in file and re.fullmatch(r"test_\w*[^_]", frame.function):
            return f"{file}::{frame.function}"
    return None
