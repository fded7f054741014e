"""What commands give back: results on stdout, errors and progress on stderr, an exit status."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, TextIO

from classifiers.verdict import WORST_FIRST, Outcome

if TYPE_CHECKING:
    from triage.analysis.results import Classification

_SECONDS_BEFORE_STATUS = 0.5


class CommandError(Exception):
    """Wrong usage or unusable input. The user sees only its message, and exit status 2."""


def print_error(message: str) -> None:
    from triage.core.safe_text import safe_line

    print(f"triage: {safe_line(message, 2000)}", file=sys.stderr)


def print_classification(
    result: Classification, output_format: str, explain: bool = False, everything: bool = False
) -> None:
    """Print the verdicts, and then an error for each input that could not be read."""
    if output_format == "json":
        from triage.render.as_json import render_json

        print(render_json(result, explain))
    elif output_format == "markdown":
        from triage.render.markdown import render_markdown

        print(render_markdown(result, explain, everything))
    elif result.jobs:
        from triage.render.terminal import Terminal

        colour = _supports_ansi(sys.stdout) and not os.environ.get("NO_COLOR")
        terminal = Terminal(colour, shutil.get_terminal_size((100, 24)).columns)
        print(terminal.render(result, explain, everything))
    sys.stdout.flush()
    for refusal in result.refusals:
        print_error(f"{refusal.source}: {refusal.message}")


def worst_outcome(classification: Classification) -> Outcome | None:
    """Return the worst outcome that a script may act on, or None if nothing failed."""
    verdicts = (each.verdict for job in classification.jobs for each in job.failures)
    return min((each.trusted_outcome for each in verdicts), key=WORST_FIRST.index, default=None)


def exit_status(classification: Classification, fail_on: str | None) -> int:
    """Return 2 if an input was refused, 1 if a failure is as bad as `fail_on`, and else 0."""
    if classification.refusals:
        return 2
    worst = worst_outcome(classification)
    if worst and fail_on and WORST_FIRST.index(worst) <= WORST_FIRST.index(fail_on):
        return 1
    return 0


def table_width() -> int:
    """Return the terminal's width, or for a pipe a width at which lines are not cut."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 1000


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows progress: only on a terminal, and only for slow work."""
    if not _supports_ansi(sys.stderr):
        yield lambda _: None
        return
    started = time.monotonic()
    status = None

    def update(text: str) -> None:
        nonlocal status
        if time.monotonic() - started < _SECONDS_BEFORE_STATUS:
            return
        from rich.console import Console
        from rich.text import Text

        from triage.core.safe_text import safe_line

        status = status or stack.enter_context(Console(stderr=True).status(""))
        status.update(Text(safe_line(text)))

    with ExitStack() as stack:
        yield update


@contextmanager
def progress_bar(budget_seconds: int) -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that shows on a terminal a task, its steps done, and their total."""
    if not _supports_ansi(sys.stderr):
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    budget = f"of at most {timedelta(seconds=budget_seconds)}"
    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), budget, "{task.description}"
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")
        # A full bar would stop the clock, and a task may take more steps than was expected.
        yield lambda text, done, total: bar.update(
            task, description=text, completed=done, total=max(total, done + 1)
        )


@contextmanager
def reading_progress() -> Iterator[Callable[[str, int], None]]:
    """Yield a function that takes a path and a number of bytes read, and shows the total."""
    total = 0

    def on_read(path: str, size: int) -> None:
        nonlocal total
        total += size
        update(f"Reading {path} ({total >> 20:,} MB so far)")

    with status_line() as update:
        yield on_read


def _supports_ansi(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
