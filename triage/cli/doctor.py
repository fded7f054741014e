"""`triage doctor`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from triage.cli.serve import env_file


@click.command(short_help="Check the App's credentials, permissions, database and webhook.")
@env_file
def doctor(env_file: Path | None) -> None:
    """Check the App's credentials, permissions, database and webhook, and say how to mend each.

    It takes the variables of `triage serve`, and exits with 1 if anything needs mending.
    """
    from triage.core.safe_text import safe_line
    from triage.server.config import Config, load_env_file
    from triage.server.doctor import examine

    load_env_file(env_file)
    is_well = True
    for result in examine(Config.from_environment()):
        print(
            f"{'FAIL' if result.remedy else 'ok':4}  {result.subject}: {safe_line(result.finding)}"
        )
        if result.remedy:
            is_well = False
            print(f"      {safe_line(result.remedy)}")
    sys.exit(0 if is_well else 1)
