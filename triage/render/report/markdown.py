"""The weekly report as Markdown that fits in a GitHub issue.

Names and log text appear only in code spans, where they cannot mention, link or format anything.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from classifiers.verdict import WORST_FIRST
from triage.render.markdown import code
from triage.render.report import wording
from triage.render.words import count
from triage.views.weekly.report import (
    BrokenTest,
    FlakyTest,
    InfraCause,
    RelatedIssue,
    RunnerHealth,
    UnstartedJob,
    WeeklyReport,
    WeekTotals,
)

_Item = TypeVar("_Item")
# GitHub refuses a body over 65,536 characters. Five tables of this size leave room for the rest.
_MAX_TABLE_LENGTH = 10_000
_MAX_TABLE_ROWS = 25
_MAX_NAME_LENGTH = 140
_PRIORITY_LABELS = {"broken": "Broken test", "sick": "Sick runner", "flaky": "Flaky"}
_ARROWS = {1: "▲ ", -1: "▼ ", 0: ""}


def as_markdown(report: WeeklyReport) -> str:
    parts = [
        f"# {wording.title(report)}",
        f"{_name(report.repo)}, {wording.time_range(report)} ({_name(report.timezone)})",
        f"**{wording.summary(report)}**",
    ]
    if report.week.jobs:
        for section in (_fix_first, _totals, _flaky, _broken, _infra, _runners, _unstarted):
            parts += section(report)
    return "\n\n".join(parts) + "\n"


def _fix_first(report: WeeklyReport) -> list[str]:
    items = [
        f"{number}. **{_PRIORITY_LABELS[each.kind]}** {_name(each.name)}: "
        f"{each.why} {_issue_link(each.issue)}"
        for number, each in enumerate(wording.priorities(report), 1)
    ]
    return ["## Fix first", "\n".join(map(str.rstrip, items))] if items else []


def _totals(report: WeeklyReport) -> list[str]:
    def share_of_red_jobs(week: WeekTotals, verdict: str) -> str:
        number = week.verdicts[verdict]
        part = wording.percent(wording.share(number, week.red_jobs))
        return f"{part} ({number:,})" if week.red_jobs else "n/a"

    red, *others = [
        [each.label, f"{_ARROWS[each.change]}**{each.now}** ({each.detail})", each.before]
        for each in wording.key_figures(report)
    ]
    verdicts = [
        [
            f"… of which {each}",
            share_of_red_jobs(report.week, each),
            share_of_red_jobs(report.previous, each),
        ]
        for each in WORST_FIRST
    ]
    table = _table(["", "This week", "Week before"], [red, *verdicts, *others], list)
    return ["## The week", table]


def _flaky(report: WeeklyReport) -> list[str]:
    def row(test: FlakyTest) -> list[str]:
        name = _name(test.test) if test.test else f"{_name(test.jobs[0])}, outside any test"
        rate = f"**{wording.percent(test.rate.share)}** ({wording.interval(test.rate)})"
        return [
            name,
            f"{wording.hours(test.hours)}, {count(test.prs_held_up, 'PR')}",
            f"{rate}: {wording.flake_count(test)}" if test.rate.total else "no runs",
            f"**{test.status}**, {wording.previous_rate(test)}",
            ", ".join(test.platforms),
            _names(test.owners),
            _issue_link(test.example.issue),
        ]

    if not report.flaky:
        return ["## Flaky tests", "No test flaked."]
    headings = ["Test", "Cost", "Rate", "Trend", "Platforms", "Owner", "Issue"]
    notes = [wording.RATE_NOTE]
    if any(test.rate_of == "jobs" for test in report.flaky):
        notes.append(wording.RATE_OF_JOBS_NOTE)
    return ["## Flaky tests", _table(headings, report.flaky, row), " ".join(notes)]


def _broken(report: WeeklyReport) -> list[str]:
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
            _issue_link(test.example.issue),
        ]

    headings = ["Test", "Error", "Since", "Commits", "Owner", "Issue"]
    groups = wording.group_broken_tests(report.broken)
    return ["## Broken tests", _table(headings, groups, row)] if groups else []


def _infra(report: WeeklyReport) -> list[str]:
    def row(each: InfraCause) -> list[str]:
        cost = f"{wording.hours(each.hours)}, {count(each.prs_held_up, 'PR')}"
        jobs = f"{each.jobs:,}", f"{each.previous_jobs:,}"
        return [each.cause, *jobs, cost, _name(each.example.line), _issue_link(each.example.issue)]

    headings = ["Cause", "Jobs", "Week before", "Cost", "Commonest error", "Issue"]
    return ["## Infra by cause", _table(headings, report.infra, row)] if report.infra else []


def _runners(report: WeeklyReport) -> list[str]:
    def row(runner: RunnerHealth) -> list[str]:
        name = _name(runner.name) if runner.name else "short-lived"
        return [
            f"**sick** {name}" if runner.sick else name,
            _names(runner.labels),
            f"{wording.percent(runner.rate.share)} ({wording.out_of(runner.rate)})",
            wording.baseline(runner),
            wording.causes(runner),
        ]

    with_faults = [runner for runner in report.runners if runner.rate.count]
    headings = ["Runner", "Labels", "Infra rate", "Against", "Causes"]
    return (
        ["## Runners", _table(headings, with_faults, row), wording.RUNNER_NOTE]
        if with_faults
        else []
    )


def _unstarted(report: WeeklyReport) -> list[str]:
    def row(each: UnstartedJob) -> list[str]:
        last = _link(f"{wording.day(each.times[-1])} {each.times[-1]:%H:%M}", each.url)
        workflow = each.workflow and _name(each.workflow)
        return [workflow, _name(each.job), _names(each.labels), f"{len(each.times):,}", last]

    table = _table(["Workflow", "Job", "Waited for", "Runs", "Last"], report.unstarted, row)
    return ["## Scheduled runs that never got a runner", table] if report.unstarted else []


def _table(
    headings: list[str], items: Sequence[_Item], cells_of: Callable[[_Item], list[str]]
) -> str:
    def line(cells: list[str]) -> str:
        # GitHub splits a row at every unescaped `|`, even inside a code span.
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    lines, size = [], 0
    for item in items[:_MAX_TABLE_ROWS]:
        text = line(cells_of(item))
        size += len(text)
        if size > _MAX_TABLE_LENGTH:
            break
        lines.append(text)
    table = "\n".join([line(headings), line(["---"] * len(headings)), *lines])
    if omitted := len(items) - len(lines):
        table += f"\n\n{omitted:,} more not shown: `triage report --format csv` lists all."
    return table


def _name(text: str) -> str:
    """Return a code span. A long name is cut in the middle, as its end identifies a test."""
    text, half = " ".join(text.split()), _MAX_NAME_LENGTH // 2
    return code(text if len(text) <= _MAX_NAME_LENGTH else f"{text[:half]}…{text[-half:]}")


def _names(names: list[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(_name, names[:limit])) + more


def _link(text: str, url: str | None) -> str:
    return f"[{text}]({url})" if wording.is_safe_url(url) else text


def _issue_link(issue: RelatedIssue | None) -> str:
    if not issue:
        return ""
    return _link(f"#{issue.number}", issue.url) + ("" if issue.is_open else " (closed)")
