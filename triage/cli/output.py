"""How commands print: results to standard output, complaints and progress to standard error."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from triage.analysis.results import Classification
    from triage.render.terminal import Terminal

_PATIENCE_SECONDS = 0.5


class CommandError(Exception):
    """Wrong usage or unusable input. Its message is all that the user sees."""


def complain(message: str) -> None:
    from triage.core.safe_text import safe_line

    print(f"triage: {safe_line(message, 2000)}", file=sys.stderr)


def terminal() -> Terminal:
    from triage.render.terminal import Terminal

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and not _is_dumb()
    return Terminal(colour, shutil.get_terminal_size((100, 24)).columns)


def table_width() -> int:
    """A pipe gets whole lines."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 1000


def show(
    triage: Classification, form: str, explain: bool = False, everything: bool = False
) -> None:
    from triage.render.as_json import render_json
    from triage.render.markdown import render_markdown

    if form == "json":
        print(render_json(triage, explain))
    elif form == "markdown":
        print(render_markdown(triage, explain, everything))
    elif triage.jobs:
        print(terminal().render(triage, explain, everything))
    sys.stdout.flush()
    for refusal in triage.refusals:
        complain(f"{refusal.source}: {refusal.message}")


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Shows what is going on, once the work has taken a while and only on a terminal."""
    if not sys.stderr.isatty() or _is_dumb():
        yield lambda _: None
        return
    started = time.monotonic()
    status = None

    def update(text: str) -> None:
        nonlocal status
        if time.monotonic() - started < _PATIENCE_SECONDS:
            return
        from rich.console import Console
        from rich.text import Text

        from triage.core.safe_text import safe_line

        status = status or stack.enter_context(Console(stderr=True).status(""))
        status.update(Text(safe_line(text)))

    with ExitStack() as stack:
        yield update


@contextmanager
def reading_progress() -> Iterator[Callable[[str, int], None]]:
    total = 0

    def on_read(path: str, size: int) -> None:
        nonlocal total
        total += size
        update(f"Reading {path} ({total >> 20:,} MB so far)")

    with status_line() as update:
        yield on_read


def _is_dumb() -> bool:
    return os.environ.get("TERM") == "dumb"
