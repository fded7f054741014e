"""The report as the body of an issue. Names and log text appear only inside code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from classifiers.verdict import WORST_FIRST
from triage.render.markdown import code
from triage.render.report import wording
from triage.render.report.priorities import priorities
from triage.render.words import count
from triage.views.weekly.report import (
    BrokenTest,
    FlakyTest,
    InfraCause,
    Issue,
    Report,
    Runner,
    Unstarted,
    Week,
)

T = TypeVar("T")
# GitHub refuses a body over 65,536 characters. Five tables of this size leave room for the rest.
_TABLE_CHARACTERS, _TABLE_ROWS, _NAME_CHARACTERS = 10_000, 25, 140
_KINDS = {"broken": "Broken test", "sick": "Sick runner", "flaky": "Flaky"}
_CHANGES = {1: "▲ ", -1: "▼ ", 0: ""}


def as_markdown(report: Report) -> str:
    parts = [
        f"# {wording.title(report)}",
        f"{_name(report.repo)}, {wording.span(report)} ({_name(report.timezone)})",
        f"**{wording.summary(report)}**",
    ]
    if report.week.jobs:
        for section in (_first, _totals, _flaky, _broken, _infra, _runners, _unstarted):
            parts += section(report)
    return "\n\n".join(parts) + "\n"


def _first(report: Report) -> list[str]:
    items = [
        f"{number}. **{_KINDS[each.kind]}** {_name(each.name)}: {each.why} {_issue(each.issue)}"
        for number, each in enumerate(priorities(report), 1)
    ]
    return ["## Fix first", "\n".join(map(str.rstrip, items))] if items else []


def _totals(report: Report) -> list[str]:
    def of_red(week: Week, verdict: str) -> str:
        number = week.verdicts[verdict]
        part = wording.percent(wording.share(number, week.red_jobs))
        return f"{part} ({number:,})" if week.red_jobs else "n/a"

    red, *others = [
        [each.label, f"{_CHANGES[each.change]}**{each.now}** ({each.detail})", each.before]
        for each in wording.figures(report)
    ]
    verdicts = [
        [f"… of which {each}", of_red(report.week, each), of_red(report.previous, each)]
        for each in WORST_FIRST
    ]
    table = _table(["", "This week", "Week before"], [red, *verdicts, *others], list)
    return ["## The week", table]


def _flaky(report: Report) -> list[str]:
    def row(test: FlakyTest) -> list[str]:
        name = _name(test.test) if test.test else f"{_name(test.jobs[0])}, outside any test"
        rate = f"**{wording.percent(test.rate.share)}** ({wording.interval(test.rate)})"
        return [
            name,
            f"{wording.hours(test.hours)}, {count(test.prs_held_up, 'PR')}",
            f"{rate}: {wording.flakes(test)}" if test.rate.total else "no runs",
            f"**{test.status}**, {wording.trend(test)}",
            ", ".join(test.platforms),
            _names(test.owners),
            _issue(test.example.issue),
        ]

    if not report.flaky:
        return ["## Flaky tests", "No test flaked."]
    heads = ["Test", "Cost", "Rate", "Trend", "Platforms", "Owner", "Issue"]
    notes = [wording.RATE_NOTE]
    notes += [wording.UNNAMED_NOTE] * any(test.rate_of == "jobs" for test in report.flaky)
    return ["## Flaky tests", _table(heads, report.flaky, row), " ".join(notes)]


def _broken(report: Report) -> list[str]:
    def row(tests: list[BrokenTest]) -> list[str]:
        test = tests[0]
        commits = f"no pass on record; first failed at {_name(test.first_bad[:7])}"
        if test.last_good:
            commits = _link(_name(f"{test.last_good[:7]}..{test.first_bad[:7]}"), test.compare_url)
        return [
            _names([each.test for each in tests], 2),
            _name(test.example.line),
            f"{wording.day(test.since)} on {_name(test.branch)}, "
            f"{count(test.failures_in_a_row, 'run')}",
            commits,
            _names(test.owners),
            _issue(test.example.issue),
        ]

    heads = ["Test", "Error", "Since", "Commits", "Owner", "Issue"]
    groups = wording.broken_together(report.broken)
    return ["## Broken tests", _table(heads, groups, row)] if groups else []


def _infra(report: Report) -> list[str]:
    def row(each: InfraCause) -> list[str]:
        cost = f"{wording.hours(each.hours)}, {count(each.prs_held_up, 'PR')}"
        jobs = f"{each.jobs:,}", f"{each.previous_jobs:,}"
        return [each.cause, *jobs, cost, _name(each.example.line), _issue(each.example.issue)]

    heads = ["Cause", "Jobs", "Week before", "Cost", "Commonest error", "Issue"]
    return ["## Infra by cause", _table(heads, report.infra, row)] if report.infra else []


def _runners(report: Report) -> list[str]:
    def row(runner: Runner) -> list[str]:
        return [
            "**sick** " * runner.sick + (_name(runner.name) if runner.name else "short-lived"),
            _names(runner.labels),
            f"{wording.percent(runner.rate.share)} ({wording.out_of(runner.rate)})",
            wording.comparison(runner),
            wording.causes(runner),
        ]

    troubled = [runner for runner in report.runners if runner.rate.count]
    heads = ["Runner", "Labels", "Infra rate", "Against", "Causes"]
    return ["## Runners", _table(heads, troubled, row), wording.RUNNER_NOTE] if troubled else []


def _unstarted(report: Report) -> list[str]:
    def row(each: Unstarted) -> list[str]:
        last = _link(f"{wording.day(each.times[-1])} {each.times[-1]:%H:%M}", each.url)
        workflow = each.workflow and _name(each.workflow)
        return [workflow, _name(each.job), _names(each.labels), f"{len(each.times):,}", last]

    table = _table(["Workflow", "Job", "Waited for", "Runs", "Last"], report.unstarted, row)
    return ["## Scheduled runs that never got a runner", table] if report.unstarted else []


def _table(heads: list[str], items: Sequence[T], cells_of: Callable[[T], list[str]]) -> str:
    def line(cells: list[str]) -> str:
        # A table is split at its bars before code is looked for.
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    lines, size = [], 0
    for item in items[:_TABLE_ROWS]:
        text = line(cells_of(item))
        if (size := size + len(text)) > _TABLE_CHARACTERS:
            break
        lines.append(text)
    table = "\n".join([line(heads), line(["---"] * len(heads)), *lines])
    if left := len(items) - len(lines):
        table += f"\n\n{left:,} more not shown: `triage report --format csv` lists all."
    return table


def _name(text: str) -> str:
    """A long name loses its middle, since the end of a test's name tells most."""
    text, half = " ".join(text.split()), _NAME_CHARACTERS // 2
    return code(text if len(text) <= _NAME_CHARACTERS else f"{text[:half]}…{text[-half:]}")


def _names(names: list[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(_name, names[:most])) + more


def _link(text: str, url: str | None) -> str:
    return f"[{text}]({url})" if wording.web_address(url) else text


def _issue(issue: Issue | None) -> str:
    if not issue:
        return ""
    return _link(f"#{issue.number}", issue.url) + ("" if issue.is_open else " (closed)")
