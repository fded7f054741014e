"""The report as one page that loads nothing. Its charts are plain elements, sized here."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from math import ceil

from jinja2 import Environment, PackageLoader, StrictUndefined

from classifiers.verdict import WORST_FIRST
from triage.render.report import wording
from triage.render.report.priorities import priorities
from triage.render.words import count
from triage.views.weekly.report import Cell, Report

MAX_ROWS = 300
_STATUSES = ("new", "worse", "steady", "better", "quiet", "fixed")


def as_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        say=wording,
        count=count,
        shade=_shade,
        verdicts=WORST_FIRST,
        statuses=_STATUSES,
        most=MAX_ROWS,
    )
    script = _asset("report.js")
    return environment.get_template("page.html").render(
        report=report,
        priorities=priorities(report),
        top=_top_of_chart(max(sum(day.verdicts.values()) for day in report.days)),
        style=_asset("page.css") + _asset("charts.css"),
        script=script,
        # The page allows this script alone, so markup that got through would still not run.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _top_of_chart(highest: int) -> int:
    """A round number with a whole half."""
    step: int = 2 if highest < 20 else 10 ** (len(str(highest)) - 1)
    return max(1, ceil(highest / step)) * step


def _shade(cell: Cell) -> str:
    if not cell.runs:
        return "idle"
    if not (cell.flaky or cell.failed):
        return "passed"
    kind = "failed" if cell.failed > cell.flaky else "flaked"
    return kind if 4 * (cell.flaky + cell.failed) >= cell.runs else f"{kind} seldom"
