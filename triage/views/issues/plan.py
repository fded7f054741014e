"""Plan the issues: which one each problem belongs in, what it shows, and whether it is open."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Literal

from triage.analysis.results import JobResult
from triage.core.owners import Owners
from triage.core.settings import IssueSettings
from triage.environment.matrix import failing_matrix_values
from triage.history.cache import HistoryCache
from triage.history.environment_changes import add_environment_changes
from triage.store import jobs
from triage.store.occurrences import green_job_names
from triage.store.posted import PostedIssue
from triage.views.issues.concentration import concentrations
from triage.views.issues.problem import Occurrence, Problem, ProblemDetails, tag
from triage.views.suspects import SuspectLookup

# Two issues list problems that get no issue of their own: `baseline` those from before the App
# was installed, and `overflow` those beyond the daily limit of new issues.
SummaryKind = Literal["baseline", "overflow"]
_MOST_URGENT_FIRST = ("broken", "runner", "infra", "intermittent", "flaky", "never")
TURNED_FLAKY = "intermittent"
"""The tag of an issue about a break, for as long as it is shown as one about a flaky test."""
# If several issues are about one problem, it goes to the oldest in the first of these states.
_STATE_PREFERENCE = ("open", "dismissed", "completed")


@dataclass(slots=True)
class PlannedIssue:
    posted: PostedIssue | None
    """The issue on GitHub, or None if it has yet to be filed."""
    problems: list[ProblemDetails]
    tags: set[str] = field(default_factory=set)
    summary: SummaryKind | None = None
    closed: datetime | None = None
    """None if it should be open."""
    moved_to: int | None = None
    """The number of the issue that has taken over its problems."""

    @property
    def clusters(self) -> set[str]:
        return {cluster for each in self.problems for cluster in each.problem.clusters}


class DetailsLookup:
    """Loads a problem's example failure, owners and matrix values, reading each job once."""

    def __init__(self, history: HistoryCache, codeowners: str) -> None:
        self._history = history
        self._owners = Owners(codeowners)
        self._suspects = SuspectLookup(history)
        self._job = cache(self._load_job)
        self._green_job_names = cache(partial(green_job_names, history.connection, history.repo))

    def of(self, problem: Problem) -> ProblemDetails:
        best = self._best_example(problem)
        job = self._job(best.job_id, with_environment_changes=problem.kind == "broken")
        example = job.failures[best.position]
        if problem.kind in ("infra", "runner"):
            return ProblemDetails(problem, example, owners=[], only_on=None)
        owners = self._owners.of(example.failure)
        if problem.kind in ("flaky", "intermittent"):
            places = concentrations(self._history, (problem.history or problem).occurrences)
            return ProblemDetails(problem, example, owners, only_on=None, concentrations=places)
        only_on = suspects = None
        if problem.kind == "broken":
            failed_names = {each.name for each in problem.occurrences}
            only_on = failing_matrix_values(failed_names, self._green_job_names(best.run))
            if problem.last_green:
                ends = problem.last_green.job_id, problem.occurrences[0].job_id
                change = example.environment_change
                suspects = self._suspects.between(*ends, example.failure, change)
        return ProblemDetails(problem, example, owners, only_on, suspects)

    def _best_example(self, problem: Problem) -> Occurrence:
        """Return the last run's most detailed failure: some jobs may have left no result file."""

        def count_details(each: Occurrence) -> int:
            job = self._job(each.job_id, with_environment_changes=False)
            return len(job.failures[each.position].failure.details)

        last = problem.occurrences[-1]
        in_last_run = [each for each in problem.occurrences if each.run == last.run]
        return max((e for e in reversed(in_last_run) if e.test == last.test), key=count_details)

    def _load_job(self, job_id: int, with_environment_changes: bool) -> JobResult:
        result = jobs.load(self._history.connection, job_id).result
        if with_environment_changes:
            add_environment_changes(self._history, job_id, result)
        return result


def plan_issues(
    problems: list[Problem],
    details_of: Callable[[Problem], ProblemDetails],
    posted: list[PostedIssue],
    settings: IssueSettings,
    live_since: datetime,
    now: datetime,
) -> list[PlannedIssue]:
    """Return the issues to file, edit, close or reopen. Those that stay closed are left out.

    A problem that began before `live_since`, when the App was installed, goes in the baseline.
    """
    ranked = sorted(posted, key=lambda issue: (_STATE_PREFERENCE.index(issue.state), issue.number))
    by_tag = {each: issue for issue in reversed(ranked) for each in issue.tags}
    baseline_clusters = set(by_tag["baseline"].clusters if "baseline" in by_tag else ())
    filed: dict[PostedIssue, list[Problem]] = defaultdict(list)
    old: list[ProblemDetails] = []
    new: list[ProblemDetails] = []
    moved: dict[PostedIssue, list[Problem]] = defaultdict(list)
    issue_of_group = _issues_of_groups(problems, by_tag, ranked)
    for problem in sorted(problems, key=_urgency):
        issue = _best_issue(problem.tags, by_tag, ranked)
        needs_issue = not problem.ended and problem.deserves_issue(problem.occurrences)
        shared = issue_of_group.get(problem.group or "")
        if shared and shared != issue and not problem.ended and _may_leave(issue):
            if issue and issue.state == "open":
                moved[issue].append(problem)
            issue = shared
        if not issue and needs_issue:
            details = details_of(problem)
            issue = _best_issue(_group_tags(details), by_tag, ranked)
            if not issue and _is_new(problem, live_since, baseline_clusters):
                new.append(details)
            elif not issue:
                old.append(details)
        if issue:
            filed[issue].append(problem)

    updates = [
        _plan_update(issue, list(map(details_of, its_problems)))
        for issue, its_problems in filed.items()
        if issue.state == "open" or _should_reopen(issue, its_problems)
    ]
    for issue, its_problems in moved.items():
        if issue not in filed:
            shown, target = list(map(details_of, its_problems)), its_problems[0].group or ""
            number = issue_of_group[target].number
            updates.append(PlannedIssue(issue, shown, set(issue.tags), closed=now, moved_to=number))
    to_file = list(_plan_new_issues(new, settings.group_above))
    room = max(0, settings.per_day - _count_filed_since(posted, now - timedelta(days=1)))
    waiting = [details for issue in to_file[room:] for details in issue.problems]
    summaries = [
        _plan_summary("baseline", by_tag.get("baseline"), old, now),
        _plan_summary("overflow", by_tag.get("overflow"), waiting, now),
    ]
    return [*updates, *to_file[:room], *filter(None, summaries)]


