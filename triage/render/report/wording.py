"""The sentences and number formats that the Markdown and HTML reports share.

Apart from `Priority.name`, no string made here contains text from a log, so none needs escaping.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, Literal

from triage.render.words import count
from triage.views.records import IssueLink
from triage.views.weekly.report import (
    BrokenTest,
    FlakyTest,
    Rate,
    RunnerHealth,
    TrendWeek,
    WeeklyReport,
    WeekTotals,
)

EMPTY_WEEK = "No jobs were recorded this week."
RATE_NOTE = (
    "A rate is the share of a test's runs this week in which it flaked. "
    "Hours are those of the jobs that it turned red. "
    "A test that flaked only once comes after those that did so more often."
)
INTERMITTENT_NOTE = (
    "An intermittent test failed in the same way and passed again, more than once in 30 days on a "
    "watched branch. The code changed in between, so only a re-run that passes proves it flaky."
)
RATE_OF_JOBS_NOTE = (
    "Where a rate is of jobs, the logs do not name the tests that passed: it is a share of the "
    "test's failures plus the runs that it seems to have passed, in the jobs where it has failed."
)
RUNNER_NOTE = (
    "A machine is sick when its infra rate is at least twice that of the others with its labels, "
    "or of its own past, and luck does not explain it. Missing tokens and rate limits do not count."
)
BRANCH_NOTE = (
    "The default branch counts as red while any job's latest result on it is a failure that is "
    "neither flaky nor infra. An intermittent failure counts, although it is no break. "
    "Time to repair is the median time from red to green again."
)
_GREEN = "Default branch green"
_SAFE_URL = re.compile(r"https?://[\w.:/%#?&=+~-]{1,400}", re.ASCII)
_Formatter = Callable[[Any], str]
_MAX_PRIORITIES = 5
# Broken tests and sick runners come first. Capping each leaves room for a flaky test.
_MAX_PRIORITIES_PER_KIND = 2


@dataclass(frozen=True, slots=True)
class KeyFigure:
    """A figure at the top of the report, formatted for this week and the week before."""

    label: str
    now: str
    before: str
    change: int
    """1 if it rose, -1 if it fell, or else 0."""
    is_worse: bool
    detail: str


@dataclass(frozen=True, slots=True)
class TrendRow:
    """One figure in each week of the trend."""

    label: str
    colour: str
    """The CSS class of its bars."""
    numbers: list[float | None]
    texts: list[str]
    top: float
    """The number that gets a bar of full height."""


@dataclass(frozen=True, slots=True)
class Priority:
    """An entry in the "Fix first" list."""

    kind: Literal["broken", "sick", "flaky", "intermittent"]
    name: str
    """Comes from a log or from GitHub, so it must be escaped."""
    why: str
    issue: IssueLink | None = None


@dataclass(frozen=True, slots=True)
class FlakyRow:
    """One flaky test, or a group of tests that always fail together."""

    test: FlakyTest
    """The group's first test, with the hours and owners of them all."""
    others: list[str]


def title(report: WeeklyReport) -> str:
    last_day = (report.week.end - timedelta(microseconds=1)).date()
    return f"Weekly CI report: {report.week.start.date()} to {last_day}"


def time_range(report: WeeklyReport) -> str:
    return f"{report.week.start:%Y-%m-%d %H:%M} to {report.week.end:%Y-%m-%d %H:%M}"


def summary(report: WeeklyReport) -> str:
    week = report.week
    if not week.jobs:
        before = report.previous.jobs
        return EMPTY_WEEK + (f" The week before had {count(before, 'job')}." if before else "")
    if not week.red_jobs:
        return f"No job was red, out of {week.jobs:,}."
    verb = "was" if week.red_jobs == 1 else "were"
    red = f"{week.red_jobs:,} of {count(week.jobs, 'job')} {verb} red"
    excused = week.verdicts["flaky"] + week.verdicts["infra"]
    if not week.intermittent_jobs:
        return f"{red}, {f'{excused:,}' if excused else 'none'} because of a flake or infra."
    proven = f"{excused:,} because of a flake or infra and " if excused else ""
    return f"{red}, {proven}{week.intermittent_jobs:,} probably because of an intermittent test."


def branch_summary(report: WeeklyReport) -> str:
    """Return the sentences on the default branch and on fixed breaks, or nothing."""
    branch, sentences = report.week.branch, []
    if fixed := len(report.fixed):
        sentences.append(f"{count(fixed, 'break')} {'was' if fixed == 1 else 'were'} fixed.")
    if branch.green_share == 1:
        sentences.append("The default branch was green all week.")
    elif branch.green_share is not None:
        still = f", and has been red since {day(branch.red_since)}" if branch.red_since else ""
        green = percent(branch.green_share)
        sentences.append(f"The default branch was green {green} of the time{still}.")
    return " ".join(sentences)


