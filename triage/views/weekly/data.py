"""Load the jobs and failures that a report covers into data frames."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Any

import numpy as np
import pandas as pd

from triage.core.context import Repository
from triage.core.failure import InputError
from triage.core.owners import Owners
from triage.store import posted, weekly
from triage.store.database import Connection
from triage.views.weekly.report import ExampleError

THIS_WEEK, WEEK_BEFORE, EARLIER = 0, 1, 2
_WEEK = timedelta(days=7)
# How much is read from before this week, to tell if a flake is new or a runner has got worse.
_LOOK_BACK = 4 * _WEEK
_WEEKS_OF_TREND = 8
_EPOCH = datetime.fromtimestamp(0, UTC)


class ReportPeriod:
    """The week before `until` and the one before that. Each includes its start but not its end."""

    def __init__(self, until: datetime, zone: tzinfo) -> None:
        if not 1971 <= until.year <= 9998:
            raise InputError(f"a report cannot end in the year {until.year}")
        self.zone = zone
        self.end = (until if until.tzinfo else until.replace(tzinfo=UTC)).astimezone(zone)
        self.last_moment = self.end - timedelta(microseconds=1)
        self.start = self.end - _WEEK
        self.previous_start = self.start - _WEEK
        self.weeks = [
            (self.start - n * _WEEK, self.end - n * _WEEK) for n in range(_WEEKS_OF_TREND)
        ]
        """The start and end of each week of the trend, newest first."""
        # A day starts at local midnight, so it follows clock changes, or where a week starts.
        dates = (self.previous_start.date() + timedelta(days=n) for n in range(1, 15))
        midnights = (datetime.combine(each, time(), zone) for each in dates)
        starts = set(map(microseconds, (self.previous_start, self.start, *midnights)))
        self.day_starts = sorted(each for each in starts if each < microseconds(self.end))
        self.first_day_of_week = self.day_starts.index(microseconds(self.start))

    def local_time(self, since_epoch: int) -> datetime:
        """Convert microseconds since 1970 to a time in the report's zone."""
        return (_EPOCH + timedelta(microseconds=int(since_epoch))).astimezone(self.zone)


class ReportData:
    """The jobs and failures of the period and some weeks before it, oldest first.

    `jobs` is indexed by job id. It has the columns of `store.weekly.job_rows`, and:

    - week: THIS_WEEK, WEEK_BEFORE or EARLIER
    - day: an index into `period.day_starts`, or -1 if the week is EARLIER
    - labels, hours: replace runner_labels (as a sorted tuple) and duration
    - green: whether the job passed
    - unstarted: whether it never got a runner
    - lost: whether a flake or infra failed it, so that its time was wasted
    - watched: whether it ran on a watched branch, and not for a pull request or a fork

    `failures` has the columns of `store.weekly.failure_rows`, some columns of its job, and:

    - job_verdict, job_order: its job's verdict and place in `jobs`
    - is_flake: whether the report counts it as a flake
    """

    def __init__(
        self, connection: Connection, repo: Repository, period: ReportPeriod, codeowners: str
    ) -> None:
        self.connection, self.repo, self.period = connection, repo, period
        self._issues = posted.issue_links(connection, repo)
        self._owners = Owners(codeowners)
        since = period.start - _LOOK_BACK
        self.jobs = _job_frame(weekly.job_rows(connection, repo, since, period.end), period)
        watched = [branch for branch in self.jobs["branch"].unique() if repo.watches(branch)]
        is_own = self.jobs["pr"].isna() & ~self.jobs["from_fork"]
        self.jobs["watched"] = self.jobs["branch"].isin(watched) & is_own
        failure_rows = weekly.failure_rows(connection, repo, since, period.end)
        self.failures = _failure_frame(failure_rows, self.jobs)

    def jobs_of_trend(self) -> Iterator[pd.DataFrame]:
        """Yield the jobs of each of `period.weeks`. Those from before `jobs` lack `watched`."""
        for start, end in self.period.weeks:
            if start >= self.period.start - _LOOK_BACK:
                times = microseconds(start), microseconds(end)
                yield self.jobs[self.jobs["time"].between(*times, inclusive="left")]
            else:
                older = weekly.job_rows(self.connection, self.repo, start, end)
                yield _job_frame(older, self.period)

    def example_and_owners(
        self, job_id: int, position: int, other_clusters: Iterable[str] = ()
    ) -> tuple[ExampleError, list[str]]:
        """Return one failure as a row's example, and its owners.

        The example links an issue about its cluster or `other_clusters`, an open one if possible.
        """
        failure, line, cluster, url = weekly.shown_failure(self.connection, job_id, position)
        links = [self._issues[each] for each in (cluster, *other_clusters) if each in self._issues]
        issue = max(links, key=lambda each: each.is_open, default=None)
        return ExampleError(line, cluster, url, issue), self._owners.of(failure)


