"""The report's broken tests: real failures on a watched branch, and where each one began."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from triage.environment.matrix import platforms
from triage.history.cache import HistoryCache
from triage.history.outcomes import PASSING, OutcomeInJob, outcome_in_job, suggests_a_pass
from triage.store import test_sets, weekly
from triage.store.weekly import BranchJob, FailedTestRow
from triage.views.suspects import SuspectLookup
from triage.views.weekly.data import THIS_WEEK, ReportData
from triage.views.weekly.per_test import FailedTestIds, PerTestResults
from triage.views.weekly.report import BrokenTest

_JOBS_PER_QUERY = 40


@dataclass(slots=True)
class _OngoingStreak:
    """A test's failures in a row in one job, up to its latest result."""

    first_job: BranchJob
    last_job: BranchJob
    position: int
    """The index of the failure in `last_job`."""
    length: int = 1
    last_pass: BranchJob | None = None


def broken_tests(data: ReportData, results: PerTestResults) -> list[BrokenTest]:
    """Return the tests that failed this week and have not passed since, unless intermittent."""
    failures = results.failures
    real = failures[(failures["week"] == THIS_WEEK) & (failures["verdict"] == "real")]
    real = real.dropna(subset="test").join(data.jobs[["branch", "watched"]], on="job_id")
    prs_hit = real[real["preexisting"]].groupby("test_id")["pr"].nunique().to_dict()
    # If a test failed in two ways in its latest job, the one that is not intermittent decides.
    on_watched = real[real["watched"]].sort_values(
        ["job_order", "is_intermittent"], ascending=[False, True]
    )
    on_watched = on_watched.drop_duplicates(["leg", "branch", "test_id"])
    on_watched = on_watched[~on_watched["is_intermittent"]]

    finder = _StreakFinder(data, results.ids)
    by_test_and_branch: dict[tuple[int, str], list[_OngoingStreak]] = defaultdict(list)
    for (leg, branch), group in on_watched.groupby(["leg", "branch"]):
        for test_id, streak in finder.find(str(leg), str(branch), set(group["test_id"])).items():
            by_test_and_branch[test_id, str(branch)].append(streak)

    tests = []
    lookup = SuspectLookup(HistoryCache(data.connection, data.repo))
    for (test_id, branch), streaks in by_test_and_branch.items():
        oldest = min(streaks, key=lambda each: (each.first_job.time, each.last_pass is None))
        latest = max(streaks, key=lambda each: each.last_job.time)
        example, owners = data.example_and_owners(latest.last_job.id, latest.position)
        jobs = [each.last_job for each in streaks]
        suspects = None
        if oldest.last_pass:
            failure, *_ = weekly.shown_failure(data.connection, oldest.last_job.id, oldest.position)
            suspects = lookup.between(oldest.last_pass.id, oldest.first_job.id, failure)
        test = BrokenTest(
            results.ids.names[test_id] or "",
            branch,
            since=oldest.first_job.time.astimezone(data.period.zone),
            last_good=oldest.last_pass.sha if oldest.last_pass else None,
            first_bad=oldest.first_job.sha,
            compare_url=_compare_url(oldest.last_pass, oldest.first_job),
            failures_in_a_row=max(each.length for each in streaks),
            prs_hit=int(prs_hit.get(test_id, 0)),
            jobs=sorted({job.name for job in jobs}),
            platforms=platforms((job.name, tuple(job.runner_labels)) for job in jobs),
            owners=owners,
            example=example,
            days=results.days(test_id),
            suspects=suspects,
        )
        tests.append(test)
    return sorted(tests, key=_rank)


def _compare_url(good: BranchJob | None, bad: BranchJob) -> str | None:
    repo_url, is_actions_url, _ = (bad.url or "").rpartition("/actions/runs/")
    if not is_actions_url or good is None or good.sha == bad.sha:
        return None
    return f"{repo_url}/compare/{good.sha}...{bad.sha}"