def key_figures(report: WeeklyReport) -> list[KeyFigure]:
    """Return the figures at the top of the report. Those of the default branch need its results."""

    def figure(
        label: str, of: Callable[[WeekTotals], Any], as_text: _Formatter, detail: str
    ) -> KeyFigure:
        now, before = of(report.week), of(report.previous)
        if not report.previous.jobs:
            return KeyFigure(label, as_text(now), "no data", 0, False, detail)
        change = 0
        if now is not None and before is not None and as_text(now) != as_text(before):
            change = 1 if now > before else -1
        is_worse = change == (-1 if label == _GREEN else 1)
        return KeyFigure(label, as_text(now), as_text(before), change, is_worse, detail)

    week, branch, number = report.week, report.week.branch, "{:,}".format
    red = f"{percent(share(week.red_jobs, week.jobs))} of {count(week.jobs, 'job')}"
    lost = f"{hours(week.flaky_hours)} flaky, {hours(week.infra_hours)} infra"
    if week.intermittent_hours:
        lost += f"; probably {hours(week.intermittent_hours)} more to intermittent tests"
    if week.untimed_jobs:
        lost += f"; {count(week.untimed_jobs, 'job')} not timed"
    held_up = f"of {week.prs:,}, by a flake or infra"
    errors = f"{week.verdicts['unknown']:,} unknown, {week.corrected:,} corrected"
    figures = [
        figure("Red jobs", lambda w: w.red_jobs, number, red),
        figure("PRs held up", lambda w: w.prs_held_up, number, held_up),
        figure("Runner time lost", lambda w: w.flaky_hours + w.infra_hours, hours, lost),
    ]
    if branch.green_share is not None:
        turned = f"turned red {count(branch.turned_red, 'time')}; red for {hours(branch.red_hours)}"
        turned = turned if branch.red_hours else "never red"
        repairs = count(branch.repairs, "repair") if branch.repairs else "no repair this week"
        if branch.repairs > 1:
            repairs = f"median of {repairs}; the longest took {hours(branch.longest_repair_hours)}"
        figures += [
            figure(_GREEN, lambda w: w.branch.green_share, percent, turned),
            figure("Time to repair", lambda w: w.branch.median_repair_hours, hours, repairs),
        ]
    return [*figures, figure("Unknown or corrected", lambda w: w.error_rate.count, number, errors)]


def trend_rows(report: WeeklyReport) -> list[TrendRow]:
    def row(label: str, colour: str, of: Callable[[TrendWeek], Any], text: _Formatter) -> TrendRow:
        numbers = [of(week) if week.jobs else None for week in report.trend]
        texts = ["-" if each is None else text(each) for each in numbers]
        top = 1 if label == _GREEN else max(filter(None, numbers), default=0)
        return TrendRow(label, colour, numbers, texts, top)

    return [
        row(_GREEN, "green", lambda week: week.branch.green_share, percent),
        row("Time to repair", "real", lambda week: week.branch.median_repair_hours, hours),
        row("Red jobs", "real", lambda week: week.red_jobs, "{:,}".format),
        row("All jobs", "unknown", lambda week: week.jobs, "{:,}".format),
        row("Runner time lost", "flaky", lambda week: week.lost_hours, hours),
    ]


def week_to(week: TrendWeek) -> str:
    last_day = week.end - timedelta(microseconds=1)
    return f"{last_day.day} {last_day:%b}"


def priorities(report: WeeklyReport) -> list[Priority]:
    """Return what to fix first: regressions, then sick runners, then the costliest flakes."""
    regressions = group_broken_tests([test for test in report.broken if test.last_good])
    flaky = [
        row
        for row in flaky_rows(report.flaky)
        if row.test.flakes and row.test.status != "fixed" and not row.test.only_outside
    ]
    return [
        *map(_broken_priority, regressions[:_MAX_PRIORITIES_PER_KIND]),
        *map(_runner_priority, report.sick_runners[:_MAX_PRIORITIES_PER_KIND]),
        *map(_flaky_priority, flaky[:_MAX_PRIORITIES]),
    ][:_MAX_PRIORITIES]


def _broken_priority(tests: list[BrokenTest]) -> Priority:
    test = tests[0]
    others = f", with {count(len(tests) - 1, 'other test')}," if len(tests) > 1 else ""
    prs = f", and in {count(test.prs_hit, 'PR')}" if test.prs_hit else ""
    why = f"Has failed{others} on every run since {day(test.since)}{prs}."
    if test.failures_in_a_row == 1:
        why = f"Has failed once{others or ','} in its latest run on {day(test.since)}{prs}."
    return Priority("broken", test.test, why, test.example.issue)


