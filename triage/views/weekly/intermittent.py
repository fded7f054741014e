"""Find the report's failures that are intermittent: they come and go on a watched branch."""

from __future__ import annotations

from collections import defaultdict

import pandas as pd

from classifiers.flakes import EPISODES_NEEDED, FLAKE_WINDOW
from triage.history.cache import HistoryCache
from triage.history.flips import Flips, LegFlips
from triage.views.weekly.data import ReportData, microseconds, rows
from triage.views.weekly.report import Intermittence

_FAILURE = ["leg", "test_id", "cluster"]


class IntermittentFailures:
    """Takes the failures of `ReportData`, with a `test_id` column."""

    def __init__(self, data: ReportData, failures: pd.DataFrame) -> None:
        self._flips: dict[int, list[Flips]] = defaultdict(list)
        self.labels: list[int] = []
        """The index labels of the intermittent failures that no verdict calls flaky."""
        since = microseconds(data.period.end - FLAKE_WINDOW)
        of_tests = failures["test"].notna() & (failures["verdict"] != "infra")
        failures = failures[of_tests & (failures["time"] >= since)]
        # A maintainer who calls a failure real has the last word.
        is_open = ~failures["is_flake"] & (failures["basis"] != "correction")
        candidates = _candidates(data, failures.assign(is_open=is_open))
        # On a pull request, the verdict knows whether the change itself may be the cause.
        is_watched = failures["job_id"].isin(data.jobs.index[data.jobs["watched"]])
        is_open &= is_watched | failures["has_intermittent_note"]
        open_failures = failures[is_open & failures["test_id"].isin(candidates["test_id"])]
        by_failure = defaultdict(list)
        for each in rows(open_failures[[*_FAILURE, "job_id", "preexisting"]]):
            by_failure[each.leg, each.test_id, each.cluster].append(each)

        for leg, of_leg in candidates.groupby("leg"):
            # A cache for each job, or memory would grow with all the test sets.
            history_cache = HistoryCache(data.connection, data.repo)
            leg_flips = LegFlips(history_cache, str(leg), data.period.last_moment)
            leg_flips.load(of_leg["test"])
            for candidate in rows(of_leg):
                flips = leg_flips.of(candidate.test, candidate.cluster)
                if flips and flips.is_intermittent:
                    self._flips[candidate.test_id].append(flips)
                    self.labels += (
                        each.Index
                        for each in by_failure[leg, candidate.test_id, candidate.cluster]
                        # A pull request inherits a break from its base.
                        if not (each.job_id in flips.breaks or (flips.breaks and each.preexisting))
                    )

    def of_test(self, test_id: int) -> Intermittence | None:
        """Return the counts of the test's failure that came and went most often in one job."""
        all_counts = [each.counts for each in self._flips.get(test_id, ())]
        counts = max(all_counts, key=lambda each: (each.episodes, each.failed), default=None)
        return Intermittence(counts.failed, counts.runs, counts.episodes) if counts else None

    def failed_jobs(self, test_id: int) -> frozenset[int]:
        """Return the jobs on watched branches in which the test had an intermittent failure."""
        return frozenset(run.id for each in self._flips[test_id] for run in each.failed_runs)


def _candidates(data: ReportData, failures: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each failure that may be intermittent, so that few need a closer look.

    It began more than once on a watched branch, and was not always called flaky there.
    """
    jobs = data.jobs[data.jobs["watched"]]
    number_on_branch = jobs.groupby(["leg", "branch"]).cumcount()
    of_job = jobs[["branch"]].assign(number=number_on_branch)
    failures = failures.join(of_job, on="job_id", how="inner")
    gap = failures.groupby([*_FAILURE, "branch"], dropna=False)["number"].diff()
    failures["begins"] = gap.isna() | (gap > 1)
    totals = {"begins": "sum", "is_open": "any", "test": "last"}
    found = failures.groupby(_FAILURE, dropna=False).agg(totals).reset_index()
    return found[(found["begins"] >= EPISODES_NEEDED) & found["is_open"]]
