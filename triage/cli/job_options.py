"""The options that say where and when a job ran, for `triage ingest` and `triage classify --db`."""

from collections.abc import Callable, Collection
from typing import Any

import click

from triage.cli.options import parse_branch, parse_commit, parse_name, parse_time

# The largest value of an integer column.
MAX_NUMBER = 2**31 - 1
_NUMBER = click.IntRange(1, MAX_NUMBER)
_Command = Callable[..., None]


def _option(flag: str, kind: Any, metavar: str | None, text: str, **more: bool) -> dict[str, Any]:
    return {"flag": flag, "type": kind, "metavar": metavar, "help": text, **more}


# By the field of `JobContext` that each one sets.
_OPTIONS = {
    "name": _option("--job", parse_name, "NAME", "The job's name, with its matrix values."),
    "sha": _option("--sha", parse_commit, "SHA", "The commit that was tested."),
    "branch": _option("--branch", parse_branch, "NAME", "The branch that the job ran on."),
    "attempt": _option("--attempt", _NUMBER, "N", "The run's attempt. [default: the next one]"),
    "time": _option("--time", parse_time, "ISO", "When the job ended. [default: now]"),
    "conclusion": _option(
        "--conclusion",
        click.Choice(["success", "failure"]),
        None,
        "How the job ended. [default: as the log shows]",
    ),
    "pr": _option("--pr", _NUMBER, "N", "The pull request's number."),
    "author": _option("--author", parse_name, "LOGIN", "The pull request's author."),
    "from_fork": _option("--fork", bool, None, "The pull request is from a fork.", is_flag=True),
    "base_branch": _option(
        "--base-branch",
        parse_branch,
        "NAME",
        "The pull request's base branch. [default: the default branch]",
    ),
    "base_sha": _option("--base-sha", parse_commit, "SHA", "The base commit that was tested."),
    "changed_files": _option(
        "--changed-file",
        parse_name,
        "PATH",
        "A file that the pull request changes. May be repeated.",
        multiple=True,
    ),
}


def job_options(
    required: Collection[str] = (), help_prefix: str = ""
) -> Callable[[_Command], _Command]:
    """Return a decorator that adds the options. Their values are passed under the field names."""

    def decorate(command: _Command) -> _Command:
        for field, option in reversed(_OPTIONS.items()):
            settings = option | {"help": help_prefix + option["help"]}
            flag = settings.pop("flag")
            command = click.option(flag, field, required=field in required, **settings)(command)
        return command

    return decorate
