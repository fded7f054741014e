"""Render the weekly report as Markdown, HTML, JSON or CSV."""

from triage.render.report.export import as_csv, as_json
from triage.render.report.html import as_html
from triage.render.report.markdown import as_markdown
from triage.views.weekly.report import WeeklyReport

_RENDERERS = {"markdown": as_markdown, "html": as_html, "json": as_json, "csv": as_csv}


def render_report(report: WeeklyReport, format_name: str) -> str:
    """Return the whole document, ending with a line break."""
    if format_name not in _RENDERERS:
        known = ", ".join(_RENDERERS)
        raise ValueError(f"a report has no format {format_name!r}; there are: {known}")
    return _RENDERERS[format_name](report)