def microseconds(moment: datetime) -> int:
    """Convert a time to microseconds since 1970, as the `time` column has it."""
    return (moment - _EPOCH) // timedelta(microseconds=1)


def rows(frame: pd.DataFrame) -> Iterator[Any]:
    """Return the rows as named tuples, with None for missing values."""
    return frame.astype(object).where(frame.notna(), None).itertuples()


def total_hours(jobs: pd.DataFrame) -> float:
    return round(float(jobs["hours"].sum()), 4)


def _job_frame(job_rows: weekly.ChunkedRows, period: ReportPeriod) -> pd.DataFrame:
    types = {"id": "int64", "time": "int64", "pr": "Int64", "duration": "float64"}
    types["finished_sessions"] = "int64"
    jobs = _frame(job_rows, types | {"swallowed": "bool", "from_fork": "bool"})
    jobs["labels"] = jobs.pop("runner_labels").map(lambda labels: tuple(sorted(set(labels))))
    jobs["day"] = np.searchsorted(period.day_starts, jobs["time"], side="right") - 1
    in_week = [jobs["time"] >= microseconds(period.start), jobs["day"] >= 0]
    jobs["week"] = np.select(in_week, [THIS_WEEK, WEEK_BEFORE], EARLIER)
    jobs["green"] = jobs["state"] == "green"
    # A job with no event was ingested from a file, and may just not name its runner.
    jobs["unstarted"] = jobs["runner"].isna() & (jobs["state"] == "void") & jobs["event"].notna()
    jobs["hours"] = (jobs.pop("duration") / 3600).mask(jobs["unstarted"], 0.0)
    # A job that swallowed its failures is green on GitHub, so nobody had to run it again.
    jobs["lost"] = ~jobs["green"] & ~jobs["swallowed"] & jobs["verdict"].isin(["flaky", "infra"])
    return jobs.set_index("id")


def _failure_frame(failure_rows: weekly.ChunkedRows, jobs: pd.DataFrame) -> pd.DataFrame:
    flags = dict.fromkeys(
        ["proves_flake", "preexisting", "is_secondary", "has_intermittent_note"], "bool"
    )
    failures = _frame(failure_rows, flags | {"job_id": "int64", "position": "int64"})
    # The model's guesses do not count.
    failures["is_flake"] = (failures["verdict"] == "flaky") & (failures["basis"] != "model")
    of_job = jobs[["leg", "name", "week", "day", "pr", "green", "test_set", "lost", "hours"]]
    of_job = of_job.assign(job_verdict=jobs["verdict"], job_order=np.arange(len(jobs)))
    of_job["time"] = jobs["time"]
    failures = failures.join(of_job, on="job_id", how="inner")
    return failures.sort_values(["job_order", "position"], ignore_index=True)


def _frame(result: weekly.ChunkedRows, types: dict[str, str]) -> pd.DataFrame:
    parts = [pd.DataFrame(chunk, columns=result.columns, dtype=object) for chunk in result.chunks]
    whole = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=result.columns)
    return whole.astype(types)
