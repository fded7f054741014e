"""Tables, labelled lines and JSON, which the commands that read a database share."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

from triage.render import words
from triage.render.as_json import SCHEMA
from triage.render.terminal import escape_commands
from triage.views.paging import Page
from triage.views.records import IssueLink

_MAX_COLUMN_WIDTH, _MIN_LAST_COLUMN_WIDTH = 44, 30


def table(rows: list[dict[str, str]], width: int) -> str:
    """Lay out rows that are keyed by column title. The last column gets what is left of `width`."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    columns = list(zip(*lines, strict=True))
    widths = [min(_MAX_COLUMN_WIDTH, max(map(len, column))) for column in columns[:-1]]
    widths.append(max(_MIN_LAST_COLUMN_WIDTH, width - sum(widths) - 2 * len(widths)))
    padded = (map(str.ljust, map(words.cut, cells, widths), widths) for cells in lines)
    return "\n".join(escape_commands("  ".join(cells).rstrip()) for cells in padded)


def labelled(title: str, rows: Iterable[tuple[str, list[str]]]) -> str:
    """Return the title, and under it each row's lines with its label beside the first."""
    lines = [escape_commands(title)]
    for label, values in rows:
        for index, value in enumerate(values):
            start = escape_commands(label) if index == 0 else ""
            lines.append(f"  {start:<13} {escape_commands(value)}")
    return "\n".join(lines)


def more_pages(page: Page[Any]) -> list[str]:
    """Return a line that says how to see the next page, if there is one."""
    if not page.has_more:
        return []
    end = page.offset + page.limit
    rest = "There are more" if page.total is None else f"and {page.total - end:,} more"
    return [f"{rest}; --offset {end} shows the next."]


def time_text(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def issue_text(issue: IssueLink) -> str:
    return f"#{issue.number}{'' if issue.is_open else ' (closed)'} {issue.url}"


def to_json(view: object) -> str:
    """Return a view, or a mapping that holds views, as JSON with the schema's number."""
    values = view if isinstance(view, Mapping) else _plain(view)
    return json.dumps({"schema": SCHEMA, **values}, default=_plain)


def _plain(value: object) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    raise TypeError(f"{type(value).__name__} has no JSON form")
