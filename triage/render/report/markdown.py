"""The weekly report as Markdown that fits in a GitHub issue.

Names and log text appear only in code spans, where they cannot mention, link or format anything.
"""

from classifiers.verdict import WORST_FIRST
from triage.blame.culprit import common_suspects
from triage.render.markdown import code
from triage.render.report import wording
from triage.render.report.quarantine import quarantine_lists
from triage.render.suspects import conclusion
from triage.render.words import count
from triage.views.records import IssueLink
from triage.views.weekly.report import WeeklyReport

# GitHub refuses a body over 65,536 characters. Five tables of this size leave room for the rest.
_MAX_TABLE_LENGTH = 9_000
_MAX_FIXED_LENGTH = 4_000
_MAX_QUARANTINE_LENGTH = 2_500
_MAX_TABLE_ROWS = 25
_MAX_NAME_LENGTH = 140
_PRIORITY_LABELS = {
    "broken": "Broken test",
    "sick": "Sick runner",
    "flaky": "Flaky",
    "intermittent": "Intermittent",
}
_ARROWS = {1: "▲ ", -1: "▼ ", 0: ""}


def as_markdown(report: WeeklyReport) -> str:
    parts = [
        f"# {wording.title(report)}",
        f"{_name(report.repo)}, {wording.time_range(report)} ({_name(report.timezone)})",
        f"**{wording.summary(report)}** {wording.branch_summary(report)}".rstrip(),
    ]
    if report.week.jobs:
        first_view = _fix_first, _totals, _trend
        for section in (*first_view, _flaky, _broken, _fixed, _infra, _runners, _unstarted):
            parts += section(report)
    return "\n\n".join(parts + _quarantine(report)) + "\n"


def _fix_first(report: WeeklyReport) -> list[str]:
    items = [
        f"{number}. **{_PRIORITY_LABELS[each.kind]}** {_name(each.name)}: "
        f"{each.why} {_issue_link(each.issue)}"
        for number, each in enumerate(wording.priorities(report), 1)
    ]
    return ["## Fix first", "\n".join(map(str.rstrip, items))] if items else []


def _totals(report: WeeklyReport) -> list[str]:
    red, *others = [
        [each.label, f"{_ARROWS[each.change]}**{each.now}** ({each.detail})", each.before]
        for each in wording.key_figures(report)
    ]
    rows = [red]
    for verdict in WORST_FIRST:
        weeks = report.week, report.previous
        shares = [_share(week.verdicts[verdict], week.red_jobs) for week in weeks]
        rows.append([f"… of which {verdict}", *shares])
    rows += others
    return ["## The week", _table(["", "This week", "Week before"], rows, len(rows))]


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({wording.percent(part / whole)})" if whole else "n/a"


def _trend(report: WeeklyReport) -> list[str]:
    rows = [[row.label, *row.texts] for row in wording.trend_rows(report)]
    table = _table(["Week to", *map(wording.week_to, report.trend)], rows, len(rows))
    return ["## The last eight weeks", table, wording.BRANCH_NOTE] if report.trend else []


def _flaky(report: WeeklyReport) -> list[str]:
    if not report.flaky:
        return ["## Flaky tests", "No test flaked."]
    rows, groups = [], wording.flaky_rows(report.flaky)
    for group in groups[:_MAX_TABLE_ROWS]:
        test = group.test
        name = _name(test.test) if test.test else f"{_name(test.jobs[0])}, outside any test"
        if group.others:
            name += f", always with {_names(group.others, 1)}"
        evidence = f"**{test.evidence}** {wording.evidence(test)}"
        cost = f"{wording.hours(test.hours)}, {count(test.prs_held_up, 'PR')}"
        rate = f"**{wording.flake_count(test)}** ({wording.percent(test.rate.share)})"
        rate = rate if test.rate.total else "no runs"
        trend = f"**{test.status}**, {wording.previous_rate(test)}"
        owners, issue = _names(test.owners), _issue_link(test.example.issue)
        rows.append([name, evidence, cost, rate, trend, ", ".join(test.platforms), owners, issue])
    headings = ["Test", "Evidence", "Cost", "Rate", "Trend", "Platforms", "Owner", "Issue"]
    return ["## Flaky tests", _table(headings, rows, len(groups)), wording.flaky_notes(report)]


def _broken(report: WeeklyReport) -> list[str]:
    groups = wording.group_broken_tests(report.broken)
    rows = []
    for tests in groups[:_MAX_TABLE_ROWS]:
        test, names = tests[0], _names([each.test for each in tests], 2)
        since = f"{wording.day(test.since)} on {_name(test.branch)}, {wording.streak(test)}"
        commits = f"no pass on record; first failed at {_name(test.first_bad[:7])}"
        if test.last_good:
            commits = _link(_name(f"{test.last_good[:7]}..{test.first_bad[:7]}"), test.compare_url)
        if suspects := [each.suspects for each in tests if each.suspects]:
            commits = f"{commits} {conclusion(common_suspects(suspects), _name)}".rstrip()
        error, issue = _name(test.example.line), _issue_link(test.example.issue)
        rows.append([names, error, since, commits, _names(test.owners), issue])
    headings = ["Test", "Error", "Since", "Commits", "Owner", "Issue"]
    return ["## Broken tests", _table(headings, rows, len(groups))] if rows else []


