"""The weekly report as plain data. Its fields are those of the JSON: add, and never rename."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

Status = Literal["new", "worse", "steady", "better", "quiet", "fixed"]


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    total: int
    share: float | None
    """None, as its bounds are, where the total is zero."""
    low: float | None
    high: float | None


@dataclass(frozen=True, slots=True)
class Week:
    start: datetime
    end: datetime
    jobs: int
    red_jobs: int
    verdicts: dict[str, int]
    """The red jobs of each verdict."""
    flaky_hours: float
    infra_hours: float
    untimed_jobs: int
    """Jobs that were lost to a flake or to infra, and have no duration."""
    prs: int
    prs_held_up: int
    corrected: int
    error_rate: Rate


@dataclass(frozen=True, slots=True)
class Day:
    """A calendar day. One in which the weeks meet comes twice, once for each part."""

    date: date
    this_week: bool
    jobs: int
    verdicts: dict[str, int]


@dataclass(frozen=True, slots=True)
class Cell:
    """One test on one of the report's days."""

    runs: int
    flaky: int
    failed: int


@dataclass(frozen=True, slots=True)
class Issue:
    number: int
    url: str
    is_open: bool


@dataclass(frozen=True, slots=True)
class ExampleError:
    """One failure that stands for the others."""

    line: str
    cluster: str | None
    url: str | None
    issue: Issue | None


@dataclass(frozen=True, slots=True)
class FlakyTest:
    test: str | None
    """None where a job flaked outside any test."""
    status: Status
    hours: float
    red_jobs: int
    prs_held_up: int
    rate: Rate
    """Proven flakes only."""
    previous_rate: Rate
    rate_of: Literal["runs", "jobs"]
    """`jobs` where passes are not named, so that a green job stands for a pass."""
    excused: int
    """Failures that were called flaky by its history or by a maintainer, without proof."""
    jobs: list[str]
    platforms: list[str]
    owners: list[str]
    example: ExampleError
    days: list[Cell]


@dataclass(frozen=True, slots=True)
class BrokenTest:
    test: str
    branch: str
    since: datetime
    last_good: str | None
    first_bad: str
    compare_url: str | None
    failures_in_a_row: int
    prs_hit: int
    jobs: list[str]
    platforms: list[str]
    owners: list[str]
    example: ExampleError
    days: list[Cell]


@dataclass(frozen=True, slots=True)
class InfraCause:
    cause: str
    jobs: int
    previous_jobs: int
    hours: float
    prs_held_up: int
    example: ExampleError


@dataclass(frozen=True, slots=True)
class Runner:
    name: str | None
    """None for the short-lived runners that have these labels."""
    labels: list[str]
    rate: Rate
    causes: dict[str, int]
    hours: float
    compared_with: Literal["peers", "past"] | None
    baseline: Rate | None
    sick: bool


@dataclass(frozen=True, slots=True)
class Unstarted:
    """A job of a scheduled run that never got a runner."""

    workflow: str
    job: str
    labels: list[str]
    times: list[datetime]
    url: str | None


@dataclass(frozen=True, slots=True)
class Report:
    repo: str
    timezone: str
    week: Week
    previous: Week
    days: list[Day]
    flaky: list[FlakyTest]
    broken: list[BrokenTest]
    infra: list[InfraCause]
    runners: list[Runner]
    unstarted: list[Unstarted]

    @property
    def sick_runners(self) -> list[Runner]:
        return [runner for runner in self.runners if runner.sick]
