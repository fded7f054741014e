"""How often each test ran, flaked and failed on each day.

Passes are counted as `Result.shows_pass_of` knows them, but a test set at a time.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from triage.views.weekly.period import Period
from triage.views.weekly.rates import rate
from triage.views.weekly.report import Cell, Rate
from triage.views.weekly.subjects import Subjects

Counts = NDArray[np.int64]


class Grid:
    def __init__(
        self,
        jobs: pd.DataFrame,
        failures: pd.DataFrame,
        subjects: Subjects,
        period: Period,
        tests_of: Callable[[str], list[str]],
    ) -> None:
        self._shape = len(subjects.names), len(period.day_starts)
        self._split = period.first_day_of_week
        jobs, recent = jobs[jobs["day"] >= 0], failures[failures["day"] >= 0]
        is_flaky = recent["verdict"] == "flaky"
        self._proven = self._count(recent[is_flaky & recent["proves_flake"]])
        self._flaky = self._count(recent[is_flaky & (recent["basis"] != "model")])
        self._failed = self._count(recent) - self._flaky

        named = np.zeros(self._shape, np.int64)
        for digest, by_day in self._by_day(jobs, "test_set").items() if subjects.of_test else ():
            named[list(subjects.among(tests_of(digest)))] += by_day
        is_unnamed = recent["test_set"].isna() | recent["test"].isna()
        self._unnamed = self._count(recent[is_unnamed & ~recent["green"]])
        green, is_test = jobs[jobs["green"]], failures["test"].notna()
        self._add_green_jobs(green[green["test_set"].isna()], failures[is_test])
        self._add_green_jobs(green, failures[~is_test])
        self._runs = np.maximum(named + self._unnamed, self._flaky + self._failed)

    def cells(self, subject: int) -> list[Cell]:
        columns = (each[subject].tolist() for each in (self._runs, self._flaky, self._failed))
        return [Cell(*values) for values in zip(*columns, strict=True)]

    def rates(self, subject: int) -> tuple[Rate, Rate]:
        """Of proven flakes: this week's, and that of the week before."""
        proven, runs, split = self._proven[subject], self._runs[subject], self._split
        return (
            rate(proven[split:].sum(), runs[split:].sum()),
            rate(proven[:split].sum(), runs[:split].sum()),
        )

    def failures_this_week(self, subject: int) -> int:
        return int((self._flaky[subject] + self._failed[subject])[self._split :].sum())

    def counts_jobs(self, subject: int) -> bool:
        return bool(self._unnamed[subject].any())

    def _add_green_jobs(self, green: pd.DataFrame, failures: pd.DataFrame) -> None:
        """With no names to go by, a test is taken to run in the jobs where it has failed."""
        by_leg = self._by_day(green, "leg")
        for leg, subjects in failures.groupby("leg")["subject"]:
            if leg in by_leg:
                self._unnamed[subjects.unique()] += by_leg[str(leg)]

    def _count(self, failures: pd.DataFrame) -> Counts:
        once = failures.drop_duplicates(["job_id", "subject"])
        counts = np.zeros(self._shape, np.int64)
        np.add.at(counts, (once["subject"].to_numpy(), once["day"].to_numpy()), 1)
        return counts

    def _by_day(self, jobs: pd.DataFrame, key: str) -> dict[str, Counts]:
        known = jobs[jobs[key].notna()]
        codes, keys = pd.factorize(known[key])
        counts = np.zeros((len(keys), self._shape[1]), np.int64)
        np.add.at(counts, (codes, known["day"].to_numpy()), 1)
        return dict(zip(keys, counts, strict=True))
