"""The words and numbers that the Markdown and the HTML share. None of it is text from a log."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, timedelta

from triage.render.words import count
from triage.views.weekly.report import BrokenTest, FlakyTest, Rate, Report, Runner, Week

EMPTY = "No jobs were recorded this week."
RATE_NOTE = (
    "A rate is the share of a test's runs in which it failed and then passed on the same code, "
    "with its 95% interval. Hours are those of the jobs that it turned red. "
    "A test that flaked only once comes after those that did so more often."
)
UNNAMED_NOTE = (
    "Where a rate is of jobs, the logs do not name the tests that passed: it is a share of the "
    "test's failures plus the green runs of the jobs in which it has failed."
)
RUNNER_NOTE = (
    "A machine is sick when its infra rate is at least twice that of the others with its labels, "
    "or of its own past, and luck does not explain it. Missing tokens and rate limits do not count."
)
_WEB_ADDRESS = re.compile(r"https?://[\w.:/%#?&=+~-]{1,400}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Figure:
    label: str
    now: str
    before: str
    change: int
    """1 if it rose, which is bad for every figure; -1 if it fell; else 0."""
    detail: str


def title(report: Report) -> str:
    last = (report.week.end - timedelta(microseconds=1)).date()
    return f"Weekly CI report: {report.week.start.date()} to {last}"


def span(report: Report) -> str:
    return f"{report.week.start:%Y-%m-%d %H:%M} to {report.week.end:%Y-%m-%d %H:%M}"


def summary(report: Report) -> str:
    week = report.week
    if not week.jobs:
        before = report.previous.jobs
        return EMPTY + (f" The week before had {count(before, 'job')}." if before else "")
    if not week.red_jobs:
        return f"No job was red, out of {week.jobs:,}."
    verb = "was" if week.red_jobs == 1 else "were"
    red = f"{week.red_jobs:,} of {count(week.jobs, 'job')} {verb} red"
    excused = week.verdicts["flaky"] + week.verdicts["infra"]
    return f"{red}, {f'{excused:,}' if excused else 'none'} because of a flake or infra."


def figures(report: Report) -> list[Figure]:
    now, before = report.week, report.previous

    def figure(label: str, values: list[float | None], shown: list[str], detail: str) -> Figure:
        ours, theirs = values
        if not before.jobs or ours is None or theirs is None or shown[0] == shown[1]:
            return Figure(label, shown[0], shown[1] if before.jobs else "no data", 0, detail)
        return Figure(label, shown[0], shown[1], 1 if ours > theirs else -1, detail)

    weeks = now, before
    red = [share(each.red_jobs, each.jobs) for each in weeks]
    lost: list[float | None] = [each.flaky_hours + each.infra_hours for each in weeks]
    held: list[float | None] = [each.prs_held_up for each in weeks]
    errors = [each.error_rate.share for each in weeks]
    return [
        figure(
            "Red jobs", red, [*map(percent, red)], f"{now.red_jobs:,} of {count(now.jobs, 'job')}"
        ),
        figure("Runner time lost", lost, [hours(each or 0) for each in lost], _lost(now)),
        figure(
            "PRs held up",
            held,
            [f"{each.prs_held_up:,}" for each in weeks],
            f"of {now.prs:,}, by a flake or infra",
        ),
        figure(
            "Unknown or corrected",
            errors,
            [*map(percent, errors)],
            f"{now.verdicts['unknown']:,} unknown, {now.corrected:,} corrected",
        ),
    ]


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def percent(value: float | None) -> str:
    if value is None:
        return "n/a"
    if 0 < value < 0.001:
        return "<0.1%"
    if 0.995 <= value < 1:
        return ">99%"
    return f"{value * 100:.{1 if value < 0.1 else 0}f}".removesuffix(".0") + "%"


def hours(value: float) -> str:
    if 0 < value * 60 < 59.5:
        return f"{max(1, round(value * 60))} min"
    return f"{value:,.{1 if value < 100 else 0}f}".removesuffix(".0") + " h"


def day(value: date) -> str:
    return f"{value:%a} {value.day} {value:%b}"


def interval(rate: Rate) -> str:
    return f"{percent(rate.low)} to {percent(rate.high)}" if rate.total else ""


def out_of(rate: Rate, noun: str = "job") -> str:
    return f"{rate.count:,} of {count(rate.total, noun)}"


def flakes(test: FlakyTest) -> str:
    proven = out_of(test.rate, test.rate_of.removesuffix("s"))
    return proven + (f", and {test.excused:,} unproven" if test.excused else "")


def trend(test: FlakyTest) -> str:
    before = test.previous_rate
    return f"was {percent(before.share)}" if before.total else "no runs the week before"


def comparison(runner: Runner) -> str:
    if not runner.baseline:
        return "nothing to compare with" if runner.name else ""
    whose = "on its peers" if runner.compared_with == "peers" else "in its own past"
    return f"{percent(runner.baseline.share)} {whose} ({out_of(runner.baseline)})"


def causes(runner: Runner) -> str:
    return ", ".join(f"{cause} {number:,}" for cause, number in runner.causes.items())


def web_address(url: str | None) -> str | None:
    """Only what is safe to link to, in either format."""
    return url if url and _WEB_ADDRESS.fullmatch(url) else None


def broken_together(tests: list[BrokenTest]) -> list[list[BrokenTest]]:
    """Tests that began to fail in one way at one commit are one thing to fix."""
    groups: dict[object, list[BrokenTest]] = {}
    for test in tests:
        key = test.branch, test.last_good, test.first_bad, test.example.cluster or test.test
        groups.setdefault(key, []).append(test)
    return list(groups.values())


def _lost(week: Week) -> str:
    known = f"{hours(week.flaky_hours)} flaky, {hours(week.infra_hours)} infra"
    return known + (f"; {count(week.untimed_jobs, 'job')} not timed" if week.untimed_jobs else "")
