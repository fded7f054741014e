"""Turn GitHub's events into tasks, and run those: read workflow runs, post comments and issues.

The caller supplies the GitHub client and the database, and nothing here starts a thread:

    context = bot.BotContext(github, database)
    bot.handle_event(context, "workflow_run", payload)
    bot.run_due_tasks(context)

With a token and no events, call `queue_sweep` in the place of `handle_event`, or have
`single_pass.run.run_pass` do all of it within a budget of requests.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from triage.bot.context import BotContext, TokenClient
    from triage.bot.events import handle_event
    from triage.bot.runner import run_due_tasks
    from triage.bot.tasks.installations import queue_sweep

__all__ = ["BotContext", "TokenClient", "handle_event", "queue_sweep", "run_due_tasks"]
_MODULES = {
    "handle_event": "events",
    "queue_sweep": "tasks.installations",
    "run_due_tasks": "runner",
}


def __getattr__(name: str) -> object:
    """Import these names on first use, so that users of `bot.sync` do not load every task."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _MODULES.get(name, "context")
    return getattr(import_module(f"{__name__}.{module}"), name)
