"""`triage classify`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options, values
from triage.cli.output import CommandError, reading_progress, show

if TYPE_CHECKING:
    from triage.analysis.pipeline import Classifier, Progress
    from triage.analysis.results import Classification

# Stands for a pull request whose number is not given.
_SOME_PR = 2**31 - 1
_NUMBER = click.IntRange(1, _SOME_PR)
_CONTEXT: dict[str, dict[str, Any]] = {
    "--repo": {
        "type": values.repository,
        "metavar": "O/N",
        "help": "the repository, if it has several.",
    },
    "--job": {"metavar": "NAME", "help": "the job's name. [default: by the log]"},
    "--workflow": {"metavar": "NAME", "help": "its workflow, for jobs that the App recorded."},
    "--sha": {"type": values.commit, "metavar": "SHA", "help": "the tested commit."},
    "--branch": {"type": values.branch, "metavar": "NAME", "help": "the job's branch."},
    "--attempt": {"type": _NUMBER, "metavar": "N", "help": "[default: the next one]"},
    "--time": {"type": values.moment, "metavar": "ISO", "help": "when it ended. [default: now]"},
    "--conclusion": {
        "type": click.Choice(["success", "failure"]),
        "help": "how the job ended. [default: by the log]",
    },
    "--pr": {"type": _NUMBER, "metavar": "N", "help": "the pull request's number."},
    "--author": {"metavar": "LOGIN", "help": "the pull request's author."},
    "--fork": {"type": bool, "is_flag": True, "help": "the pull request comes from a fork."},
    "--base-branch": {
        "type": values.branch,
        "metavar": "NAME",
        "help": "[default: the default branch]",
    },
    "--base-sha": {"type": values.commit, "metavar": "SHA", "help": "the tested base commit."},
    "--changed-file": {
        "metavar": "PATH",
        "multiple": True,
        "help": "a file that the pull request changes. May be repeated.",
    },
}


def _context_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, settings in reversed(_CONTEXT.items()):
        settings = {"type": values.name} | settings | {"help": f"With --db: {settings['help']}"}
        command = click.option(name, **settings)(command)
    return command


@click.command(short_help="Say why jobs failed, from their logs and result files.")
@options.paths
@options.as_json
@options.form
@options.explain
@options.everything
@options.rule_files
@options.model
@options.fail_on
@click.option(
    "--baseline",
    "baselines",
    metavar="PATH",
    multiple=True,
    help="A green run's log: say what moved since, and discount its errors. May be repeated.",
)
# Not from TRIAGE_DB, which would change the verdicts of whoever has it set for other commands.
@click.option("--db", metavar="DB", help="Also go by this history, and record nothing in it.")
@_context_options
def classify(
    paths: tuple[str, ...],
    as_json: bool,
    form: str,
    explain: bool,
    everything: bool,
    rule_files: tuple[Path, ...],
    model: Path | None,
    fail_on: str | None,
    baselines: tuple[str, ...],
    db: str | None,
    **facts: Any,
) -> None:
    """Say why jobs failed. Keeps no state and needs no network.

    A PATH is a log, a JUnit file, a report, a .gz, a .zip, a folder, or - for standard input.
    Exits with 2 if a PATH is refused; the others are still classified. With --db, the PATHs are
    the files of one job or run, as for `triage ingest`.
    """
    from triage.analysis import pipeline

    _check_usage(paths, baselines, db, facts)
    classifier = options.load_classifier(rule_files, model)
    with reading_progress() as progress:
        if db:
            triage = _with_history(paths, db, facts, classifier, progress)
        elif baselines:
            from triage.analysis.baseline.classifier import with_baselines

            with with_baselines(classifier, baselines) as comparing:
                triage = pipeline.classify(paths, comparing, progress)
        else:
            triage = pipeline.classify(paths, classifier, progress)
    show(triage, "json" if as_json else form, explain, everything)
    sys.exit(options.exit_status(triage, fail_on))


def _check_usage(
    paths: tuple[str, ...], baselines: tuple[str, ...], db: str | None, facts: dict[str, Any]
) -> None:
    if db == "":
        raise CommandError("--db is empty")
    if db and baselines:
        raise CommandError("give --db or --baseline: a history has its own last green run")
    if not db and (given := next((name for name, value in facts.items() if value), None)):
        raise CommandError(f"--{given.replace('_', '-')} needs --db")
    if "-" in baselines and [*paths, *baselines].count("-") > 1:
        raise CommandError("standard input can be read only once")


def _with_history(
    paths: tuple[str, ...],
    db: str,
    facts: dict[str, Any],
    classifier: Classifier,
    progress: Progress,
) -> Classification:
    from triage.core.context import JobContext
    from triage.history.ingest import Target, ingest
    from triage.store import repositories
    from triage.store.database import Database

    sha = facts["sha"] or "(not given)"
    context = JobContext(
        name=facts["job"] or "",
        workflow=facts["workflow"] or "",
        sha=sha,
        run=sha,
        branch=facts["branch"] or "(not given)",
        time=facts["time"] or datetime.now(UTC),
        attempt=facts["attempt"] or 1,
        conclusion=facts["conclusion"],
        pr=facts["pr"],
        author=facts["author"],
        from_fork=bool(facts["fork"]),
        base_branch=facts["base_branch"],
        base_sha=facts["base_sha"],
        changed_files=facts["changed_file"],
    )
    with Database(db) as database:
        with database.reading() as connection:
            repo = options.the_repository(repositories.find(connection, facts["repo"]))
        if context.pr is None and not repo.watches(context.branch):
            # It may be any pull request, so no open one may vouch for it: that could be its own.
            context = replace(context, pr=_SOME_PR)
        target = Target(repo.name, next_attempt=not facts["attempt"], keep=False)
        return ingest(database, paths, target, context, classifier, progress)
