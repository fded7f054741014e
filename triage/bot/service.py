from triage.bot.context import RepoTask  # FORWARD
from triage.bot.context import RetryLater as NotYet  # FORWARD

__all__ = ["NotYet", "RepoTask"]  # FORWARD