def _runner_priority(runner: RunnerHealth) -> Priority:
    faults, cause = out_of(runner.rate), next(iter(runner.causes))
    why = f"Infra failed {faults} on it, most often {cause}, against {baseline(runner)}."
    return Priority("sick", runner.name or "", why)


def _flaky_priority(row: FlakyRow) -> Priority:
    test = row.test
    costs = [f"cost {hours(test.hours)}"] if test.hours else []
    if test.prs_held_up:
        costs.append(f"held up {count(test.prs_held_up, 'PR')}")
    kind: Literal["flaky", "intermittent"] = "flaky"
    why = f"Flaked in {flake_count(test)}."
    if test.evidence == "intermittent":
        others = f", with {count(len(row.others), 'other test')}," if row.others else ""
        kind, why = "intermittent", f"Failed{others} in {flake_count(test)} this week."
    if costs:
        why += f" {'They' if row.others else 'It'} {' and '.join(costs)}."
    return Priority(kind, test.test or test.jobs[0], why, test.example.issue)


def flaky_rows(flaky: list[FlakyTest]) -> list[FlakyRow]:
    groups: dict[object, list[FlakyTest]] = {}
    for position, test in enumerate(flaky):
        groups.setdefault(test.group or position, []).append(test)
    rows = []
    for tests in groups.values():
        first, *others = tests
        if others:
            owners = list(dict.fromkeys(owner for test in tests for owner in test.owners))
            first = replace(first, hours=sum(test.hours for test in tests), owners=owners)
        rows.append(FlakyRow(first, [test.test or "" for test in others]))
    return rows


def flaky_notes(report: WeeklyReport) -> str:
    notes = [RATE_NOTE]
    if any(test.evidence == "intermittent" for test in report.flaky):
        notes.append(INTERMITTENT_NOTE)
    if any(test.rate_of == "jobs" for test in report.flaky):
        notes.append(RATE_OF_JOBS_NOTE)
    return " ".join(notes)


def evidence(test: FlakyTest) -> str:
    """Return the details that go with the name of the test's kind of evidence."""
    details = "by a maintainer" if test.evidence == "labelled" else "by a re-run"
    if test.evidence == "intermittent" and (flips := test.intermittent):
        details = f"in {flips.failed:,} of {count(flips.runs, 'run')} over 30 days"
    return details + (", only in forks or on unwatched branches" if test.only_outside else "")


def streak(test: BrokenTest) -> str:
    return "failed once" if test.failures_in_a_row == 1 else count(test.failures_in_a_row, "run")


def group_broken_tests(tests: list[BrokenTest]) -> list[list[BrokenTest]]:
    """Group tests that began to fail with the same error at the same commit: one fix will do."""
    groups: dict[object, list[BrokenTest]] = {}
    for test in tests:
        key = test.branch, test.last_good, test.first_bad, test.example.cluster or test.test
        groups.setdefault(key, []).append(test)
    return list(groups.values())


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def percent(value: float | None) -> str:
    """Format a share, without ever rounding it to 0% or 100%."""
    if value is None:
        return "n/a"
    if 0 < value < 0.001:
        return "<0.1%"
    if 0.995 <= value < 1:
        return ">99%"
    return f"{value * 100:.{1 if value < 0.1 else 0}f}".removesuffix(".0") + "%"


def hours(value: float | None) -> str:
    if value is None:
        return "n/a"
    if 0 < value * 60 < 59.5:
        return f"{max(1, round(value * 60))} min"
    return f"{value:,.{1 if value < 100 else 0}f}".removesuffix(".0") + " h"


def day(value: date) -> str:
    return f"{value:%a} {value.day} {value:%b}"


def interval(rate: Rate) -> str:
    return f"{percent(rate.low)} to {percent(rate.high)}" if rate.total else ""


def out_of(rate: Rate, noun: str = "job") -> str:
    return f"{rate.count:,} of {count(rate.total, noun)}"


def flake_count(test: FlakyTest) -> str:
    counted, unproven = out_of(test.rate, test.rate_of.removesuffix("s")), test.excused_by_history
    return counted + (f", and {unproven:,} unproven" if unproven else "")


def previous_rate(test: FlakyTest) -> str:
    before = test.previous_rate
    return f"was {percent(before.share)}" if before.total else "no runs the week before"


def baseline(runner: RunnerHealth) -> str:
    if not runner.baseline:
        return "nothing to compare with" if runner.name else ""
    where = "on its peers" if runner.compared_with == "peers" else "in its own past"
    return f"{percent(runner.baseline.share)} {where} ({out_of(runner.baseline)})"


def causes(runner: RunnerHealth) -> str:
    return ", ".join(f"{cause} {number:,}" for cause, number in runner.causes.items())


def is_safe_url(url: str | None) -> bool:
    """Return whether the URL can be the target of a link in both Markdown and HTML."""
    return bool(url and _SAFE_URL.fullmatch(url))
