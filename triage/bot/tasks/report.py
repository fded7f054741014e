"""Post the weekly report as an issue, and close the reports of earlier weeks."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from triage.bot.context import RepoTask, RetryLater
from triage.bot.tasks.commits import import_commits
from triage.core.settings import ReportSettings
from triage.history.refresh import refresh_verdicts
from triage.render.github import marker
from triage.render.github.issue import IssueText
from triage.store import posted, runs
from triage.store.workers import exclusively

_TAG_PREFIX = "report:"
_RETRY_SECONDS = 5
# A report compares two weeks. None is posted if no workflow ran in either.
_TWO_WEEKS = timedelta(days=14)


def last_due(schedule: ReportSettings, now: datetime) -> datetime:
    """Return the latest time, up to now, at which the schedule calls for a report."""
    zone = ZoneInfo(schedule.timezone)
    today = now.astimezone(zone).date()
    day = today - timedelta(days=(today.weekday() - schedule.weekday) % 7)
    due = datetime.combine(day, time(schedule.hour), zone)
    return due if due <= now else due - timedelta(days=7)


def is_due(task: RepoTask) -> bool:
    """Return whether the latest report has yet to be posted."""
    due = last_due(task.settings.report, datetime.now(UTC))
    is_enabled = task.settings.report.enabled and task.installed.has_history
    if not is_enabled or due <= task.installed.live_since:
        return False
    with task.database.reading() as connection:
        has_runs = runs.has_run_since(connection, task.repo, due - _TWO_WEEKS)
        is_skipped = posted.completed_action(connection, task.repo, _tag(due))
        is_posted = _is_posted(posted.all_issues(connection, task.repo), due)
    return has_runs and not (is_skipped or is_posted)


def skip_report(task: RepoTask) -> None:
    """Record that the latest report cannot be posted, so that sweeps do not queue it again."""
    due = last_due(task.settings.report, datetime.now(UTC))
    with task.writing() as (connection, repo):
        if not posted.completed_action(connection, repo, _tag(due)):
            posted.save_completed_action(connection, repo, _tag(due), True)


def post_report(task: RepoTask) -> None:
    """Post the latest report, once all the finished runs that it covers have been read."""
    # Imported here because pandas is slow to load, and is needed only once a week.
    from triage.render.report import render_report
    from triage.render.report.wording import title
    from triage.views.weekly.build import weekly_report

    due = last_due(task.settings.report, datetime.now(UTC))
    with task.database.reading() as connection:
        if runs.has_unread_completed_run(connection, task.repo, before=due):
            raise RetryLater(_RETRY_SECONDS)
    with exclusively(task.database, f"issues {task.repo.id}"):
        issues, tag = task.issue_publisher.refresh(), _tag(due)
        if not _is_posted(issues, due):
            zone = ZoneInfo(task.settings.report.timezone)
            refresh_verdicts(task.database, task.repo.name)
            report = weekly_report(task.database, task.repo.name, due, zone)
            ranges = [(each.last_good, each.first_bad) for each in report.broken if each.last_good]
            if import_commits(task, ranges):
                report = weekly_report(task.database, task.repo.name, due, zone)
            text = render_report(report, "markdown").removeprefix(f"# {title(report)}").lstrip()
            if task.context.save_report and (url := task.context.save_report(report)):
                text += f"\n[The full report, as an HTML file]({url})\n"
            body = f"{marker.issue([tag])}\n\n{text}"
            task.issue_publisher.publish(None, IssueText(title(report), body), [tag])
        for issue in issues:
            is_older = any(each.startswith(_TAG_PREFIX) and each < tag for each in issue.tags)
            if is_older and issue.state == "open" and not issue.reopened:
                task.issue_publisher.close(issue, due)


def _tag(due: datetime) -> str:
    """Return the tag for the calendar week, so that changing the day posts no week twice."""
    return f"{_TAG_PREFIX}{due:%G-W%V}"


def _is_posted(issues: list[posted.PostedIssue], due: datetime) -> bool:
    tags = (tag for issue in issues for tag in issue.tags)
    return any(tag.startswith(_TAG_PREFIX) and tag >= _tag(due) for tag in tags)
