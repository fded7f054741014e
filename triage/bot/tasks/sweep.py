"""Find on GitHub what webhooks did not report, and queue the work that their events would have.

Each sweep also queues the less frequent tasks, with their interval as the delay. A task that is
already waiting keeps its earlier time, so it runs once in each interval.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from triage.bot.context import RepoTask
from triage.bot.events import parse_command, store_pull
from triage.bot.sync.importer import HISTORY_DAYS, store_listed_runs
from triage.bot.tasks import commands, history, report
from triage.bot.tasks.installations import reload_settings_if_pushed
from triage.core.actions import WorkflowRun
from triage.github import activity
from triage.github.activity import Comment
from triage.render.github import marker
from triage.store import posted, runs, task_queue

_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
# Each sweep goes back this far before the last one, for clock skew and for lists that lag.
_OVERLAP = _HOUR
# A re-run keeps its place in GitHub's list of runs. Each sweep sees those on the first page, and
# deep sweeps look back so many days at these intervals. GitHub allows a re-run for 30 days.
_RUNS_PER_PAGE = 100
_DEEP_SWEEPS = {3: 6 * _HOUR, HISTORY_DAYS: _DAY}
_TRAINING_INTERVAL = 7 * _DAY
# Settings are checked, and inactive repositories are swept, only once in this many sweeps.
_SWEEPS_PER_SLOW_INTERVAL = 6
_INACTIVE_AFTER = 7 * _DAY


def sweep(task: RepoTask, days: int = 0) -> None:
    """Catch up on runs, pull requests and comments. With `days`, only on the runs of those days."""
    now, last_sweep = datetime.now(UTC), task.installed.swept
    if not (task.installed.has_history or history.is_listed(task)):
        return
    task.defer_if_rate_limit_low()
    if days:
        _catch_up_on_runs(task, now - days * _DAY, now)
        return
    slow_interval = _SWEEPS_PER_SLOW_INTERVAL * timedelta(seconds=task.context.sweep_seconds)
    with task.database.reading() as connection:
        is_active = runs.has_run_since(connection, task.repo, now - _INACTIVE_AFTER)
    # Most repositories of a large installation are inactive, and all share its rate limit.
    if not slow_interval:
        reload_settings_if_pushed(task, unless_since=None)
    elif is_active or not last_sweep:
        reload_settings_if_pushed(task, unless_since=now - slow_interval)
    elif now - last_sweep < slow_interval:
        return
    since = min(last_sweep or max(task.installed.live_since, now - _DAY), now) - _OVERLAP
    _catch_up_on_pulls(task, since)
    _catch_up_on_runs(task, since, now)
    # With the same URL for an hour, GitHub can answer that nothing has changed, which is free.
    whole_hour = since.replace(minute=0, second=0, microsecond=0)
    comments = activity.comments_updated_since(task.client, whole_hour)
    _enqueue_missed_commands(task, comments)
    _enqueue_removal_of_duplicates(task, comments)
    with task.writing() as (connection, repo):
        # GitHub answers again. If this task succeeds, the runner wakes the others.
        task_queue.wake_set_aside(connection, repo.id, limit=1)
    task.update_installed(swept=now)
    _enqueue_periodic_tasks(task, now, is_active)


def _catch_up_on_pulls(task: RepoTask, since: datetime) -> None:
    listed = activity.pulls_updated_since(task.client, since)
    with task.database.reading() as connection:
        pairs = [(pull, runs.get_pull(connection, task.repo, pull.number)) for pull in listed]
    for pull, stored in pairs:
        # A comment changes the time of the last update too, and needs no work here.
        if stored is None or replace(stored, updated=pull.updated) != pull:
            with task.writing() as (connection, repo):
                store_pull(connection, repo, task.installed, pull)


def _catch_up_on_runs(task: RepoTask, since: datetime, now: datetime) -> None:
    """Queue, oldest first, the unread attempts that GitHub lists or that are stored."""
    listed = _list_runs(task, since, now)
    with task.database.reading() as connection:
        stored = runs.attempts_of(connection, task.repo, [run.id for run in listed])
    read = {(run.id, run.attempt) for run in stored if run.is_read}
    listed = [run for run in listed if run.workflow != task.context.own_workflow]
    changed = [
        run for run in listed if any((run.id, n + 1) not in read for n in range(run.attempt))
    ]
    unread = store_listed_runs(task.importer, changed)
    started = {(each.run, each.attempt): each.created for each in unread}
    with task.writing() as (connection, repo):
        for run in runs.unread_runs(connection, repo):
            started[run.id, run.attempt] = run.started
        for (run_id, attempt), time in sorted(started.items(), key=lambda each: each[::-1]):
            target = task.installed
            if time < target.live_since:
                task_queue.enqueue(connection, "past-run", target, id=run_id, attempt=attempt)
            else:
                task_queue.enqueue(
                    connection, "run", target, id=run_id, attempt=attempt, ask_github=True
                )


def _list_runs(task: RepoTask, since: datetime, now: datetime) -> list[WorkflowRun]:
    """Return a page of runs, or more to reach `since`. Queue deep sweeps for those left out."""
    listed: list[WorkflowRun] = []
    # Unlike a filtered list, this one is not cut off at 1,000 runs.
    for run in task.client.runs():
        if run.created < now - HISTORY_DAYS * _DAY:
            break
        listed.append(run)
        if run.created < since and len(listed) % _RUNS_PER_PAGE == 0:
            for days, interval in _DEEP_SWEEPS.items():
                if run.created >= now - days * _DAY:
                    task.enqueue("sweep", interval.total_seconds(), days=days)
            break
    return listed


def _enqueue_missed_commands(task: RepoTask, comments: list[Comment]) -> None:
    for comment in comments:
        words = parse_command(comment.body)
        # Others can edit a comment too, so an edited one may not be its author's command.
        if not words or comment.is_by_bot or comment.is_edited:
            continue
        if comment.created >= task.installed.live_since:
            commands.enqueue_if_missed(task, comment, words)


def _enqueue_removal_of_duplicates(task: RepoTask, comments: list[Comment]) -> None:
    """Queue a clean-up of each issue or pull request on which two of our comments are alike."""
    ids: dict[tuple[int, str], set[int]] = defaultdict(set)
    for comment in comments:
        if comment.author == task.context.github.bot and (found := marker.of_comment(comment.body)):
            ids[comment.number, found].add(comment.id)
    with task.database.reading() as connection:
        for (number, found), alike in ids.items():
            post = posted.get_post(connection, task.repo, number, "comment")
            if post and found == marker.COMMENT:
                alike.add(post.id)
    for number in sorted({number for (number, _), alike in ids.items() if len(alike) > 1}):
        task.enqueue("duplicates", number=number)


def _enqueue_periodic_tasks(task: RepoTask, now: datetime, is_active: bool) -> None:
    task.enqueue("issues", (_HOUR if is_active else _DAY).total_seconds())
    task.enqueue("prune", _DAY.total_seconds())
    if report.is_due(task):
        task.enqueue("report")
    last_training = task.installed.trained
    if task.settings.model and (not last_training or now - last_training >= _TRAINING_INTERVAL):
        task.enqueue("train")
