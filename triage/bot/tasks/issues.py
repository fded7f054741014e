"""File, edit, close and reopen issues, so that the tracker says what the history does."""

from __future__ import annotations

from datetime import UTC, datetime

from triage.bot import telemetry
from triage.bot.service import RepoTask
from triage.github.api import web_url
from triage.github.errors import GitHubError
from triage.history import curate
from triage.history.cache import HistoryCache
from triage.history.refresh import refresh_verdicts
from triage.render.github.issue import render_issue, settings_issue
from triage.store import installed, posted, repositories
from triage.store.posted import PostedIssue
from triage.store.workers import exclusively
from triage.views.issues import find_topics
from triage.views.issues.details import Stories
from triage.views.issues.plan import PlannedIssue, plan_issues

_SETTINGS_TAG = "settings"


def review_issues(site: RepoTask) -> None:
    # Without the history, an old failure would look new.
    if not (site.settings.issues.enabled and site.home.has_history):
        return
    with exclusively(site.database, f"issues {site.repo.id}"):
        try:
            _review(site)
        except GitHubError as error:
            if error.status != 410:
                raise
            telemetry.warn("the repository has no issue tracker", repo_id=site.repo.id)


def _review(site: RepoTask) -> None:
    issues, now = site.tracker.refresh(), datetime.now(UTC)
    has_changed = _end_fixed_flakes(site)
    _tell_of_settings(site, issues, now)
    repo_url = f"{web_url(site.remote.api.url)}/{site.home.full_name}"
    for wanted in _plan(site, issues, now):
        text = render_issue(wanted, repo_url, site.settings.issues.mention_owners)
        try:
            has_changed |= site.tracker.publish(
                wanted.issue, text, wanted.tags, wanted.clusters, wanted.closed
            )
        except GitHubError as error:
            # One issue that GitHub will not take must not hold up the others.
            if not (error.status == 422 or (wanted.issue and error.is_refusal)):
                raise
            telemetry.report("issue refused", error, repo_id=site.repo.id)
    if _end_fixed_flakes(site) or has_changed:
        site.refresh_comments()


def _plan(site: RepoTask, issues: list[PostedIssue], now: datetime) -> list[PlannedIssue]:
    refresh_verdicts(site.database, site.repo.name)
    with site.database.reading() as connection:
        history_cache = HistoryCache(connection, site.repo)
        topics = find_topics(history_cache, site.settings, now)
        stories = Stories(history_cache, installed.codeowners(connection, site.repo))
        since = site.home.live_since
        return plan_issues(topics, stories.of, issues, site.settings.issues, since, now)


def _end_fixed_flakes(site: RepoTask) -> bool:
    """Once a flake's issue is closed as fixed, its past excuses nothing."""
    if site.remote.api.is_dry:
        return False
    has_changed = False
    with site.database.writing() as connection:
        repo = repositories.hold(connection, site.repo)
        for issue in posted.all_issues(connection, repo):
            is_of_flake = any(tag.startswith("flaky:") for tag in issue.tags)
            if not (is_of_flake and issue.state == "completed" and issue.closed):
                continue
            for cluster in posted.clusters_of(connection, repo, issue):
                if cluster.fixed_at is None or cluster.fixed_at < issue.closed:
                    curate.mark_fixed(connection, repo, cluster.id, issue.closed)
                    has_changed = True
    return has_changed


def _tell_of_settings(site: RepoTask, issues: list[PostedIssue], now: datetime) -> None:
    issue = next((each for each in issues if _SETTINGS_TAG in each.tags), None)
    if error := site.home.settings_error:
        if issue is None or issue.state != "dismissed":
            site.tracker.publish(issue, settings_issue(_SETTINGS_TAG, error), [_SETTINGS_TAG])
    elif issue and issue.state == "open":
        site.tracker.close(issue, now)
