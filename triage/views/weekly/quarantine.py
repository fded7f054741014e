"""Find the entries of the quarantine file that have expired, always fail, or can be removed."""

from __future__ import annotations

from collections import defaultdict
from datetime import timedelta
from typing import Any

from classifiers.flakes import passes_to_rule_out_luck
from classifiers.guards import BROKEN_STREAK
from triage.analysis.quarantine import Entry, Quarantine, parse_quarantine
from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.history.cache import HistoryCache
from triage.history.outcomes import PASSING, outcome_in_job
from triage.history.timeline import DefaultBranchStreaks
from triage.store import test_sets
from triage.views.weekly.data import ReportData, microseconds, rows
from triage.views.weekly.report import QuarantinedTest, QuarantineReview

# Many passes on one busy day say little about a failure that depends on the load or the date.
_MIN_TIME_PASSING = timedelta(days=7)


def review_quarantine(data: ReportData, text: str) -> QuarantineReview:
    try:
        quarantine = parse_quarantine(text)
    except InputError as error:
        return QuarantineReview(error=safe_line(str(error)))
    review = QuarantineReview()
    if not quarantine.entries:
        return review
    failures: dict[Entry, list[Any]] = defaultdict(list)
    of_tests = data.failures.loc[data.failures["test"].notna(), ["test", "job_id", "leg", "time"]]
    entries_of = {test: quarantine.naming(test) for test in of_tests["test"].unique()}
    for failure in rows(of_tests[of_tests["test"].map(entries_of).astype(bool)]):
        for entry in entries_of[failure.test]:
            failures[entry].append(failure)
    runs, now = _DefaultBranchRuns(data, quarantine), data.period.last_moment
    names = [test for test, entries in entries_of.items() if entries]
    streaks = DefaultBranchStreaks(HistoryCache(data.connection, data.repo), names, "", now)
    for entry in quarantine.entries:
        passes, is_enough = runs.passes_since_failure(entry, failures[entry])
        row = QuarantinedTest(entry.test, entry.reason, entry.owner, entry.until, passes)
        if entry.has_expired(now.date()):
            review.expired.append(row)
        if any(streaks.of(test) >= BROKEN_STREAK for test in {f.test for f in failures[entry]}):
            review.always_failing.append(row)
        elif is_enough:
            review.removable.append(row)
    return review


class _DefaultBranchRuns:
    def __init__(self, data: ReportData, quarantine: Quarantine) -> None:
        jobs = data.jobs[data.jobs["watched"] & (data.jobs["branch"] == data.repo.default_branch)]
        self._jobs = list(rows(jobs[["leg", "time", "green", "test_set"]]))
        self._latest_start = microseconds(data.period.end - _MIN_TIME_PASSING)
        self._entries_in = {
            digest: {
                entry
                for test in test_sets.load(data.connection, data.repo, digest)
                for entry in quarantine.naming(test)
            }
            for digest in jobs["test_set"].dropna().unique()
        }

    def passes_since_failure(self, entry: Entry, failures: list[Any]) -> tuple[int, bool]:
        """Return how often the test passed since its last failure, and if that rules out luck.

        That takes enough passes in each job in which it failed, as it may be flaky only there.
        """
        failed_jobs, legs = {each.job_id for each in failures}, {each.leg for each in failures}
        by_leg: dict[str, list[Any]] = defaultdict(list)
        for job in self._jobs:
            has_test = entry in self._entries_in[job.test_set] if job.test_set else None
            # A green job that lists no tests is taken to have run this one only if it once did.
            outcome = outcome_in_job(
                job_is_green=job.green and job.leg in legs, in_test_set=has_test
            )
            if outcome in PASSING or job.Index in failed_jobs:
                by_leg[job.leg].append(job)
        last_failure = max((each.time for each in failures), default=0)
        since, enough = [], {}
        for leg, jobs in by_leg.items():
            later = [job.time for job in jobs if job.time > last_failure]
            failed = sum(job.Index in failed_jobs for job in jobs)
            enough[leg] = len(later) >= passes_to_rule_out_luck(failed, len(jobs) - len(later))
            since += later
        of_failing_legs = [enough[leg] for leg in legs if leg in enough]
        is_enough = all(of_failing_legs) if of_failing_legs else any(enough.values())
        return len(since), is_enough and min(since) <= self._latest_start