def _fixed(report: WeeklyReport) -> list[str]:
    rows = []
    for each in report.fixed[:_MAX_TABLE_ROWS]:
        names = _names(each.tests, 2) or f"{_names(each.jobs, 2)}, outside any test"
        broke = f"{wording.day(each.since)} at {_name(each.first_bad[:7])} on {_name(each.branch)}"
        fixed = f"{wording.day(each.fixed_at)} at {_name(each.fixed_by[:7])}"
        cost = f"{wording.hours(each.hours)}, {count(each.prs_hit, 'PR')}"
        error, issue = _name(each.example.line), _issue_link(each.example.issue)
        rows.append([names, error, broke, fixed, cost, issue])
    headings = ["Test", "Error", "Broke", "Fixed", "Lasted, and hit", "Issue"]
    table = _table(headings, rows, len(report.fixed), _MAX_FIXED_LENGTH)
    return ["## Breaks fixed this week", table] if rows else []


def _infra(report: WeeklyReport) -> list[str]:
    rows = []
    for each in report.infra[:_MAX_TABLE_ROWS]:
        cost = f"{wording.hours(each.hours)}, {count(each.prs_held_up, 'PR')}"
        error, issue = _name(each.example.line), _issue_link(each.example.issue)
        rows.append([each.cause, f"{each.jobs:,}", f"{each.previous_jobs:,}", cost, error, issue])
    headings = ["Cause", "Jobs", "Week before", "Cost", "Commonest error", "Issue"]
    return ["## Infra by cause", _table(headings, rows, len(report.infra))] if rows else []


def _runners(report: WeeklyReport) -> list[str]:
    with_faults = [runner for runner in report.runners if runner.rate.count]
    rows = []
    for each in with_faults[:_MAX_TABLE_ROWS]:
        name = _name(each.name) if each.name else "short-lived"
        name = f"**sick** {name}" if each.sick else name
        rate = f"{wording.out_of(each.rate)} ({wording.percent(each.rate.share)})"
        rows.append([name, _names(each.labels), rate, wording.baseline(each), wording.causes(each)])
    table = _table(["Runner", "Labels", "Infra rate", "Against", "Causes"], rows, len(with_faults))
    return ["## Runners", table, wording.RUNNER_NOTE] if rows else []


def _unstarted(report: WeeklyReport) -> list[str]:
    rows = []
    for each in report.unstarted[:_MAX_TABLE_ROWS]:
        last = _link(f"{wording.day(each.times[-1])} {each.times[-1]:%H:%M}", each.url)
        workflow = each.workflow and _name(each.workflow)
        rows.append([workflow, _name(each.job), _names(each.labels), f"{len(each.times):,}", last])
    table = _table(["Workflow", "Job", "Waited for", "Runs", "Last"], rows, len(report.unstarted))
    return ["## Scheduled runs that never got a runner", table] if rows else []


def _quarantine(report: WeeklyReport) -> list[str]:
    if error := report.quarantine.error:
        return ["## Quarantine", f"No entry applies: {code(error)}"]
    parts, headings = [], ["Test", "Reason", "Owner", "Until", "Passes since it failed"]
    for _, title, entries in quarantine_lists(report):
        rows = [
            [_name(e.test), _name(e.reason), _name(e.owner or "-"), str(e.until), f"{e.passes:,}"]
            for e in entries[:_MAX_TABLE_ROWS]
        ]
        parts += [f"## {title}", _table(headings, rows, len(entries), _MAX_QUARANTINE_LENGTH)]
    return parts


def _table(
    headings: list[str], rows: list[list[str]], total_rows: int, room: int = _MAX_TABLE_LENGTH
) -> str:
    """Return a table of the rows that fit, and say how many of `total_rows` are left out."""
    lines = list(map(_table_line, rows))
    while sum(map(len, lines)) > room:
        lines.pop()
    table = "\n".join([_table_line(headings), _table_line(["---"] * len(headings)), *lines])
    if omitted := total_rows - len(lines):
        table += f"\n\n{omitted:,} more not shown: `triage report --format csv` lists all."
    return table


def _table_line(cells: list[str]) -> str:
    # GitHub splits a row at every unescaped `|`, even inside a code span.
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _name(text: str) -> str:
    """Return a code span. A long name is cut in the middle, as its end identifies a test."""
    text, half = " ".join(text.split()), _MAX_NAME_LENGTH // 2
    return code(text if len(text) <= _MAX_NAME_LENGTH else f"{text[:half]}…{text[-half:]}")


def _names(names: list[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(_name, names[:limit])) + more


def _link(text: str, url: str | None) -> str:
    return f"[{text}]({url})" if wording.is_safe_url(url) else text


def _issue_link(issue: IssueLink | None) -> str:
    if not issue:
        return ""
    return _link(f"#{issue.number}", issue.url) + ("" if issue.is_open else " (closed)")
