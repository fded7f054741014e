"""`--limit` and `--offset`, for the commands that print one page of a list."""

from collections.abc import Callable
from typing import Any

import click

_Command = Callable[..., Any]
MAX_OFFSET = 1_000_000_000


def paging_options(limit: int, what: str) -> Callable[[_Command], _Command]:
    """Return a decorator that adds both options. `what` is the plural of what is listed."""
    add_limit = click.option(
        "--limit", type=click.IntRange(1, 1000), default=limit, help=f"How many {what} to list."
    )
    add_offset = click.option(
        "--offset", type=click.IntRange(0, MAX_OFFSET), default=0, help="How many to skip."
    )
    return lambda command: add_limit(add_offset(command))
