"""What each kind of task does. Any task may be cut short and done again."""

from __future__ import annotations

from collections.abc import Callable

from triage.bot.service import Service
from triage.bot.tasks import (
    commands,
    comment,
    history,
    install,
    issues,
    read,
    report,
    rerun,
    upkeep,
)

OF_SERVICE: dict[str, Callable[[Service, int], None]] = {
    "tick": install.check_all,
    "installation": install.check_installation,
}
OF_REPOSITORY: dict[str, Callable[..., None]] = {
    "configure": install.configure,
    "job": read.read_job,
    "run": read.read_run,
    "comment": comment.update_comment,
    "issues": issues.review_issues,
    "report": report.post_report,
    "command": commands.run_command,
    "rerun": rerun.rerun_if_safe,
    "history": history.load_history,
    "past-run": history.read_past_run,
    "sweep": upkeep.sweep,
    "prune": upkeep.prune,
    "train": upkeep.train,
}
# What cannot be read must not keep the rest of its run, or of the history, from being used.
WHEN_GIVEN_UP: dict[str, Callable[..., None]] = {
    "job": read.skip_job,
    "run": read.skip_run,
    "past-run": read.skip_run,
    "report": report.skip_report,
}
SCHEDULED = ("tick", "report", "prune", "train")
