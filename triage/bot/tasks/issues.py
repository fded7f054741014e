"""File, edit, close and reopen issues, so that they match the recorded history."""

from datetime import UTC, datetime, timedelta
from functools import cache

from triage.bot import telemetry
from triage.bot.context import RepoTask
from triage.bot.sync.commits import ranges_of_breaks
from triage.bot.tasks.commits import import_commits
from triage.github.api import GitHubError
from triage.github.urls import web_url
from triage.history import cluster_edits
from triage.history.cache import HistoryCache
from triage.history.refresh import refresh_verdicts
from triage.render.github.issue import render_issue, settings_issue
from triage.store import installed, posted
from triage.store.posted import PostedIssue
from triage.store.workers import exclusively
from triage.views.issues import find_problems
from triage.views.issues.plan import DetailsLookup, PlannedIssue, plan_issues

_SETTINGS_TAG = "settings"
_WORKFLOWS = ".github/workflows"
# A workflow that has failed since then is taken to exist, which saves a request at each review.
_QUIET_BEFORE_WORKFLOW_CHECK = timedelta(days=3)


def review_issues(task: RepoTask) -> None:
    # Until the repository's past runs have been read, an old failure would look new.
    if not (task.settings.issues.enabled and task.installed.has_history):
        return
    with exclusively(task.database, f"issues {task.repo.id}"):
        try:
            update_issues(task, datetime.now(UTC))
        except GitHubError as error:
            # GitHub answers 410 Gone if the repository has turned issues off.
            if error.status != 410:
                raise
            telemetry.warn("the repository has no issue tracker", repo_id=task.repo.id)


def update_issues(task: RepoTask, now: datetime) -> None:
    """Make the issues on GitHub match the history as it stands at `now`."""
    issues = task.issue_publisher.refresh()
    has_changed = _mark_fixed_flakes(task)
    _update_settings_issue(task, issues, now)
    repo_url = f"{web_url(task.client.api.url)}/{task.installed.full_name}"
    plan = _plan(task, issues, now)
    shown = (each.problem for planned in plan if not planned.summary for each in planned.problems)
    if import_commits(task, ranges_of_breaks(shown)):
        plan = _plan(task, issues, now)
    _close_for_removed_workflows(task, plan, now)
    for planned in plan:
        text = render_issue(planned, repo_url, task.settings.issues.mention_owners)
        try:
            has_changed |= task.issue_publisher.publish(
                planned.posted, text, planned.tags, planned.clusters, planned.closed
            )
        except GitHubError as error:
            # One issue that GitHub rejects must not hold up the others.
            if not (error.status == 422 or (planned.posted and error.is_access_denied)):
                raise
            telemetry.report_error("issue refused", error, repo_id=task.repo.id)
    # Publishing may have closed a flaky test's issue, so check those again.
    if _mark_fixed_flakes(task) or has_changed:
        task.refresh_comments()


def _plan(task: RepoTask, issues: list[PostedIssue], now: datetime) -> list[PlannedIssue]:
    refresh_verdicts(task.database, task.repo.name)
    with task.database.reading() as connection:
        history_cache = HistoryCache(connection, task.repo)
        problems = find_problems(history_cache, task.settings, now)
        details = DetailsLookup(history_cache, installed.codeowners(connection, task.repo))
        since = task.installed.live_since
        return plan_issues(problems, details.of, issues, task.settings.issues, since, now)


def _close_for_removed_workflows(task: RepoTask, plan: list[PlannedIssue], now: datetime) -> None:
    """Plan to close the issues whose workflow files are gone, since those will never pass."""
    existing = cache(task.client.paths_in)
    for planned in plan:
        if planned.closed or planned.summary or not planned.posted or planned.posted.reopened:
            continue
        problems = [each.problem for each in planned.problems if not each.problem.ended]
        failures = [failure for problem in problems for failure in problem.occurrences]
        if any(now - each.time < _QUIET_BEFORE_WORKFLOW_CHECK for each in failures):
            continue
        # Another branch has its own files, and GitHub's built-in workflows have none.
        is_checkable = all(
            (each.pr or each.branch == task.repo.default_branch)
            and each.workflow.startswith(f"{_WORKFLOWS}/")
            for each in failures
        )
        # A folder that is not found proves nothing: GitHub also says so if access is lacking.
        if not (failures and is_checkable and existing(_WORKFLOWS)):
            continue
        if existing(_WORKFLOWS).isdisjoint(each.workflow for each in failures):
            planned.closed = now
            for problem in problems:
                problem.ended, problem.ending = now, "removed"


def _mark_fixed_flakes(task: RepoTask) -> bool:
    """Mark the clusters of flaky-test issues closed as completed. Return whether any changed.

    Flakes from before the fix then no longer excuse new failures.
    """
    if task.client.api.is_dry_run:
        return False
    has_changed = False
    with task.writing() as (connection, repo):
        issues = posted.all_issues(connection, repo)
        open_tags = {tag for issue in issues if issue.state == "open" for tag in issue.tags}
        for issue in issues:
            flakes = {tag for tag in issue.tags if tag.startswith("flaky:")}
            if not (flakes and issue.state == "completed" and issue.closed):
                continue
            if flakes & open_tags:
                continue  # It was closed because another issue took over its flake.
            for cluster in posted.clusters_of(connection, repo, issue):
                if cluster.fixed_at is None or cluster.fixed_at < issue.closed:
                    cluster_edits.mark_fixed(connection, repo, cluster.id, issue.closed)
                    has_changed = True
    return has_changed


def _update_settings_issue(task: RepoTask, issues: list[PostedIssue], now: datetime) -> None:
    """Keep an issue open while the settings file is invalid, unless a maintainer dismissed it."""
    issue = next((each for each in issues if _SETTINGS_TAG in each.tags), None)
    if error := task.installed.settings_error:
        if issue is None or issue.state != "dismissed":
            text = settings_issue(_SETTINGS_TAG, error)
            task.issue_publisher.publish(issue, text, [_SETTINGS_TAG])
    elif issue and issue.state == "open":
        task.issue_publisher.close(issue, now)
