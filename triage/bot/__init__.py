"""Turn GitHub's events into tasks, and run those: read workflow runs, post comments and issues.

The caller supplies the GitHub client and the database, and nothing here starts a thread:

    context = bot.BotContext(github, database)
    bot.handle_event(context, "workflow_run", payload)
    bot.run_due_tasks(context)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from triage.bot.context import BotContext, TokenClient
    from triage.bot.events import handle_event
    from triage.bot.runner import run_due_tasks

__all__ = ["BotContext", "TokenClient", "handle_event", "run_due_tasks"]


def __getattr__(name: str) -> object:
    """Import these names on first use, so that users of `bot.sync` do not load every task."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"handle_event": "events", "run_due_tasks": "runner"}.get(name, "context")
    return getattr(import_module(f"{__name__}.{module}"), name)
