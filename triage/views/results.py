"""How a test, or the tests of a cluster, did over time in one job."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from classifiers.verdict import WORST_FIRST
from triage.core.names import NameIndex
from triage.history.cache import HistoryCache
from triage.history.outcomes import PASSING, outcome_in_job
from triage.store import job_results
from triage.store.failure_search import FailureInJob, failures_in_jobs
from triage.store.job_results import JobRow
from triage.store.jobs import subject_of
from triage.views.paging import Paging

ResultKind = Literal["passed", "failed", "flaky", "infra", "other-error", "not-run", "unknown"]
"""
- other-error: the test failed, but not with this cluster's error.
- not-run: the job names the tests that it ran, and this is not among them.
- unknown: the job failed, and does not name the tests that passed.
"""


@dataclass(frozen=True, slots=True)
class RunResult:
    """The field names are JSON keys."""

    result: ResultKind
    time: datetime
    sha: str
    branch: str
    pr: int | None
    attempt: int
    url: str | None
    job_id: int
    position: int | None
    """If it failed, the failure's index in the job. With `job_id`, that leads to its log."""


@dataclass(frozen=True, slots=True)
class LegResults:
    """One job with one set of matrix values. Lists are oldest first. The fields are JSON keys."""

    job: str
    default_branch: list[RunResult]
    pulls: list[RunResult]
    other_branches: list[RunResult]
    has_older: bool


def leg_results(
    history: HistoryCache,
    leg: str,
    job_name: str,
    tests: Sequence[str | None],
    cluster: str | None,
    runs: Paging,
) -> LegResults:
    """Return a page of the leg's runs on the default branch, and a page of its other runs.

    With `cluster`, only that cluster's errors count as failures of the tests.
    """
    connection, repo = history.connection, history.repo
    on_default = job_results.on_branch(connection, repo, leg, repo.default_branch, runs.end + 1)
    elsewhere = job_results.off_default_branch(connection, repo, leg, runs.end + 1)
    has_older = max(len(on_default), len(elsewhere)) > runs.end
    on_default, elsewhere = runs.slice(on_default), runs.slice(elsewhere)

    job_ids = [job.id for job in (*on_default, *elsewhere) if job.verdict != "passed"]
    subjects = {subject_of(test, leg) for test in tests}
    wanted, failures = NameIndex((test, test) for test in tests), defaultdict(list)
    for failure in failures_in_jobs(connection, job_ids, subjects, cluster):
        is_in_cluster = cluster and failure.cluster == cluster
        if is_in_cluster or wanted.find(failure.test):
            failures[failure.job_id].append(failure)

    def results(jobs: list[JobRow]) -> list[RunResult]:
        return [_result(history, job, tests, cluster, failures[job.id]) for job in reversed(jobs)]

    on_pulls = [job for job in elsewhere if job.pr is not None or job.from_fork]
    on_others = [job for job in elsewhere if job.pr is None and not job.from_fork]
    return LegResults(
        job_name, results(on_default), results(on_pulls), results(on_others), has_older
    )


def _result(
    history: HistoryCache,
    job: JobRow,
    tests: Sequence[str | None],
    cluster: str | None,
    failures: list[FailureInJob],
) -> RunResult:
    result: ResultKind
    position = None
    if own := [each for each in failures if cluster in (None, each.cluster)]:
        worst = min(own, key=lambda each: WORST_FIRST.index(each.verdict))
        result = worst.verdict if worst.verdict in ("flaky", "infra") else "failed"
        position = worst.position
    elif any(_has_passed(history, job, test, failures) for test in tests):
        result = "passed"
    elif failures:
        result, position = "other-error", failures[0].position
    else:
        result = "not-run" if job.test_set and all(tests) else "unknown"
    place = job.time, job.sha, job.branch, job.pr, job.attempt, job.url
    return RunResult(result, *place, job.id, position)


def _has_passed(
    history: HistoryCache, job: JobRow, test: str | None, failures: list[FailureInJob]
) -> bool:
    own = NameIndex((each.test, each) for each in failures).find(test)
    outcome = outcome_in_job(
        job_is_green=job.state == "green",
        in_test_set=test in history.test_set(job.test_set) if test and job.test_set else None,
        failed=any(not each.passed_on_retry for each in own),
        passed_on_retry=bool(test and own),
    )
    return outcome in PASSING
