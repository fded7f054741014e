"""The report for programs and spreadsheets: every row, and nothing cut short."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import fields
from datetime import date
from typing import Any

from triage.render.as_json import SCHEMA
from triage.render.report import wording
from triage.views.weekly.report import ExampleError, Rate, Report, Week

Row = dict[str, object]
_COLUMNS = (
    *("section", "name", "status", "count", "total", "share", "low", "high", "rate_of"),
    *("previous_count", "previous_total", "excused", "hours", "previous_hours", "prs"),
    *("branch", "since", "last_good", "first_bad", "jobs", "platforms", "labels", "owners"),
    *("issue", "cluster", "error", "url"),
)
# Where a spreadsheet may begin a cell: some split at a semicolon or a tab, quoted or not.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def as_json(report: Report) -> str:
    head = {"schema": SCHEMA, "summary": wording.summary(report)}
    return json.dumps(head | _plain(report), default=_plain) + "\n"


def as_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in _rows(report))
    return text.getvalue()


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = ", ".join(value)
    if isinstance(value, float):
        return round(value, 6)
    return _FORMULA.sub("'", value.replace("\r", " ")) if isinstance(value, str) else value


def _rows(report: Report) -> Iterator[Row]:
    if not report.week.jobs:
        yield {"section": "week", "name": wording.EMPTY, "status": "empty"}
    before = _totals(report.previous)
    for name, now in _totals(report.week).items():
        previous = {f"previous_{column}": value for column, value in before[name].items()}
        share = wording.share(now["count"], now["total"])
        yield {"section": "week", "name": name, "share": share, **now, **previous}
    for test in report.flaky:
        yield (
            {"section": "flaky", "name": test.test, "status": test.status}
            | _rates(test.rate, test.previous_rate)
            | {"rate_of": test.rate_of, "excused": test.excused, "hours": test.hours}
            | {"prs": test.prs_held_up, "jobs": test.jobs, "platforms": test.platforms}
            | {"owners": test.owners, **_example(test.example)}
        )
    for broken in report.broken:
        yield (
            {"section": "broken", "name": broken.test, "count": broken.failures_in_a_row}
            | {"branch": broken.branch, "since": broken.since.isoformat(), "prs": broken.prs_hit}
            | {"last_good": broken.last_good, "first_bad": broken.first_bad, "jobs": broken.jobs}
            | {"platforms": broken.platforms, "owners": broken.owners, **_example(broken.example)}
        )
    for cause in report.infra:
        yield (
            {"section": "infra", "name": cause.cause, "count": cause.jobs, "hours": cause.hours}
            | {"previous_count": cause.previous_jobs, "prs": cause.prs_held_up}
            | _example(cause.example)
        )
    for runner in report.runners:
        status = "sick" if runner.sick else None if runner.name else "short-lived"
        yield (
            {"section": "runner", "name": runner.name, "status": status, "labels": runner.labels}
            | _rates(runner.rate, None)
            | {"rate_of": "jobs", "hours": runner.hours, "error": list(runner.causes)}
        )
    for run in report.unstarted:
        yield (
            {"section": "unstarted", "name": run.workflow, "jobs": run.job, "labels": run.labels}
            | {"count": len(run.times), "since": run.times[0].isoformat(), "url": run.url}
        )


def _totals(week: Week) -> dict[str, dict[str, float]]:
    rows: dict[str, dict[str, float]] = {"red": {"count": week.red_jobs, "total": week.jobs}}
    rows |= {name: {"count": each, "total": week.red_jobs} for name, each in week.verdicts.items()}
    rows["flaky"]["hours"], rows["infra"]["hours"] = week.flaky_hours, week.infra_hours
    rows["prs_held_up"] = {"count": week.prs_held_up, "total": week.prs}
    rows["unknown_or_corrected"] = {"count": week.error_rate.count, "total": week.red_jobs}
    return rows


def _rates(now: Rate, before: Rate | None) -> Row:
    previous = {"previous_count": before.count, "previous_total": before.total} if before else {}
    return {**_plain(now), **previous}


def _example(example: ExampleError) -> Row:
    issue = example.issue.url if example.issue else None
    return {"issue": issue, "cluster": example.cluster, "error": example.line, "url": example.url}