def _best_issue(
    tags: Iterable[str], by_tag: dict[str, PostedIssue], ranked: list[PostedIssue]
) -> PostedIssue | None:
    return min((by_tag[each] for each in tags if each in by_tag), key=ranked.index, default=None)


def _issues_of_groups(
    problems: list[Problem], by_tag: dict[str, PostedIssue], ranked: list[PostedIssue]
) -> dict[str, PostedIssue]:
    """Return for each group the best of its members' issues that nobody has dismissed."""
    candidates = defaultdict(list)
    for problem in problems:
        if problem.group and not problem.ended:
            issue = _best_issue(problem.tags, by_tag, ranked)
            if issue and issue.state != "dismissed":
                candidates[problem.group].append(issue)
    return {group: min(issues, key=ranked.index) for group, issues in candidates.items()}


def _may_leave(issue: PostedIssue | None) -> bool:
    """Return whether a problem may go to its group's issue, given what people did with its own."""
    if issue is None:
        return True
    return issue.state == "completed" or (issue.state == "open" and not issue.reopened)


def _urgency(problem: Problem) -> tuple[int, tuple[datetime, int]]:
    return _MOST_URGENT_FIRST.index(problem.kind), problem.occurrences[0].order


def _is_new(problem: Problem, live_since: datetime, baseline_clusters: set[str]) -> bool:
    # Only recent history is read, so in time an old failure seems to begin after `live_since`.
    if problem.kind == "broken" and not problem.last_green and problem.clusters & baseline_clusters:
        return False
    return problem.is_new_since(live_since)


def _count_filed_since(posted: list[PostedIssue], since: datetime) -> int:
    """Count new issues about problems. Summaries, reports and settings errors do not count."""
    kinds = {*_MOST_URGENT_FIRST, "incident", "run"}
    recent = (issue for issue in posted if issue.created > since)
    return sum(any(each.partition(":")[0] in kinds for each in issue.tags) for issue in recent)


def _should_reopen(issue: PostedIssue, problems: list[Problem]) -> bool:
    closed = issue.closed or issue.created
    return issue.state == "completed" and any(each.recurs_after(closed) for each in problems)


def _plan_update(issue: PostedIssue, problems: list[ProblemDetails]) -> PlannedIssue:
    ends = [each.problem.ended for each in problems]
    is_over = all(ends) and not any(each.problem.may_come_back for each in problems)
    closed = max(filter(None, ends)) if is_over else None
    if closed and issue.reopened and closed <= issue.reopened:
        # Someone reopened it despite those passes, so only a later pass closes it again.
        closed = None
    return PlannedIssue(issue, problems, _tags(problems, issue.tags), closed=closed)


def _tags(problems: list[ProblemDetails], others: Iterable[str] = ()) -> set[str]:
    """Return an issue's tags. It neither turns flaky nor broken once its problems have ended."""
    tags = set(others).union(*(each.problem.tags for each in problems))
    ongoing = {each.problem.kind for each in problems if not each.problem.ended}
    if "broken" in ongoing:
        tags.discard(TURNED_FLAKY)
    elif ongoing & {"intermittent", "flaky"} and any(each.startswith("broken:") for each in tags):
        tags.add(TURNED_FLAKY)
    return tags


def _plan_summary(
    kind: SummaryKind, issue: PostedIssue | None, problems: list[ProblemDetails], now: datetime
) -> PlannedIssue | None:
    planned = PlannedIssue(issue, problems, {kind}, kind, closed=None if problems else now)
    if issue is None:
        return planned if problems else None
    if issue.state == "open":
        return planned
    # A closed baseline stays closed. The overflow reopens for a problem that it has not listed.
    has_unlisted = not planned.clusters.issubset(issue.clusters)
    return planned if kind == "overflow" and issue.state == "completed" and has_unlisted else None


def _plan_new_issues(problems: list[ProblemDetails], group_above: int) -> Iterator[PlannedIssue]:
    """Give each problem an issue, except that some share one.

    They do if they always come and go together, if one incident explains them, or if more than
    `group_above` broke in the same run.
    """
    groups: dict[str | int, list[ProblemDetails]] = defaultdict(list)
    for index, details in enumerate(problems):
        groups[next(iter(_group_tags(details)), details.problem.group or index)].append(details)
    for key, members in groups.items():
        if members[0].problem.group:
            yield PlannedIssue(None, members, _tags(members))
        elif isinstance(key, str) and (members[0].incident or len(members) > group_above):
            yield PlannedIssue(None, members, _tags(members, [key]))
        else:
            yield from (PlannedIssue(None, [each], _tags([each])) for each in members)


def _group_tags(details: ProblemDetails) -> list[str]:
    """Return the tags for a broken test's incident, if any, and for the run in which it began."""
    problem = details.problem
    if problem.kind != "broken":
        return []
    incident = [tag("incident", problem.scope, details.incident)] if details.incident else []
    return [*incident, tag("run", problem.scope, problem.occurrences[0].run)]
