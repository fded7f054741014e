"""`triage classify`: give verdicts for logs and result files, and store nothing."""

from __future__ import annotations

import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options
from triage.cli.job_options import MAX_NUMBER, job_options
from triage.cli.load import load_classifier, only_repository
from triage.cli.output import CommandError, exit_status, print_classification, reading_progress

if TYPE_CHECKING:
    from triage.analysis.pipeline import Classifier, PathProgress
    from triage.analysis.results import Classification


@click.command(short_help="Say why jobs failed, from their logs and result files.")
@options.paths
@options.as_json
@options.output_format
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
    help="The log of a green run. Shows which versions changed since, and plays down errors that "
    "it has too. May be repeated.",
)
# This one ignores TRIAGE_DB: setting that for other commands must not change these verdicts.
@click.option("--db", metavar="DB", help="Also use this database's history. Nothing is recorded.")
@click.option(
    "--repo",
    type=options.parse_repository,
    metavar="OWNER/NAME",
    help="With --db: The repository, if the database has several.",
)
@click.option(
    "--workflow",
    type=options.parse_name,
    metavar="NAME",
    help="With --db: The job's workflow, if the App recorded the history.",
)
@job_options(help_prefix="With --db: ")
def classify(
    paths: tuple[str, ...],
    as_json: bool,
    output_format: str,
    explain: bool,
    everything: bool,
    rule_files: tuple[Path, ...],
    model: Path | None,
    fail_on: str | None,
    baselines: tuple[str, ...],
    db: str | None,
    **job: Any,
) -> None:
    """Say why jobs failed. Stores nothing and needs no network.

    A PATH is a log, a JUnit file, a report, a .gz, a .zip, a folder, or - for standard input.
    Exits with 2 if a PATH cannot be read; the others are still classified. With --db, the PATHs
    are the files of one job or run, as for `triage ingest`.
    """
    from triage.analysis import pipeline

    _check_usage(paths, baselines, db, job)
    classifier = load_classifier(rule_files, model)
    with reading_progress() as progress:
        if db:
            classification = _classify_with_history(paths, db, job, classifier, progress)
        elif baselines:
            from triage.analysis.baselines import with_baselines

            with with_baselines(classifier, baselines) as baseline_classifier:
                classification = pipeline.classify(paths, baseline_classifier, progress)
        else:
            classification = pipeline.classify(paths, classifier, progress)
    print_classification(classification, "json" if as_json else output_format, explain, everything)
    sys.exit(exit_status(classification, fail_on))


def _check_usage(
    paths: tuple[str, ...], baselines: tuple[str, ...], db: str | None, job: dict[str, Any]
) -> None:
    if db == "":
        raise CommandError("--db is empty")
    if db and baselines:
        raise CommandError("give --db or --baseline: a history has its own last green run")
    if not db and (given := next((name for name, value in job.items() if value), None)):
        flag = next(option.opts[0] for option in classify.params if option.name == given)
        raise CommandError(f"{flag} needs --db")
    if "-" in baselines and [*paths, *baselines].count("-") > 1:
        raise CommandError("standard input can be read only once")


def _classify_with_history(
    paths: tuple[str, ...],
    db: str,
    job: dict[str, Any],
    classifier: Classifier,
    progress: PathProgress,
) -> Classification:
    """Classify as `triage ingest` does, but without keeping the job."""
    from triage.core.context import JobContext
    from triage.history.ingest import IngestOptions, ingest
    from triage.store import repositories
    from triage.store.database import Database

    defaults = {
        "name": "",
        "sha": "(not given)",
        "branch": "(not given)",
        "time": datetime.now(UTC),
    }
    fields: dict[str, Any] = defaults | {
        name: value for name, value in job.items() if value and name != "repo"
    }
    context = JobContext(run=fields["sha"], **fields)
    with Database(db) as database:
        with database.reading() as connection:
            repo = only_repository(repositories.find(connection, job["repo"]))
        if context.pr is None and not repo.watches(context.branch):
            # Treat the job as that of an unknown PR. Flakes seen on open PRs then excuse nothing,
            # since one of those PRs could be this one.
            context = replace(context, pr=MAX_NUMBER)
        ingest_options = IngestOptions(repo.name, next_attempt=not job["attempt"], keep=False)
        return ingest(database, paths, ingest_options, context, classifier, progress)
