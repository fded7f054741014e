"""`triage ingest`."""

from __future__ import annotations

import math
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from triage.cli import options, values
from triage.cli.output import reading_progress, show

_NUMBER = click.IntRange(1, 2**31 - 1)


@click.command(short_help="Classify a job with history, and record it.")
@options.paths
@options.db
@click.option(
    "--repo", required=True, type=values.repository, metavar="O/N", help="The repository."
)
@click.option("--sha", required=True, type=values.commit, metavar="SHA", help="The tested commit.")
@click.option(
    "--branch", required=True, type=values.branch, metavar="NAME", help="The job's branch."
)
@click.option(
    "--job",
    "name",
    required=True,
    type=values.name,
    metavar="NAME",
    help="The job's name, with its matrix values.",
)
@click.option("--attempt", type=_NUMBER, metavar="N", help="[default: the next one]")
@click.option("--time", type=values.moment, metavar="ISO", help="When it ended. [default: now]")
@click.option(
    "--conclusion", type=click.Choice(["success", "failure"]), help="[default: by the log]"
)
@click.option("--pr", type=_NUMBER, metavar="N", help="The pull request's number.")
@click.option("--author", type=values.name, metavar="LOGIN", help="The pull request's author.")
@click.option("--fork", "from_fork", is_flag=True, help="The pull request comes from a fork.")
@click.option("--merged", is_flag=True, help="The pull request has been merged.")
@click.option(
    "--base-branch", type=values.branch, metavar="NAME", help="[default: the default branch]"
)
@click.option(
    "--base-sha", type=values.commit, metavar="SHA", help="The base commit that was tested."
)
@click.option(
    "--changed-file",
    "changed_files",
    type=values.name,
    metavar="PATH",
    multiple=True,
    help="A file that the pull request changes. May be repeated.",
)
@click.option("--runner", type=values.name, metavar="NAME", help="The machine that ran the job.")
@click.option(
    "--runner-label",
    "runner_labels",
    type=values.name,
    metavar="LABEL",
    multiple=True,
    help="May be repeated.",
)
@click.option(
    "--duration", type=click.FloatRange(0, 1e9), metavar="SECONDS", help="How long it ran."
)
@click.option("--url", type=values.name, metavar="URL", help="The job's page.")
@click.option(
    "--default-branch",
    type=values.branch,
    metavar="NAME",
    help="Kept for the repository. [default: main]",
)
@click.option(
    "--watch",
    type=values.name,
    metavar="GLOB",
    multiple=True,
    help="Other branches whose results count. Kept for the repository. [default: release/*, rel-*]",
)
@options.as_json
@options.form
@options.explain
@options.everything
@options.rule_files
@options.model
@options.fail_on
def ingest(
    paths: tuple[str, ...],
    db: str,
    repo: str,
    attempt: int | None,
    time: datetime | None,
    merged: bool,
    default_branch: str | None,
    watch: tuple[str, ...],
    as_json: bool,
    form: str,
    explain: bool,
    everything: bool,
    rule_files: tuple[Path, ...],
    model: Path | None,
    fail_on: str | None,
    **facts: Any,
) -> None:
    """Classify a job with what history shows, and record it. Record green jobs too.

    The PATHs are the job's log and result files. The same --sha and --job are attempts of one
    run. Recording a job twice changes nothing.
    """
    from triage.core.context import JobContext
    from triage.history import ingest as ingesting
    from triage.store.database import Database

    if merged and not facts["pr"]:
        raise click.UsageError("--merged goes with --pr.")
    if math.isnan(facts["duration"] or 0):
        raise click.BadParameter("it is not a number", param_hint="--duration")
    classifier = options.load_classifier(rule_files, model)
    context = JobContext(
        run=facts["sha"], attempt=attempt or 1, time=time or datetime.now(UTC), **facts
    )
    target = ingesting.Target(
        repo, default_branch, watch or None, merged, next_attempt=attempt is None
    )
    with Database(db, create=True) as database, reading_progress() as progress:
        triage = ingesting.ingest(database, paths, target, context, classifier, progress)
    show(triage, "json" if as_json else form, explain, everything)
    sys.exit(options.exit_status(triage, fail_on))
