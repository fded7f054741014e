"""Load a new repository's past. Nothing is posted about it but the baseline issue."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from triage.bot.kinds import enqueue
from triage.bot.service import NotYet, RepoTask
from triage.bot.sync.backfill import HISTORY_DAYS, unread_attempts
from triage.bot.tasks.install import ensure_configured
from triage.store import installed, posted, repositories, task_queue

_LISTED = "history listed"
_SECONDS_BETWEEN_LOOKS = 60
_STILL_NEWS = timedelta(days=1)


def load_history(site: RepoTask) -> None:
    if site.home.has_history:
        return
    site.defer_if_rate_limit_low()
    ensure_configured(site)
    with site.database.reading() as connection:
        is_listed = posted.completed_action(connection, site.repo, _LISTED)
    since = datetime.now(UTC) - timedelta(days=HISTORY_DAYS)
    unread = [] if is_listed else unread_attempts(site.collector, since)
    with site.database.writing() as connection:
        repo = repositories.hold(connection, site.repo)
        if not is_listed:
            posted.save_completed_action(connection, repo, _LISTED, True)
        for each in unread:
            if each.has_ended:
                enqueue(connection, "past-run", site.home, id=each.run, attempt=each.attempt)
    if not _finish(site, tasks_left=0):
        raise NotYet(_SECONDS_BETWEEN_LOOKS)


def read_past_run(site: RepoTask, id: int, attempt: int) -> None:
    site.defer_if_rate_limit_low()
    collector = site.collector
    run = collector.attempt(id, attempt, may_have_ended=True)
    if run.created >= max(site.home.live_since, datetime.now(UTC) - _STILL_NEWS):
        # Its events came while the service was away.
        site.enqueue("run", id=id, attempt=attempt)
    else:
        collector.take_run(run)
    if not site.home.has_history:
        _finish(site, tasks_left=1)


def _finish(site: RepoTask, tasks_left: int) -> bool:
    with site.database.writing() as connection:
        repo = repositories.hold(connection, site.repo)
        if task_queue.count(connection, repo.id, "past-run") > tasks_left:
            return False
        installed.change(connection, repo.id, has_history=True)
        enqueue(connection, "issues", site.home)
        enqueue(connection, "sweep", site.home)
    site.refresh_comments()
    return True
