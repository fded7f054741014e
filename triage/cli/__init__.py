"""The `triage` command. Commands import what they need when they run, to start quickly."""

from __future__ import annotations

import gc
import io
import os
import sys
from importlib import import_module

import click

from triage.cli.output import CommandError, complain
from triage.core.failure import InputError

# Each command and its module, in the order of `triage --help`.
_MODULES = {
    "classify": "classify",
    "check": "check",
    "demo": "demo",
    "ingest": "ingest",
    "clusters": "browse",
    "show": "browse",
    "report": "report",
    "quarantine": "quarantine",
    "label": "curate",
    "merge": "curate",
    "split": "curate",
    "reclassify": "upkeep",
    "prune": "upkeep",
    "train": "train",
    "setup": "setup",
    "doctor": "doctor",
    "sync": "sync",
    "serve": "serve",
    "worker": "serve",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"triage.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (CommandError, InputError) as error:
            complain(str(error))
            ctx.exit(2)
        except KeyboardInterrupt:
            complain("interrupted")
            ctx.exit(130)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="ci-triage", message="triage %(version)s")
def app() -> None:
    """Tells whether a failed CI job is infra, flaky or real, and shows why."""


def main() -> None:
    # Reading makes many short-lived objects and hardly any cycles.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="triage")
    except Exception as error:
        if os.environ.get("TRIAGE_DEBUG"):
            raise
        cause = str(error) if isinstance(error, OSError) else f"internal error: {error!r}"
        complain(f"{cause} (TRIAGE_DEBUG=1 shows the traceback)")
        sys.exit(2)
