"""The function that runs each kind of task. Any task may be interrupted and run again."""

from collections.abc import Callable
from datetime import timedelta

from triage.bot.context import BotContext
from triage.bot.tasks import (
    commands,
    comment,
    history,
    installations,
    issues,
    read,
    report,
    rerun,
    scheduled,
    sweep,
)

# These are called with the id of an installation.
APP_TASKS: dict[str, Callable[[BotContext, int], None]] = {
    "tick": installations.sync_all_installations,
    "installation": installations.sync_installation,
}
# These are called with a `RepoTask` and the stored arguments, whose names must not change.
REPO_TASKS: dict[str, Callable[..., None]] = {
    "configure": installations.load_settings,
    "job": read.read_job,
    "run": read.read_run,
    "artifacts": read.read_late_artifacts,
    "comment": comment.update_comment,
    "duplicates": comment.delete_duplicates,
    "issues": issues.review_issues,
    "report": report.post_report,
    "command": commands.run_command,
    "rerun": rerun.rerun_if_safe,
    "history": history.load_history,
    "past-run": history.read_past_run,
    "sweep": sweep.sweep,
    "prune": scheduled.prune,
    "train": scheduled.train,
}
# Called when a task is given up or set aside, so that the work that waits for it can go on.
FALLBACKS: dict[str, Callable[..., None]] = {
    "job": read.skip_job,
    "run": read.skip_run,
    "past-run": read.skip_run,
    "report": report.skip_report,
}
# Each `tick` queues these again, so they need not be kept through an outage.
REPEATED = ("tick", "installation", "history", "sweep")
_INTERVALS = {"prune": timedelta(days=1), "report": timedelta(days=7), "train": timedelta(days=7)}


def interval_of(kind: str, context: BotContext) -> timedelta | None:
    """Return how often a task runs, if it is one of those that have a cron monitor in Sentry."""
    return timedelta(seconds=context.sweep_seconds) if kind == "tick" else _INTERVALS.get(kind)
