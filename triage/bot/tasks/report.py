"""Post the weekly report as an issue that replaces the last."""

from __future__ import annotations

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from triage.bot.service import NotYet, RepoTask
from triage.core.settings import ReportSettings
from triage.render.github import marker
from triage.render.github.issue import Text
from triage.store import app_schema, posted, repositories, runs
from triage.store.workers import exclusively

_TAG = "report:"
_SECONDS_FOR_READING = 5
_COMPARED = timedelta(days=14)


def last_due(schedule: ReportSettings, now: datetime) -> datetime:
    zone = ZoneInfo(schedule.timezone)
    today = now.astimezone(zone).date()
    day = today - timedelta(days=(today.weekday() - schedule.weekday) % 7)
    due = datetime.combine(day, time(schedule.hour), zone)
    return due if due <= now else due - timedelta(days=7)


def is_due(site: RepoTask) -> bool:
    due = last_due(site.settings.report, datetime.now(UTC))
    if not (site.settings.report.enabled and site.home.has_history and due > site.home.live_since):
        return False
    with site.database.reading() as connection:
        has_ci = runs.any_run(connection, site.repo, app_schema.runs.c.created > due - _COMPARED)
        is_refused = posted.completed_action(connection, site.repo, _tag(due))
        is_posted = _is_posted(posted.all_issues(connection, site.repo), due)
    return has_ci and not (is_refused or is_posted)


def skip_report(site: RepoTask) -> None:
    """It is not tried again until next week's."""
    due = last_due(site.settings.report, datetime.now(UTC))
    with site.database.writing() as connection:
        posted.save_completed_action(
            connection, repositories.hold(connection, site.repo), _tag(due), True
        )


def post_report(site: RepoTask) -> None:
    # Imported here: pandas is slow to load, and needed once a week.
    from triage.render.report import render_report
    from triage.render.report.wording import title
    from triage.views.weekly.weekly import weekly_report

    due, table = last_due(site.settings.report, datetime.now(UTC)), app_schema.runs.c
    with site.database.reading() as connection:
        behind = (~table.is_read, table.conclusion.is_not(None), table.created < due)
        if runs.runs_where(connection, site.repo, *behind):
            raise NotYet(_SECONDS_FOR_READING)
    with exclusively(site.database, f"issues {site.repo.id}"):
        issues, tag = site.tracker.refresh(), _tag(due)
        if not _is_posted(issues, due):
            zone = ZoneInfo(site.settings.report.timezone)
            report = weekly_report(site.database, site.repo.name, due, zone)
            text = render_report(report, "markdown").removeprefix(f"# {title(report)}").lstrip()
            body = f"{marker.issue([tag])}\n\n{text}"
            site.tracker.publish(None, Text(title(report), body), [tag])
        for issue in issues:
            is_older = any(each.startswith(_TAG) and each < tag for each in issue.tags)
            if is_older and issue.state == "open" and not issue.reopened:
                site.tracker.close(issue, due)


def _tag(due: datetime) -> str:
    """By calendar week, so that moving the day does not post a week twice."""
    return f"{_TAG}{due:%G-W%V}"


def _is_posted(issues: list[posted.PostedIssue], due: datetime) -> bool:
    return any(tag.startswith(_TAG) and tag >= _tag(due) for each in issues for tag in each.tags)
