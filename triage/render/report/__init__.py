"""The weekly report, in each of its formats."""

from __future__ import annotations

from collections.abc import Callable

from triage.render.report.data import as_csv, as_json
from triage.render.report.html import as_html
from triage.render.report.markdown import as_markdown
from triage.views.weekly.report import Report

_FORMS: dict[str, Callable[[Report], str]] = {
    "markdown": as_markdown,
    "html": as_html,
    "json": as_json,
    "csv": as_csv,
}


def render_report(report: Report, form: str) -> str:
    """The whole document, which ends with a line break."""
    if form not in _FORMS:
        raise ValueError(f"a report has no format {form!r}; there are: {', '.join(_FORMS)}")
    return _FORMS[form](report)
