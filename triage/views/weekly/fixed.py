"""The report's fixed breaks: real failures on a watched branch that ended during the week."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from triage.history.outcomes import suggests_a_pass
from triage.store import jobs, test_sets
from triage.views.weekly.data import THIS_WEEK, ReportData, rows
from triage.views.weekly.per_test import PerTestResults
from triage.views.weekly.report import FixedBreak

_MICROSECONDS_PER_HOUR = 3_600_000_000
_JOB_COLUMNS = ["leg", "branch", "name", "time", "week", "state", "test_set", "finished_sessions"]
_FAILURE_COLUMNS = ["job_id", "position", "test_id", "verdict", "is_intermittent"]


@dataclass(slots=True)
class _Streak:
    """A test's real failures in a row in one job. The jobs are rows of `ReportData.jobs`."""

    test_id: int
    first_job: Any
    position: int
    """The index of the failure in `first_job`."""
    last_job: Any
    ended_by: Any = None

    @property
    def end(self) -> float:
        if self.ended_by:
            return float(self.ended_by.time)
        # A job that has not run since an earlier week must not hide a later fix in other jobs.
        return float("inf" if self.last_job.week == THIS_WEEK else self.last_job.time)


def fixed_breaks(data: ReportData, results: PerTestResults) -> list[FixedBreak]:
    """Return the breaks that ended this week, longest first.

    Tests that began to fail at one commit and passed again at one commit are one break.
    """
    sha_of = lru_cache(None)(lambda job_id: jobs.load_context(data.connection, int(job_id)).sha)
    by_test: dict[tuple[str, int], list[_Streak]] = defaultdict(list)
    for streak in _streaks(data, results):
        by_test[streak.first_job.branch, streak.test_id].append(streak)
    by_commits: dict[tuple[str, str, str], list[_Streak]] = defaultdict(list)
    for (branch, _), streaks in by_test.items():
        for group in _overlapping(streaks):
            first, fix = group[0].first_job, max(group, key=lambda each: each.end).ended_by
            if fix and fix.week == THIS_WEEK:
                by_commits[branch, sha_of(first.Index), sha_of(fix.Index)] += group

    failures = results.failures
    inherited = failures[failures["preexisting"] & failures["pr"].notna()]
    prs_of_test = defaultdict(list)
    for each in rows(inherited[["test_id", "time", "pr"]]) if by_commits else ():
        prs_of_test[each.test_id].append((each.time, each.pr))
    found = []
    for (branch, first_bad, fixed_by), streaks in by_commits.items():
        first = min(streaks, key=lambda each: (each.first_job.time, each.position))
        start, end = first.first_job.time, int(max(each.end for each in streaks))
        test_ids = dict.fromkeys(each.test_id for each in (first, *streaks))
        prs = {pr for each in test_ids for time, pr in prs_of_test[each] if start <= time <= end}
        example, owners = data.example_and_owners(first.first_job.Index, first.position)
        fixed = FixedBreak(
            tests=[name for each in test_ids if (name := results.ids.names[each])],
            branch=branch,
            since=data.period.local_time(start),
            fixed_at=data.period.local_time(end),
            hours=round((end - start) / _MICROSECONDS_PER_HOUR, 4),
            first_bad=first_bad,
            fixed_by=fixed_by,
            prs_hit=len(prs),
            jobs=sorted({each.first_job.name for each in streaks}),
            owners=owners,
            example=example,
        )
        found.append(fixed)
    return sorted(found, key=lambda each: (-each.hours, each.since, each.tests, each.jobs))


def _streaks(data: ReportData, results: PerTestResults) -> Iterator[_Streak]:
    """Yield the streaks of every job on the watched branches, whether they have ended or not."""

    @lru_cache(maxsize=64)
    def ids_in_test_set(digest: str) -> set[int]:
        return results.ids.matching(test_sets.load(data.connection, data.repo, digest))

    watched = data.jobs[data.jobs["watched"] & (data.jobs["state"] != "void")]
    failures = results.failures[results.failures["job_id"].isin(watched.index)]
    breaking = failures[(failures["verdict"] == "real") & ~failures["is_intermittent"]]
    failures = failures[failures["test_id"].isin(breaking["test_id"]) & ~failures["proves_flake"]]
    of_job = defaultdict(list)
    for failure in rows(failures[_FAILURE_COLUMNS]):
        of_job[failure.job_id].append(failure)

    ongoing: dict[tuple[str, str], dict[int, _Streak]] = defaultdict(dict)
    for job in rows(watched.loc[watched["leg"].isin(breaking["leg"]), _JOB_COLUMNS]):
        streaks, failed = ongoing[job.leg, job.branch], of_job.get(job.Index, ())
        for test_id in sorted(streaks.keys() - {each.test_id for each in failed}):
            is_test = results.ids.names[test_id] is not None
            if _ends(streaks[test_id], job, is_test, ids_in_test_set):
                streaks[test_id].ended_by = job
                yield streaks.pop(test_id)
        for each in failed:
            if streak := streaks.get(each.test_id):
                streak.last_job = job
            elif each.verdict == "real" and not each.is_intermittent:
                streaks[each.test_id] = _Streak(each.test_id, job, each.position, job)
    for streaks in ongoing.values():
        yield from streaks.values()


def _ends(
    streak: _Streak, job: Any, is_test: bool, ids_in_test_set: Callable[[str], set[int]]
) -> bool:
    """Return whether a job that does not have the streak's failure shows that it is over."""
    if job.state == "green":
        return True
    if not is_test:
        # A job that got as far as its tests was built. Another build error may hide this one.
        return bool(job.state == "tests-failed" and streak.last_job.state == "failed")
    if job.test_set:
        return streak.test_id in ids_in_test_set(job.test_set)
    return suggests_a_pass(job.finished_sessions, streak.last_job.finished_sessions)


def _overlapping(streaks: list[_Streak]) -> list[list[_Streak]]:
    """Group one test's streaks in different jobs by time, since it is fixed only once all end."""
    groups: list[list[_Streak]] = []
    end = float("-inf")
    for streak in sorted(streaks, key=lambda each: each.first_job.time):
        if streak.first_job.time > end:
            groups.append([])
        groups[-1].append(streak)
        end = max(end, streak.end)
    return groups
