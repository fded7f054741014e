"""The dashboard's pages as HTML, with no script and no inline style: its policy forbids both."""

from collections import Counter
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment

from classifiers.verdict import WORST_FIRST
from triage.render import words
from triage.render.dashboard.flaky_table import TRENDS
from triage.render.dashboard.links import Links, on_github
from triage.render.listing import time_text
from triage.render.log import log_note
from triage.render.report.html import read_template, template_environment
from triage.render.status import failures_by_error, status_sentence
from triage.views.status import BranchStatus, GridColumn, JobOnCommit

# For each kind of result, the sign in its cell, so that colour alone need not tell, and its words.
_RESULTS = {
    "passed": ("", "passed"),
    "rerun": ("↻", "passed on a later attempt"),
    "failed": ("×", "failed"),
    "flaky": ("f", "flaky"),
    "infra": ("i", "infra"),
    "swallowed": ("!", "green although tests failed"),
    "may-fail": ("c", "failed with continue-on-error"),
    "other-error": ("o", "failed with another error"),
    "unknown": ("?", "unknown"),
    "not-run": ("", "not run"),
}


class GridRow(NamedTuple):
    column: GridColumn
    cells: list[JobOnCommit | None]
    """Oldest first."""


def render_page(template: str, links: Links, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(links=links, **values)


@cache
def asset(name: str) -> str:
    """Return `style.css`, which begins with the report's style, or `icon.svg`."""
    files = ["page.css", "charts.css", "dashboard.css"] if name == "style.css" else [name]
    return "".join(read_template(_environment(), each) for each in files)


def grid_rows(status: BranchStatus) -> list[GridRow]:
    """Return a row for each job, those whose latest result is not a pass first."""
    commits = status.commits.items[::-1]
    rows = [
        GridRow(column, [commit.jobs[index] for commit in commits])
        for index, column in enumerate(status.columns)
    ]
    rank: Counter[GridColumn] = Counter()
    for job in status.latest:
        if job.result != "passed":
            rank[GridColumn(job.job, job.workflow)] = 2 if job.result == "failed" else 1
    return sorted(rows, key=lambda row: -rank[row.column])


@cache
def _environment() -> Environment:
    environment = template_environment(__name__)
    environment.globals.update(
        words=words,
        verdicts=WORST_FIRST,
        trends=TRENDS,
        results=_RESULTS,
        on_github=on_github,
        time_text=time_text,
        log_note=log_note,
        status_sentence=status_sentence,
        failures_by_error=failures_by_error,
    )
    environment.filters["number"] = "{:,}".format
    return environment
