"""Fetch the commits that an issue or a report is about to show."""

from collections.abc import Iterable

from triage.bot import telemetry
from triage.bot.context import RepoTask
from triage.bot.sync.commits import import_ranges


def import_commits(task: RepoTask, ranges: Iterable[tuple[str, str]]) -> bool:
    """Call `import_ranges` for the task's repository, and log an error from GitHub."""

    def warn(message: str) -> None:
        telemetry.warn("commits not read", repo_id=task.repo.id, why=message)

    return import_ranges(task.client, task.database, task.repo, ranges, warn)
