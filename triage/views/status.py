"""Whether a branch is red, since when, and by which commit, with a grid of commits by jobs."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, NamedTuple

from triage.blame.culprit import Suspects, common_suspects
from triage.core.context import Repository
from triage.history.allowed_to_fail import AllowedToFail
from triage.history.cache import HistoryCache
from triage.history.timeline import trace_back
from triage.store import job_results, jobs
from triage.store.database import Connection
from triage.store.failure_search import failures_in_jobs, load_diagnosis
from triage.store.job_results import BranchJobs, JobRow
from triage.store.posted import IssueLink
from triage.views.failure_history import issues_of
from triage.views.paging import FIRST_PAGE, Page, Paging
from triage.views.suspects import SuspectLookup

BranchState = Literal["red", "flaky-or-infra", "green", "unknown"]
JobOutcome = Literal["passed", "failed", "flaky", "infra", "swallowed", "may-fail", "unknown"]
"""
- may-fail: it failed, but has `continue-on-error`.
- swallowed: the job is green although tests failed.
- unknown: it was cancelled, or stopped because another job failed.
"""

# A job that has not run for this long before the branch's newest job is no longer part of it.
MAX_AGE = timedelta(days=30)
# Nor is one that this many later runs of its workflow went without.
RUNS_TO_BE_REMOVED = 5
_MAX_JOBS_SEARCHED, _NEWEST_COMMITS = 50, 20
# Every red job is listed, but only so many failures are traced back to their first commit.
_MAX_TRACED_JOBS, _MAX_TRACED_IN_JOB = 20, 5


@dataclass(frozen=True, slots=True)
class JobOnCommit:
    """The last attempt of a job on a commit. In this module, field names are JSON keys."""

    job: str
    workflow: str
    result: JobOutcome
    sha: str
    time: datetime
    attempt: int
    url: str | None
    job_id: int


@dataclass(frozen=True, slots=True)
class GridColumn:
    job: str
    workflow: str


@dataclass(frozen=True, slots=True)
class GridCommit:
    sha: str
    time: datetime
    """When it was first tested."""
    title: str | None
    jobs: list[JobOnCommit | None]
    """One for each of `BranchStatus.columns`. None if that job did not run."""


@dataclass(frozen=True, slots=True)
class BrokenTest:
    """A real failure in a job's latest result. It stands for the others of its cluster there."""

    job: str
    test: str | None
    line: str
    cluster: str | None
    issue: IssueLink | None
    job_id: int
    position: int


@dataclass(frozen=True, slots=True)
class Break:
    """The failures that began between the same two commits."""

    first_failure: str
    since: datetime
    suspects: Suspects | None
    """None if no earlier pass is known."""
    failures: list[BrokenTest]


@dataclass(frozen=True, slots=True)
class BranchStatus:
    repo: str
    branch: str
    state: BranchState
    head: str | None
    """The newest commit with a recorded job."""
    red_since: datetime | None
    """When the oldest of `breaks` began."""
    breaks: list[Break]
    """Oldest first."""
    more_failures: int
    """How many further errors the red jobs have, which were not traced back."""
    latest: list[JobOnCommit]
    """Each job's latest result. A failure stands until the job's tests have run again."""
    no_longer_run: list[JobOnCommit]
    """Jobs that failed when they last ran, and seem to be removed. They do not count as red."""
    columns: list[GridColumn]
    commits: Page[GridCommit]
    """Newest first."""


class _TracedFailure(NamedTuple):
    failure: BrokenTest
    since: datetime
    suspects: Suspects | None


def watched_branches(connection: Connection, repo: Repository) -> list[str]:
    """Return the default branch, and then the watched ones that had jobs lately."""
    recent = filter(repo.watches, job_results.recent_branches(connection, repo, MAX_AGE))
    return list(dict.fromkeys([repo.default_branch, *recent]))


def branch_status(
    connection: Connection, repo: Repository, branch: str | None = None, paging: Paging = FIRST_PAGE
) -> BranchStatus:
    """Return the state of a branch, by default the default one. Paging moves only the grid."""
    branch = branch or repo.default_branch
    queries = BranchJobs(connection, repo, branch)
    first_tested = queries.newest_commits(max(paging.end + 1, _NEWEST_COMMITS))
    shas = list(first_tested)
    newest, shown = shas[:_NEWEST_COMMITS], paging.slice(shas)
    rows = queries.on_commits({*newest, *shown})

    latest, removed = _latest_of_each_leg(queries, rows, newest)
    allowed_to_fail = cache(AllowedToFail(connection, repo).probably)

    def cell(job: JobRow) -> JobOnCommit:
        result = job_outcome(job)
        if (
            result == "failed"
            and job.run_id
            and job.name in allowed_to_fail(job.run_id, job.attempt)
        ):
            result = "may-fail"
        place = job.sha, job.time, job.attempt, job.url, job.id
        return JobOnCommit(job.name, job.workflow, result, *place)

    red = [job for job in latest if cell(job).result == "failed"]
    breaks, more_failures = _breaks(HistoryCache(connection, repo), red)

    cells = {(job.sha, job.leg): job for job in rows if job.sha in shown}
    by_name = sorted(cells.values(), key=lambda job: (job.workflow, job.name))
    columns = {job.leg: GridColumn(job.name, job.workflow) for job in by_name}
    titles, grid = job_results.commit_titles(connection, repo, shown), []
    for sha in shown:
        in_row = [cell(cells[sha, leg]) if (sha, leg) in cells else None for leg in columns]
        grid.append(GridCommit(sha, first_tested[sha], titles.get(sha), in_row))
    return BranchStatus(
        repo.name,
        branch,
        _state({cell(job).result for job in latest}),
        head=shas[0] if shas else None,
        red_since=breaks[0].since if breaks else None,
        breaks=breaks,
        more_failures=more_failures,
        latest=list(map(cell, latest)),
        no_longer_run=list(map(cell, removed)),
        columns=list(columns.values()),
        commits=Page(grid, paging.offset, paging.limit, has_more=len(shas) > paging.end),
    )