def _rank(test: BrokenTest) -> tuple[object, ...]:
    """Sort by the PRs hit, but put a test that never passed last: it is not a regression."""
    return test.last_good is None, -test.prs_hit, test.since, test.test, test.branch


class _StreakFinder:
    """Walks back through a job's results on a branch, to where its failing tests last passed."""

    def __init__(self, data: ReportData, ids: FailedTestIds) -> None:
        @lru_cache(maxsize=64)
        def ids_in_test_set(digest: str) -> set[int]:
            return ids.matching(test_sets.load(data.connection, data.repo, digest))

        @lru_cache(maxsize=100_000)
        def ids_of_name(name: str) -> set[int]:
            return {ids.by_name[name]} if name in ids.by_name else ids.matching([name])

        self._data, self._ids_in_test_set, self._ids_of_name = data, ids_in_test_set, ids_of_name

    def find(self, leg: str, branch: str, test_ids: set[int]) -> dict[int, _OngoingStreak]:
        """Return a streak for each of these tests whose latest result is a real failure."""
        streaks: dict[int, _OngoingStreak] = {}
        pending = set(test_ids)
        # For each test, the most sessions in a later red job that ran to its end without naming it.
        later_sessions: dict[int, int] = defaultdict(int)
        for job, failures in self._jobs_with_failures(leg, branch):
            for test_id in list(pending):
                failure, streak = failures.get(test_id), streaks.get(test_id)
                if failure and failure.verdict in ("infra", "unknown"):
                    # This says nothing about the code, so it neither extends nor ends a streak.
                    continue
                outcome = self._outcome(job, test_id, failure)
                if outcome in PASSING:
                    if streak:
                        streak.last_pass = job
                    pending.remove(test_id)
                elif outcome == "not-run":
                    # Green since the last failure: the test was removed, skipped or moved.
                    if job.state == "green" and not streak:
                        pending.remove(test_id)
                    elif not job.test_set:
                        later_sessions[test_id] = max(
                            later_sessions[test_id], job.finished_sessions
                        )
                elif suggests_a_pass(later_sessions[test_id], job.finished_sessions):
                    # This failure belongs to an earlier episode.
                    pending.remove(test_id)
                elif streak:
                    streak.first_job = job
                    streak.length += 1
                elif failure and failure.verdict == "real":
                    streaks[test_id] = _OngoingStreak(job, job, failure.position)
                else:
                    pending.remove(test_id)
            if not pending:
                break
        return streaks

    def _outcome(self, job: BranchJob, test_id: int, failure: FailedTestRow | None) -> OutcomeInJob:
        in_test_set = None
        if job.test_set and not failure:
            in_test_set = test_id in self._ids_in_test_set(job.test_set)
        is_flake = failure is not None and failure.proves_flake and failure.verdict == "flaky"
        return outcome_in_job(
            job_is_green=job.state == "green",
            in_test_set=in_test_set,
            failed=failure is not None and not is_flake,
            passed_on_retry=is_flake,
        )

    def _jobs_with_failures(
        self, leg: str, branch: str
    ) -> Iterator[tuple[BranchJob, dict[int, FailedTestRow]]]:
        """Yield the job's results, newest first, each with its failures by test id."""
        connection, until = self._data.connection, self._data.period.end
        jobs = weekly.branch_jobs(connection, self._data.repo, leg, branch, until)
        for start in range(0, len(jobs), _JOBS_PER_QUERY):
            page = jobs[start : start + _JOBS_PER_QUERY]
            failures: dict[int, dict[int, FailedTestRow]] = defaultdict(dict)
            # If a test failed in two ways, the real failure comes last and replaces the other.
            for failure in weekly.failed_tests(connection, [job.id for job in page]):
                for test_id in self._ids_of_name(failure.test):
                    failures[failure.job_id][test_id] = failure
            yield from ((job, failures[job.id]) for job in page)
