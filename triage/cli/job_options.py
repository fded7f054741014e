"""The options that say where and when a job ran, for `triage ingest` and `triage classify --db`."""

from collections.abc import Callable, Collection
from functools import partial

import click

from triage.cli.options import branch, commit, flag, name, time

# The largest value of an integer column.
MAX_NUMBER = 2**31 - 1
_Command = Callable[..., None]
_number = partial(click.option, type=click.IntRange(1, MAX_NUMBER), metavar="N")
_conclusion = partial(click.option, type=click.Choice(["success", "failure"]))
_paths = partial(name, metavar="PATH", multiple=True)

# The kind of option, its flag and its help, by the field of `JobContext` that it sets.
_OPTIONS = {
    "name": (name, "--job", "The job's name, with its matrix values."),
    "sha": (commit, "--sha", "The commit that was tested."),
    "branch": (branch, "--branch", "The branch that the job ran on."),
    "attempt": (_number, "--attempt", "The run's attempt. [default: the next one]"),
    "time": (time, "--time", "When the job ended. [default: now]"),
    "conclusion": (_conclusion, "--conclusion", "How the job ended. [default: as the log shows]"),
    "pr": (_number, "--pr", "The pull request's number."),
    "author": (partial(name, metavar="LOGIN"), "--author", "The pull request's author."),
    "from_fork": (flag, "--fork", "The pull request is from a fork."),
    "base_branch": (branch, "--base-branch", "The PR's base branch. [default: the default branch]"),
    "base_sha": (commit, "--base-sha", "The base commit that was tested."),
    "changed_files": (_paths, "--changed-file", "A file that the PR changes. May be repeated."),
}


def job_options(
    help_prefix: str = "", without: Collection[str] = ()
) -> Callable[[_Command], _Command]:
    """Return a decorator that adds the options. Their values are passed under the field names."""

    def decorate(command: _Command) -> _Command:
        for field, (option, spelling, text) in reversed(_OPTIONS.items()):
            if field not in without:
                add = option(spelling, field, help=help_prefix + text)
                command = add(command)
        return command

    return decorate
