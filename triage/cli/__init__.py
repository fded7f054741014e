"""The `triage` command.

To add a command, write a `@click.command` function of that name in a module of this package, and
add a line to `_MODULE_OF_COMMAND`. `prune.py` is a short example. Import the rest of triage inside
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

# In the order of `triage --help`. A module is imported only when one of its commands is needed.
_MODULE_OF_COMMAND = {
    "classify": "classify",
    "check": "check",
    "demo": "demo",
    "ingest": "ingest",
    "clusters": "clusters",
    "show": "clusters",
    "status": "status",
    "search": "search",
    "log": "log",
    "rerun": "rerun",
    "dashboard": "dashboard",
    "report": "report",
    "quarantine": "quarantine",
    "diagnose": "diagnose",
    "gate": "gate",
    "label": "label",
    "merge": "label",
    "split": "label",
    "reclassify": "reclassify",
    "prune": "prune",
    "redact": "redact",
    "train": "train",
    "init": "init",
    "run": "run",
    "setup": "setup",
    "doctor": "setup",
    "sync": "sync",
    "serve": "serve",
    "worker": "serve",
}
_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF_COMMAND:
            return None
        module = import_module(f"triage.cli.{_MODULE_OF_COMMAND[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (CommandError, InputError) as error:
            print_error(str(error))
            ctx.exit(2)
        except KeyboardInterrupt:
            print_error("interrupted")
            ctx.exit(130)


@click.group(cls=_LazyGroup, context_settings=_HELP)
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
