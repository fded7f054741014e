"""The weekly report as plain data.

Field names, also those of `IssueLink`, are keys in `triage report --format json`: never rename one.
"""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from triage.blame.culprit import Suspects
from triage.store.posted import IssueLink

FlakeTrend = Literal["new", "worse", "steady", "better", "quiet", "fixed"]
FlakeEvidence = Literal["proven", "labelled", "intermittent"]


@dataclass(frozen=True, slots=True)
class Rate:
    """`count` out of `total`, with a 95% interval. If `total` is zero, the rest is None."""

    count: int
    total: int
    share: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, slots=True)
class BranchHealth:
    """How the default branch fared in one week."""

    green_share: float | None = None
    """The share of the time in which it was not red. None if it had no result that week."""
    red_hours: float = 0.0
    turned_red: int = 0
    repairs: int = 0
    """How often it became green again, also after turning red in an earlier week."""
    median_repair_hours: float | None = None
    longest_repair_hours: float | None = None
    red_since: datetime | None = None
    """If it was red at the end of the week, since when."""


@dataclass(frozen=True, slots=True)
class TrendWeek:
    start: datetime
    end: datetime
    jobs: int
    red_jobs: int
    lost_hours: float
    """The sum of what `WeekTotals` calls `flaky_hours` and `infra_hours`."""
    branch: BranchHealth


@dataclass(frozen=True, slots=True)
class WeekTotals:
    start: datetime
    end: datetime
    jobs: int
    red_jobs: int
    verdicts: dict[str, int]
    """The number of red jobs with each verdict."""
    flaky_hours: float
    infra_hours: float
    untimed_jobs: int
    """Jobs that a flake or infra failed, but that add no hours because they have no duration."""
    prs: int
    prs_held_up: int
    """Pull requests with a job that a flake or infra failed."""
    corrected: int
    """Red jobs whose verdict a maintainer changed."""
    error_rate: Rate
    """The share of red jobs whose verdict is unknown or was corrected."""
    intermittent_jobs: int = 0
    """Red jobs that only intermittent tests failed. `verdicts` does not count them as flaky."""
    intermittent_hours: float = 0.0
    branch: BranchHealth = BranchHealth()


@dataclass(frozen=True, slots=True)
class DayTotals:
    """A calendar day. If the week starts at midday, that day is listed once for each half."""

    date: date
    this_week: bool
    jobs: int
    verdicts: dict[str, int]


@dataclass(frozen=True, slots=True)
class DayResults:
    """How often one test ran, flaked, and failed in any other way, on one day."""

    runs: int
    flaky: int
    failed: int


@dataclass(frozen=True, slots=True)
class ExampleError:
    """The one failure that a row of the report shows."""

    line: str
    cluster: str | None
    url: str | None
    issue: IssueLink | None


@dataclass(frozen=True, slots=True)
class Intermittence:
    """How one failure came and went in one job on the watched branches, in the last 30 days."""

    failed: int
    runs: int
    episodes: int
    """How many times it came and went."""


@dataclass(frozen=True, slots=True)
class FlakyTest:
    test: str | None
    """None if a job flaked outside any test."""
    status: FlakeTrend
    hours: float
    red_jobs: int
    prs_held_up: int
    rate: Rate
    """Counts proven, labelled and intermittent failures, but not those excused by history."""
    previous_rate: Rate
    rate_of: Literal["runs", "jobs"]
    """`jobs` if the logs do not list passed tests, so that a green job is counted as a pass."""
    excused: int
    """Failures called flaky because of earlier flakes or by a maintainer, with no passing retry."""
    jobs: list[str]
    platforms: list[str]
    owners: list[str]
    example: ExampleError
    days: list[DayResults]
    evidence: FlakeEvidence = "proven"
    """The strongest of: it passed on the same code, a maintainer said so, it comes and goes."""
    labelled: int = 0
    """How many of `excused` a maintainer called flaky. `rate` counts these too."""
    intermittent: Intermittence | None = None
    group: str | None = None
    """For intermittent tests that always fail together, the first of their names."""
    only_outside: bool = False
    """It flaked only in unmerged forks, or on branches that are neither watched nor in a PR."""

    @property
    def excused_by_history(self) -> int:
        return self.excused - self.labelled

    @property
    def flakes(self) -> int:
        """How often it flaked this week, by any evidence."""
        return self.rate.count + self.excused_by_history


@dataclass(frozen=True, slots=True)
class BrokenTest:
    test: str
    branch: str
    since: datetime
    last_good: str | None
    """The last commit on which it passed, or None if no pass is recorded."""
    first_bad: str
    compare_url: str | None
    failures_in_a_row: int
    prs_hit: int
    jobs: list[str]
    platforms: list[str]
    owners: list[str]
    example: ExampleError
    days: list[DayResults]
    suspects: Suspects | None = None
    """What changed since `last_good`, or None if no pass is recorded."""


@dataclass(frozen=True, slots=True)
class FixedBreak:
    """Real failures that began at one commit of a watched branch, and ended at one this week."""

    tests: list[str]
    """Empty if the error was outside any test, as when the build is broken."""
    branch: str
    since: datetime
    fixed_at: datetime
    hours: float
    first_bad: str
    fixed_by: str
    """The first commit on which all of its jobs were without it."""
    prs_hit: int
    jobs: list[str]
    owners: list[str]
    example: ExampleError


@dataclass(frozen=True, slots=True)
class InfraCause:
    cause: str
    jobs: int
    previous_jobs: int
    hours: float
    prs_held_up: int
    example: ExampleError


@dataclass(frozen=True, slots=True)
class RunnerHealth:
    name: str | None
    """None for a row that sums up all short-lived runners with these labels."""
    labels: list[str]
    rate: Rate
    """The share of its jobs with an infra failure that the machine may have caused."""
    causes: dict[str, int]
    hours: float
    compared_with: Literal["peers", "past"] | None
    """Whether `baseline` is the rate of other runners with its labels, or its own earlier rate."""
    baseline: Rate | None
    sick: bool
    """Whether `rate` is significantly above `baseline`."""


@dataclass(frozen=True, slots=True)
class UnstartedJob:
    """A job of a scheduled workflow that never got a runner."""

    workflow: str
    job: str
    labels: list[str]
    times: list[datetime]
    url: str | None


@dataclass(frozen=True, slots=True)
class QuarantinedTest:
    test: str
    reason: str
    owner: str | None
    until: date
    passes: int
    """How often it has passed on the default branch since it last failed anywhere."""


@dataclass(frozen=True, slots=True)
class QuarantineReview:
    """The entries of the quarantine file that need a decision. One can be in two of the lists."""

    expired: list[QuarantinedTest] = field(default_factory=list)
    always_failing: list[QuarantinedTest] = field(default_factory=list)
    removable: list[QuarantinedTest] = field(default_factory=list)
    error: str | None = None
    """Why the file cannot be read."""


@dataclass(frozen=True, slots=True)
class WeeklyReport:
    repo: str
    timezone: str
    week: WeekTotals
    previous: WeekTotals
    days: list[DayTotals]
    flaky: list[FlakyTest]
    broken: list[BrokenTest]
    infra: list[InfraCause]
    runners: list[RunnerHealth]
    unstarted: list[UnstartedJob]
    quarantine: QuarantineReview = field(default_factory=QuarantineReview)
    default_branch: str = "main"
    fixed: list[FixedBreak] = field(default_factory=list)
    trend: list[TrendWeek] = field(default_factory=list)
    """The last eight weeks, oldest first. This week is the last."""

    @property
    def sick_runners(self) -> list[RunnerHealth]:
        return [runner for runner in self.runners if runner.sick]
