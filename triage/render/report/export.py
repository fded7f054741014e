"""The weekly report as JSON and CSV. Unlike Markdown and HTML, these list every row in full."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import fields
from datetime import date
from typing import Any

from triage.blame.culprit import Suspects
from triage.render.as_json import SCHEMA
from triage.render.report import wording
from triage.render.report.quarantine import quarantine_lists
from triage.render.suspects import conclusion
from triage.views.weekly.report import (
    BranchHealth,
    BrokenTest,
    ExampleError,
    FlakyTest,
    WeeklyReport,
    WeekTotals,
)

_CsvRow = dict[str, object]
_COLUMNS = (
    *("section", "name", "status", "count", "total", "share", "low", "high", "rate_of"),
    *("previous_count", "previous_total", "excused", "hours", "previous_hours", "prs"),
    *("branch", "since", "last_good", "first_bad", "jobs", "platforms", "labels", "owners"),
    *("issue", "cluster", "error", "url", "culprit", "suspects"),
    *("evidence", "group", "intermittent_failed", "intermittent_runs", "only_outside"),
    *("until", "reason", "fixed_by", "repairs", "repair_hours"),
)
# Matches the position before a character that makes a spreadsheet run a cell as a formula.
# Some spreadsheets also start a cell after a semicolon or a tab, even inside quotes.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def as_json(report: WeeklyReport) -> str:
    head = {"schema": SCHEMA, "summary": wording.summary(report)}
    return json.dumps(head | _to_json(report), default=_to_json) + "\n"


def as_csv(report: WeeklyReport) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    for row in _csv_rows(report):
        writer.writerow({name: _cell(value) for name, value in row.items()})
    return text.getvalue()


def _to_json(value: Any) -> Any:
    """Convert a date to a string, or a dataclass to a dict without converting its values."""
    if isinstance(value, date):
        return value.isoformat()
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _cell(value: object) -> object:
    """Return the value for a CSV cell, with an apostrophe before anything like a formula."""
    if isinstance(value, list):
        value = ", ".join(value)
    if isinstance(value, float):
        return round(value, 6)
    return _FORMULA_START.sub("'", value.replace("\r", " ")) if isinstance(value, str) else value


def _csv_rows(report: WeeklyReport) -> Iterator[_CsvRow]:
    if not report.week.jobs:
        yield {"section": "week", "name": wording.EMPTY_WEEK, "status": "empty"}
    before = _week_rows(report.previous)
    for name, now in _week_rows(report.week).items():
        previous = {f"previous_{column}": value for column, value in before[name].items()}
        share = wording.share(now["count"], now["total"])
        yield {"section": "week", "name": name, "share": share, **now, **previous}
    for test in report.flaky:
        earlier, flips = test.previous_rate, test.intermittent
        yield (
            {"section": "flaky", "status": test.status, "rate_of": test.rate_of}
            | {"previous_count": earlier.count, "previous_total": earlier.total}
            | {"excused": test.excused, "hours": test.hours, "prs": test.prs_held_up}
            | {**_to_json(test.rate), **_test_columns(test)}
            | {"evidence": test.evidence, "group": test.group, "only_outside": test.only_outside}
            | {"intermittent_failed": flips and flips.failed}
            | {"intermittent_runs": flips and flips.runs}
        )
    for broken in report.broken:
        yield (
            {"section": "broken", "count": broken.failures_in_a_row, **_test_columns(broken)}
            | {"branch": broken.branch, "since": broken.since.isoformat(), "prs": broken.prs_hit}
            | {"last_good": broken.last_good, "first_bad": broken.first_bad}
            | _suspect_columns(broken.suspects)
        )
    for cause in report.infra:
        yield (
            {"section": "infra", "name": cause.cause, "count": cause.jobs, "hours": cause.hours}
            | {"previous_count": cause.previous_jobs, "prs": cause.prs_held_up}
            | _example_columns(cause.example)
        )
    for runner in report.runners:
        status = "sick" if runner.sick else None
        if not runner.name:
            status = "short-lived"
        yield (
            {"section": "runner", "name": runner.name, "status": status, "labels": runner.labels}
            | _to_json(runner.rate)
            | {"rate_of": "jobs", "hours": runner.hours, "error": list(runner.causes)}
        )
    for run in report.unstarted:
        yield (
            {"section": "unstarted", "name": run.workflow, "jobs": run.job, "labels": run.labels}
            | {"count": len(run.times), "since": run.times[0].isoformat(), "url": run.url}
        )
    for status, _, entries in quarantine_lists(report):
        for entry in entries:
            yield (
                {"section": "quarantine", "name": entry.test, "status": status}
                | {"count": entry.passes, "owners": entry.owner}
                | {"until": entry.until.isoformat(), "reason": entry.reason}
            )
    for fixed in report.fixed:
        for name in fixed.tests or [""]:
            yield (
                {"section": "fixed", "name": name, "jobs": fixed.jobs, "owners": fixed.owners}
                | {"branch": fixed.branch, "hours": fixed.hours, "prs": fixed.prs_hit}
                | {"since": fixed.since.isoformat(), "until": fixed.fixed_at.isoformat()}
                | {"first_bad": fixed.first_bad, "fixed_by": fixed.fixed_by}
                | _example_columns(fixed.example)
            )
    for week in report.trend:
        of_week = {
            "section": "trend",
            "since": week.start.isoformat(),
            "until": week.end.isoformat(),
        }
        if week.jobs:
            red = {"count": week.red_jobs, "total": week.jobs, "share": week.red_jobs / week.jobs}
            yield {**of_week, "name": "red", **red, "hours": week.lost_hours}
        if week.branch.green_share is not None:
            green = {"name": "green", "branch": report.default_branch}
            yield {**of_week, **green, **_branch_columns(week.branch)}


def _branch_columns(branch: BranchHealth) -> _CsvRow:
    red = {"share": branch.green_share, "count": branch.turned_red, "hours": branch.red_hours}
    return {**red, "repairs": branch.repairs, "repair_hours": branch.median_repair_hours}


def _week_rows(week: WeekTotals) -> dict[str, dict[str, float]]:
    rows: dict[str, dict[str, float]] = {"red": {"count": week.red_jobs, "total": week.jobs}}
    rows |= {name: {"count": each, "total": week.red_jobs} for name, each in week.verdicts.items()}
    rows["flaky"]["hours"], rows["infra"]["hours"] = week.flaky_hours, week.infra_hours
    rows["prs_held_up"] = {"count": week.prs_held_up, "total": week.prs}
    rows["unknown_or_corrected"] = {"count": week.error_rate.count, "total": week.red_jobs}
    return rows


def _test_columns(test: FlakyTest | BrokenTest) -> _CsvRow:
    row = {"name": test.test, "jobs": test.jobs, "platforms": test.platforms, "owners": test.owners}
    return {**row, **_example_columns(test.example)}


def _suspect_columns(suspects: Suspects | None) -> _CsvRow:
    if suspects is None:
        return {}
    return {"culprit": suspects.culprit and suspects.culprit.sha, "suspects": conclusion(suspects)}


def _example_columns(example: ExampleError) -> _CsvRow:
    issue = example.issue.url if example.issue else None
    return {"issue": issue, "cluster": example.cluster, "error": example.line, "url": example.url}
