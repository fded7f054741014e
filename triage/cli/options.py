"""Options that several commands share, and the functions that check option values."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from classifiers.verdict import WORST_FIRST
from triage.cli.defaults import default_database, find_database

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_AGE_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}

WORKFLOW_FILE = ".github/workflows/triage.yml"
"""The workflow that `triage init` writes."""


def parse_time(text: str) -> datetime:
    """Return an ISO date or time in UTC. One without a zone is taken to be UTC."""
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a time such as 2026-03-01T12:00:00Z") from None


def parse_start_time(text: str) -> datetime:
    """Like `parse_time`, but `12h`, `7d` and `2w` mean that long ago."""
    if age := re.fullmatch(r"([0-9]{1,4}) ?([hdw])", text.strip().lower()):
        return datetime.now(UTC) - int(age[1]) * _AGE_UNITS[age[2]]
    try:
        return parse_time(text)
    except click.BadParameter:
        raise click.BadParameter(
            f"{text!r} is not a time such as 12h, 7d, 2w or 2026-03-01"
        ) from None


def parse_end_time(text: str) -> datetime:
    """Like `parse_time`, but a date without a time means the end of that day."""
    parsed = parse_time(text)
    if len(text) <= len("2026-03-01"):
        return parsed.replace(hour=23, minute=59, second=59, microsecond=999_999)
    return parsed


def parse_repository(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,100}/[\w.-]{1,100}", text, re.ASCII):
        raise click.BadParameter(f"{text!r} is not of the form OWNER/NAME")
    return text


def parse_name(text: str) -> str:
    """Return the text cleaned as a log's line is, because it will be stored and shown later."""
    from triage.core.safe_text import safe_line

    if not (cleaned := safe_line(text)):
        raise click.BadParameter("it is empty")
    return cleaned


def parse_branch(text: str) -> str:
    """Return the branch's name. A full ref is accepted so that workflows can pass $GITHUB_REF."""
    return parse_name(text.strip().removeprefix("refs/heads/"))


def parse_commit(text: str) -> str:
    return parse_name(text).lower()


def complete_path(_context: object, _option: object, start: str) -> "list[CompletionItem]":
    """Let the shell complete a file's name, which it does not do unless it is told to."""
    from click.shell_completion import CompletionItem

    return [CompletionItem(start, type="file")]


# Variants of `click.option` for each kind of value.
flag = partial(click.option, is_flag=True)
file = partial(click.option, type=Path, metavar="FILE", shell_complete=complete_path)
name = partial(click.option, type=parse_name, metavar="NAME")
branch = partial(click.option, type=parse_branch, metavar="NAME")
commit = partial(click.option, type=parse_commit, metavar="SHA")
time = partial(click.option, type=parse_time, metavar="ISO")
until = partial(click.option, "--until", type=parse_end_time, metavar="ISO")
repository = partial(click.option, "--repo", type=parse_repository, metavar="OWNER/NAME")
database = partial(click.option, "--db", metavar="DB", shell_complete=complete_path)
output_format = partial(click.option, "--format", "output_format")
verdict_format = partial(
    output_format, type=click.Choice(["text", "markdown", "json"]), default="text"
)

paths = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, shell_complete=complete_path
)
as_json = flag("--json", "as_json", help="Print JSON.")
result_format = verdict_format(help="How to print the result. Markdown suits $GITHUB_STEP_SUMMARY.")
explain = flag(
    "--explain",
    help="Show how fingerprints, clusters and lines were chosen.",
)
everything = flag("--all", "everything", help="List every finding and test, however many.")
fail_on = click.option(
    "--fail-on",
    type=click.Choice(WORST_FIRST),
    help="Exit with 1 if a failure has this verdict or a worse one. The worst is listed first.",
)
rule_files = file(
    "--rules", "rule_files", multiple=True, help="A YAML file of your own rules. May be repeated."
)
model = file("--model", help="A model from `triage train`.")
DB_HELP = "A SQLite file, or a postgresql:// URL.  [default: TRIAGE_DB, triage.env's, or triage.db]"
db = database(
    callback=lambda _, __, given: default_database() if given is None else given, help=DB_HELP
)
# For a command that also works without a database.
optional_db = partial(
    database,
    callback=lambda _, __, given: find_database() if given is None else given,
    help=DB_HELP,
)
repo = repository(help="Only this repository.")
one_repo = repository(
    help="The repository, if the database has several.  [default: the checkout's]"
)
since = click.option(
    "--since",
    type=parse_start_time,
    metavar="WHEN",
    help="Only from this time on: an age such as 12h, 7d or 2w, or an ISO date or time.",
)
env_file = file(
    "--env-file", help="Read TRIAGE_ variables from this file.  [default: triage.env, if it exists]"
)
