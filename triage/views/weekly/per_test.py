"""Give each test that failed an id, and count its runs, flakes and failures on each day.

A busy repository has millions of passes, so they are counted per test set and not one by one.
A test set is the stored list of the tests that a job ran, which many jobs may share.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import filterfalse

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from triage.core.names import NameIndex, name_parts
from triage.history.outcomes import PASSING, outcome_in_job, suggests_a_pass
from triage.store import test_sets
from triage.views.weekly.data import ReportData, rows
from triage.views.weekly.intermittent import IntermittentFailures
from triage.views.weekly.rates import rate
from triage.views.weekly.report import DayResults, Rate

_MAX_CACHED_NAMES = 500_000
_Counts = NDArray[np.int64]


class FailedTestIds:
    """Numbers the tests that failed. A test has one id however logs and result files spell it.

    Failures outside any test share one id per job, whose entry in `names` is None.
    """

    def __init__(self, failures: pd.DataFrame) -> None:
        self.names: list[str | None] = []
        self._ids: NameIndex[int] = NameIndex()
        # Caches for `matching`. Most names recur in many test sets, and parsing them is slow.
        self._matches: dict[str, list[int]] = {}
        self._unmatched: set[str] = set()
        names = sorted(failures["test"].dropna().unique(), key=_fullest_name_first)
        self.by_name = {name: self._assign_id(name) for name in names}
        legs = failures.loc[failures["test"].isna(), "leg"].unique()
        self._by_leg = {leg: test_id for test_id, leg in enumerate(legs, len(self.names))}
        self.names += [None] * len(legs)

    def of_failures(self, failures: pd.DataFrame) -> pd.Series[int]:
        of_job = failures["leg"].map(self._by_leg).astype(float)
        return failures["test"].map(self.by_name).astype(float).fillna(of_job).astype("int64")

    def matching(self, names: Iterable[str]) -> set[int]:
        """Return the ids of all the failed tests that any of these names may mean."""
        if len(self._unmatched) > _MAX_CACHED_NAMES:
            self._unmatched.clear()
        found: set[int] = set()
        for name in filterfalse(self._unmatched.__contains__, names):
            if test_ids := self._matches.get(name) or self._ids.find(name):
                self._matches[name] = test_ids
                found.update(test_ids)
            else:
                self._unmatched.add(name)
        return found

    def _assign_id(self, name: str) -> int:
        matches = self._ids.find(name)
        # A short name that could mean several tests gets an id of its own.
        if len(matches) == 1:
            return matches[0]
        self._ids.add(name, len(self.names))
        self.names.append(name)
        return len(self.names) - 1


def _fullest_name_first(name: str) -> tuple[int, int, str]:
    return -len(name_parts(name)), -len(name), name


class PerTestResults:
    """Each failed test's results by day, in arrays with a row per test id and a column per day.

    `failures` is that of `ReportData` without secondary failures, and with more columns:

    - test_id
    - is_intermittent: whether it is no flake, but comes and goes on a watched branch
    - is_labelled: whether it is a flake only because a maintainer said so
    """

    def __init__(self, data: ReportData) -> None:
        failures = data.failures[~data.failures["is_secondary"]]
        self.ids = FailedTestIds(failures)
        failures = failures.assign(test_id=self.ids.of_failures(failures))
        self.intermittent = IntermittentFailures(data, failures)
        is_unproven = failures["is_flake"] & ~failures["proves_flake"]
        self.failures = failures.assign(
            is_intermittent=failures.index.isin(self.intermittent.labels),
            is_labelled=is_unproven & (failures["basis"] == "correction"),
        )
        self.intermittent_jobs = _failed_by_intermittent_tests(data.jobs, self.failures)
        self._shape = len(self.ids.names), len(data.period.day_starts)
        self._this_week = slice(data.period.first_day_of_week, None)
        self._week_before = slice(data.period.first_day_of_week)

        jobs = data.jobs[data.jobs["day"] >= 0]
        recent = self.failures[self.failures["day"] >= 0]
        is_proven = recent["is_flake"] & recent["proves_flake"]
        is_in_rate = is_proven | recent["is_labelled"] | recent["is_intermittent"]
        self._in_rate = self._count(recent[is_in_rate])
        self._flaky = self._count(recent[recent["is_flake"] | recent["is_intermittent"]])
        self._failed = self._count(recent) - self._flaky
        self._inferred_runs = self._count_inferred_runs(jobs, recent)
        self._inferred_runs += self._count_suggested_passes(jobs, recent)
        runs = self._count_listed_runs(data, jobs) + self._inferred_runs
        self._runs = np.maximum(runs, self._flaky + self._failed)

    def days(self, test_id: int) -> list[DayResults]:
        columns = (each[test_id].tolist() for each in (self._runs, self._flaky, self._failed))
        return [DayResults(*values) for values in zip(*columns, strict=True)]

    def flake_rates(self, test_id: int) -> tuple[Rate, Rate]:
        """Return the rate of proven, labelled and intermittent failures this week and last."""
        flakes, runs = self._in_rate[test_id], self._runs[test_id]
        return (
            rate(flakes[self._this_week].sum(), runs[self._this_week].sum()),
            rate(flakes[self._week_before].sum(), runs[self._week_before].sum()),
        )

    def failures_this_week(self, test_id: int) -> int:
        return int((self._flaky[test_id] + self._failed[test_id])[self._this_week].sum())

    def has_inferred_runs(self, test_id: int) -> bool:
        """Return whether some of its runs were counted from jobs that do not list their tests."""
        return bool(self._inferred_runs[test_id].any())

    def _count_listed_runs(self, data: ReportData, jobs: pd.DataFrame) -> _Counts:
        """Count the jobs whose test set lists the test, which either passed or failed there."""
        runs = np.zeros(self._shape, np.int64)
        if self.ids.by_name:
            passing = _jobs_that_imply_a_pass(jobs, in_test_set=True)
            for digest, by_day in self._jobs_per_day(passing, "test_set").items():
                names = test_sets.load(data.connection, data.repo, digest)
                runs[list(self.ids.matching(names))] += by_day
        return runs

    def _count_inferred_runs(self, jobs: pd.DataFrame, recent: pd.DataFrame) -> _Counts:
        """Count runs that no test set lists. A test is taken to run in any job it has failed in."""
        is_unlisted = recent["test_set"].isna() | recent["test"].isna()
        runs = self._count(recent[is_unlisted & ~recent["green"]])
        passing = _jobs_that_imply_a_pass(jobs, in_test_set=None)
        is_test = self.failures["test"].notna()
        for failures, passing_jobs in (
            (self.failures[is_test], passing[passing["test_set"].isna()]),
            (self.failures[~is_test], passing),
        ):
            by_leg = self._jobs_per_day(passing_jobs, "leg")
            for leg, test_ids in failures.groupby("leg")["test_id"]:
                if leg in by_leg:
                    runs[test_ids.unique()] += by_leg[str(leg)]
        return runs

    def _count_suggested_passes(self, jobs: pd.DataFrame, recent: pd.DataFrame) -> _Counts:
        """Count the red jobs that ran to their end without the failure of an intermittent test."""
        passes = np.zeros(self._shape, np.int64)
        red = jobs[~jobs["green"] & jobs["test_set"].isna() & (jobs["finished_sessions"] > 0)]
        intermittent = self.failures[self.failures["is_intermittent"]]
        intermittent = intermittent.join(jobs["finished_sessions"], on="job_id", how="inner")
        most_sessions = intermittent.groupby(["leg", "test_id"])["finished_sessions"].max()
        recent = recent[recent["test_id"].isin(intermittent["test_id"])]
        failed = set(zip(recent["job_id"], recent["test_id"], strict=True))
        jobs_by_leg = defaultdict(list)
        for job in rows(red[["leg", "day", "finished_sessions"]]):
            jobs_by_leg[job.leg].append(job)
        for test in rows(most_sessions.reset_index()):
            for job in jobs_by_leg[test.leg]:
                has_failed = (job.Index, test.test_id) in failed
                if not has_failed and suggests_a_pass(
                    job.finished_sessions, test.finished_sessions
                ):
                    passes[test.test_id, job.day] += 1
        return passes

    def _count(self, failures: pd.DataFrame) -> _Counts:
        """Count the jobs in which each test had one of these failures."""
        once = failures.drop_duplicates(["job_id", "test_id"])
        counts = np.zeros(self._shape, np.int64)
        np.add.at(counts, (once["test_id"].to_numpy(), once["day"].to_numpy()), 1)
        return counts

    def _jobs_per_day(self, jobs: pd.DataFrame, column: str) -> dict[str, _Counts]:
        """Return the number of jobs on each day, for each value of the column."""
        known = jobs[jobs[column].notna()]
        codes, values = pd.factorize(known[column])
        counts = np.zeros((len(values), self._shape[1]), np.int64)
        np.add.at(counts, (codes, known["day"].to_numpy()), 1)
        return dict(zip(values, counts, strict=True))


def _failed_by_intermittent_tests(jobs: pd.DataFrame, failures: pd.DataFrame) -> pd.DataFrame:
    """Return the red jobs that have an intermittent failure, and otherwise only flakes."""
    intermittent = failures.loc[failures["is_intermittent"], "job_id"]
    others = failures.loc[~(failures["is_intermittent"] | failures["is_flake"]), "job_id"]
    return jobs[jobs.index.isin(intermittent) & ~jobs.index.isin(others) & ~jobs["swallowed"]]


def _jobs_that_imply_a_pass(jobs: pd.DataFrame, in_test_set: bool | None) -> pd.DataFrame:
    """Return the jobs in which a test with no failure counts as having passed."""
    passing = [
        is_green
        for is_green in (True, False)
        if outcome_in_job(job_is_green=is_green, in_test_set=in_test_set) in PASSING
    ]
    return jobs[jobs["green"].isin(passing)]