def job_outcome(job: JobRow) -> JobOutcome:
    if job.state == "green":
        return "passed"
    if job.swallowed:
        return "swallowed"
    if job.cause in ("cancelled", "downstream"):
        return "unknown"
    return "flaky" if job.verdict == "flaky" else "infra" if job.verdict == "infra" else "failed"


def _state(outcomes: set[JobOutcome]) -> BranchState:
    if "failed" in outcomes:
        return "red"
    if outcomes & {"flaky", "infra"}:
        return "flaky-or-infra"
    return "green" if outcomes - {"unknown"} else "unknown"


def _latest_of_each_leg(
    queries: BranchJobs, rows: list[JobRow], newest: list[str]
) -> tuple[list[JobRow], list[JobRow]]:
    """Return the job that speaks for each leg, and apart from those the red ones of removed legs.

    `rows` has the jobs of the `newest` commits, oldest first.
    """
    age = {sha: index for index, sha in enumerate(newest)}
    of_leg = defaultdict(list)
    for job in sorted((job for job in reversed(rows) if job.sha in age), key=lambda j: age[j.sha]):
        of_leg[job.leg].append(job)
    latest, removed = [], []
    last_run = max(queries.last_run_of_leg.values(), default=None)
    for leg, time in queries.last_run_of_leg.items():
        if last_run and time < last_run - MAX_AGE:
            continue
        found = of_leg[leg]
        if not any(map(has_tested, found)):
            found += queries.of_leg(leg, _MAX_JOBS_SEARCHED)
        tested = next(filter(has_tested, found), None)
        # An outage or a cancelled run does not end a failure.
        if tested and job_outcome(tested) == "failed":
            job = tested
        else:
            job = next((each for each in found if job_outcome(each) != "unknown"), found[0])
        if job_outcome(job) == "passed" or not _is_removed(queries, found[0], newest[0]):
            latest.append(job)
        elif job_outcome(job) == "failed":
            removed.append(job)
    for each in (latest, removed):
        each.sort(key=lambda job: (job.workflow, job.name))
    return latest, removed


def has_tested(job: JobRow) -> bool:
    """Return whether the job says anything about the code."""
    outcome = job_outcome(job)
    return outcome not in ("infra", "unknown") and (outcome == "failed" or job.state != "void")


def _is_removed(queries: BranchJobs, last: JobRow, head: str) -> bool:
    return last.sha != head and queries.later_runs(last, RUNS_TO_BE_REMOVED) == RUNS_TO_BE_REMOVED


def _breaks(history: HistoryCache, red: list[JobRow]) -> tuple[list[Break], int]:
    """Return the breaks of these jobs, oldest first, and how many errors were left out."""
    connection, lookup = history.connection, SuspectLookup(history)
    errors: dict[int, dict[str | None, int]] = {job.id: {} for job in red}
    for each in failures_in_jobs(connection, list(errors)):
        if each.verdict in ("real", "unknown") and not each.passed_on_retry:
            errors[each.job_id].setdefault(each.cluster, each.position)
    clusters = {cluster for found in errors.values() for cluster in found if cluster}
    issues = issues_of(connection, history.repo, clusters)

    by_range: dict[tuple[str | None, str], list[_TracedFailure]] = defaultdict(list)
    for job in red[:_MAX_TRACED_JOBS]:
        positions = list(errors[job.id].values())[:_MAX_TRACED_IN_JOB]
        diagnoses = [load_diagnosis(connection, job.id, position) for position in positions]
        # A job that timed out or never got a runner tested nothing, but it is red. So are the
        # earlier ones that ended in the same way.
        void_cause = job.cause if job.state == "void" else None
        pages = history.related_jobs.pages_before(jobs.load_context(connection, job.id), void_cause)
        timelines = trace_back(history, job.leg, diagnoses, pages)
        for position, timeline in zip(positions, timelines, strict=True):
            diagnosis, first = timeline.diagnosis, timeline.first_failure or job
            passed, shown, cluster = timeline.last_pass, diagnosis.shown, diagnosis.cluster
            suspects = lookup.between(passed.id, first.id, diagnosis.failure) if passed else None
            issue = issues.get(cluster or "")
            failure = BrokenTest(job.name, shown.test, shown.line, cluster, issue, job.id, position)
            ends = passed.sha if passed else None, first.sha
            by_range[ends].append(_TracedFailure(failure, first.time, suspects))

    breaks = []
    for (_, first_failure), traced in by_range.items():
        known = [each.suspects for each in traced if each.suspects]
        since, failures = min(each.since for each in traced), [each.failure for each in traced]
        common = common_suspects(known) if known else None
        breaks.append(Break(first_failure, since, common, failures))
    left_out = sum(map(len, errors.values())) - sum(map(len, by_range.values()))
    return sorted(breaks, key=lambda each: each.since), left_out
