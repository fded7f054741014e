"""The `triage` command.

To add a command, write a `@click.command` function of that name in a module of this package, and
add a line to `_COMMANDS_BY_TASK`. `prune.py` is a short example. Import the rest of triage inside
the function, so that `triage --help` stays fast, and raise `CommandError` for bad input.

Commands share the options in `options.py` and `job_options.py`, load what those name with
`load.py`, and print with `output.py`.
"""

import gc
import io
import os
import sys
from importlib import import_module

import click

from triage.cli.output import CommandError, print_error
from triage.core.failure import InputError

# Each command's module and summary. A module is imported only when its command is needed.
_COMMANDS_BY_TASK = {
    "Explain a failure": {
        "classify": ("classify", "Say why jobs failed, from their logs and result files."),
        "check": ("check", "Triage a PR, a branch, a commit or a run on GitHub."),
        "demo": ("demo", "Classify two weeks of sample history, and show the verdicts."),
    },
    "Record history": {
        "ingest": ("ingest", "Classify a job with history, and record it."),
        "sync": ("sync", "Load a repository's history from GitHub."),
    },
    "Ask about history": {
        "status": ("status", "Say if a branch is red, since when, and by which commit."),
        "search": ("search", "Find stored failures that are like an error."),
        "log": ("log", "Show the log around a failure."),
        "show": ("clusters", "Show the history of a cluster or a test."),
        "clusters": ("clusters", "List clusters of failures."),
        "dashboard": ("dashboard", "Browse the history in a web browser."),
        "report": ("report", "Write the weekly report: what to fix first."),
    },
    "Deal with flakes and outages": {
        "diagnose": ("diagnose", "Find out by experiment why a test is flaky."),
        "quarantine": ("quarantine", "Quarantine a test, or list tests for a runner to skip."),
        "gate": ("gate", "Run tests, and pass if only quarantined tests fail."),
        "rerun": ("rerun", "Re-run the failed jobs of the PRs that a cluster hit."),
    },
    "Correct verdicts": {
        "label": ("label", "Correct a cluster's verdict."),
        "merge": ("label", "Merge clusters that are the same failure."),
        "split": ("label", "Move part of a cluster to a new one."),
        "reclassify": ("reclassify", "Classify stored logs again, as after a change of rules."),
        "train": ("train", "Train a model for your repository."),
    },
    "Post to GitHub": {
        "init": ("init", "Add the workflow that runs the whole bot, with no server."),
        "run": ("run", "Post what the GitHub App would, once, with no server."),
        "setup": ("setup", "Create the GitHub App, and save its credentials."),
        "doctor": ("setup", "Check the App's credentials, permissions, database and webhook."),
        "serve": ("serve", "Run the GitHub App."),
        "worker": ("serve", "Add a worker to an App that runs on PostgreSQL."),
    },
    "Maintain the database": {
        "prune": ("prune", "Delete old logs, and keep their verdicts."),
        "redact": ("redact", "Remove secrets from what is already stored."),
    },
}
_COMMANDS = {name: each for task in _COMMANDS_BY_TASK.values() for name, each in task.items()}
_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, summary = _COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"triage.cli.{module}"), cmd_name)
        command.short_help = summary
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for task, commands in _COMMANDS_BY_TASK.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), e[1]) for name, e in commands.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (CommandError, InputError) as error:
            print_error(str(error))
            ctx.exit(2)
        except KeyboardInterrupt:
            print_error("interrupted")
            ctx.exit(130)


@click.group(
    cls=_LazyGroup, context_settings=_HELP, epilog="`triage COMMAND --help` lists its options."
)
@click.version_option(package_name="ci-triage", message="triage %(version)s")
def app() -> None:
    """Tells whether a failed CI job is infra, flaky or real, and shows why."""


def main() -> None:
    # Parsing logs makes many short-lived objects and hardly any cycles, so collect less often.
    gc.set_threshold(100_000)
    # A log can hold characters that the terminal's encoding lacks.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="triage")
    except Exception as error:
        if os.environ.get("TRIAGE_DEBUG"):
            raise
        cause = str(error) if isinstance(error, OSError) else f"internal error: {error!r}"
        print_error(f"{cause} (TRIAGE_DEBUG=1 shows the traceback)")
        sys.exit(2)
    finally:
        gc.freeze()  # Spares the interpreter a search for cycles as it exits.
