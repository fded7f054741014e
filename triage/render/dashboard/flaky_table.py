"""Filters and sorts the rows of the page of flaky tests."""

from collections.abc import Callable
from typing import Any, get_args

from triage.render.report.wording import FlakyRow
from triage.views.weekly.report import FlakeTrend, FlakyTest

TRENDS: tuple[FlakeTrend, ...] = get_args(FlakeTrend)
SORT_KEYS: dict[str, Callable[[FlakyTest], Any]] = {
    "test": lambda test: (test.test or test.jobs[0]).lower(),
    "cost": lambda test: (test.hours, test.red_jobs),
    # The low end of its interval, so that 1 in 2 stays below 40 in 400.
    "rate": lambda test: test.rate.low or 0,
    "trend": lambda test: TRENDS.index(test.status),
}


def select_rows(rows: list[FlakyRow], text: str, trend: str, sort: str) -> list[FlakyRow]:
    """Return the rows that have all the words and the trend, where those are given.

    `sort` is one of `SORT_KEYS`, with `-` before it for the largest first, or empty.
    """
    words = text.lower().split()
    found = [
        row
        for row in rows
        if trend in ("", row.test.status) and all(map(_text_of(row).__contains__, words))
    ]
    if sort:
        key = SORT_KEYS[sort.removeprefix("-")]
        found.sort(key=lambda row: key(row.test), reverse=sort.startswith("-"))
    return found


def _text_of(row: FlakyRow) -> str:
    test = row.test
    parts = test.test or "", test.example.line, test.evidence, *row.others
    return " ".join([*parts, *test.jobs, *test.platforms, *test.owners]).lower()
