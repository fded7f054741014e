"""The weekly report as one self-contained HTML page. Its charts are elements sized with CSS."""

from base64 import b64encode
from hashlib import sha256
from math import ceil
from typing import get_args

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from classifiers.verdict import WORST_FIRST
from triage.render.report import wording
from triage.render.report.quarantine import quarantine_lists
from triage.render.suspects import commit_line, commits_to_list, conclusion
from triage.render.words import count
from triage.views.weekly.report import DayResults, FlakeTrend, WeeklyReport

_MAX_ROWS = 300


def template_environment(*packages: str) -> Environment:
    """Return an environment with the report's templates, after those of any other packages."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(each) for each in (*packages, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # Macros see only globals.
    environment.globals.update(
        wording=wording, count=count, conclusion=conclusion, max_rows=_MAX_ROWS
    )
    return environment


def read_template(environment: Environment, name: str) -> str:
    """Return a file of a templates folder as it is, such as a style sheet."""
    assert environment.loader
    return environment.loader.get_source(environment, name)[0]


def as_html(report: WeeklyReport) -> str:
    environment = template_environment()
    script = read_template(environment, "report.js")
    return environment.get_template("page.html").render(
        report=report,
        commits_to_list=commits_to_list,
        commit_line=commit_line,
        cell_class=_cell_class,
        verdicts=WORST_FIRST,
        statuses=get_args(FlakeTrend),
        quarantine_lists=quarantine_lists(report),
        priorities=wording.priorities(report),
        axis_max=_axis_max(max(sum(day.verdicts.values()) for day in report.days)),
        style=read_template(environment, "page.css") + read_template(environment, "charts.css"),
        script=script,
        # The content security policy allows only this script, in case escaping ever fails.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _axis_max(highest: int) -> int:
    """Round up to an even, round number, so that the label halfway up is a whole number too."""
    step: int = 2 if highest < 20 else 10 ** (len(str(highest)) - 1)
    return max(1, ceil(highest / step)) * step


def _cell_class(cell: DayResults) -> str:
    """Return the CSS classes of a cell in "Tests by day". `seldom` is under a quarter of runs."""
    if not cell.runs:
        return "idle"
    if not (cell.flaky or cell.failed):
        return "passed"
    kind = "failed" if cell.failed > cell.flaky else "flaked"
    return kind if 4 * (cell.flaky + cell.failed) >= cell.runs else f"{kind} seldom"
