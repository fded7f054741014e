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
from triage.cli.output import (
    CommandError,
    exit_status,
    print_classification,
    print_error,
    reading_progress,
)

if TYPE_CHECKING:
    from triage.analysis.pipeline import Classifier
    from triage.analysis.results import Classification


@click.command()
@options.paths
@options.as_json
@options.result_format
@options.explain
@options.everything
@options.rule_files
@options.model
@options.fail_on
@click.option(
    "--baseline",
    "baselines",
    metavar="PATH",
    shell_complete=options.complete_path,
    multiple=True,
    help="The log of a green run. Shows which versions changed since, and plays down errors that "
    "it has too. May be repeated.",
)
# This one never looks for a database: having one for other commands must not change these verdicts.
@options.database(help="Also use this database's history. Nothing is recorded.")
@options.repository(help="With --db: The repository, if the database has several.")
@options.name("--workflow", help="With --db: The path of its workflow, if the history has it.")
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

    if db == "":
        raise CommandError("--db is empty")
    if db and baselines:
        raise CommandError("give --db or --baseline: a history has its own last green run")
    if not db:
        refuse_job_options(job)
    if "-" in baselines and [*paths, *baselines].count("-") > 1:
        raise CommandError("standard input can be read only once")
    classifier = load_classifier(rule_files, model)
    if db:
        classification = classify_in_history(paths, db, job, classifier)
        _note_quarantined(classification, job["time"] or datetime.now(UTC))
    elif baselines:
        from triage.analysis.baselines import with_baselines

        with reading_progress() as progress, with_baselines(classifier, baselines) as comparing:
            classification = pipeline.classify(paths, comparing, progress)
    else:
        with reading_progress() as progress:
            classification = pipeline.classify(paths, classifier, progress)
    print_classification(classification, "json" if as_json else output_format, explain, everything)
    sys.exit(exit_status(classification, fail_on))


def _note_quarantined(classification: Classification, time: datetime) -> None:
    """Add a reason to each failure that the checkout's quarantine file covers. Verdicts stay."""
    from triage.core.failure import InputError
    from triage.local.quarantine_file import quarantine_path, read_quarantine

    try:
        quarantine = read_quarantine(quarantine_path())
    except InputError as error:
        print_error(str(error))
        return
    for diagnosis in (each for job in classification.jobs for each in job.failures):
        if entry := quarantine.covering(diagnosis, time.date()):
            diagnosis.verdict = entry.noted_in(diagnosis.verdict, "quarantined-for-gate")


def refuse_job_options(job: dict[str, Any]) -> None:
    """Raise CommandError if one of the options that mean nothing without --db was given."""
    if given := next((name for name, value in job.items() if value), None):
        flag = next(option.opts[0] for option in classify.params if option.name == given)
        raise CommandError(f"{flag} needs --db")


def classify_in_history(
    paths: tuple[str, ...], db: str, job: dict[str, Any], classifier: Classifier
) -> Classification:
    """Classify as `triage ingest` does, but without keeping the job."""
    from triage.core.context import JobContext
    from triage.history.ingest import IngestOptions, classify_with_history
    from triage.store import repositories
    from triage.store.database import Database

    fields: dict[str, Any] = {"name": "", "sha": "(not given)", "branch": "(not given)"}
    fields["time"] = datetime.now(UTC)
    fields |= {name: value for name, value in job.items() if value and name != "repo"}
    context = JobContext(run=fields["sha"], **fields)
    with Database(db, read_only=True) as database, reading_progress() as progress:
        with database.reading() as connection:
            repo = only_repository(
                repositories.find(connection, job["repo"]) if database.version else []
            )
        if context.pr is None and not repo.watches(context.branch):
            # Treat the job as that of an unknown PR. Flakes seen on open PRs then excuse nothing,
            # since one of those PRs could be this one.
            context = replace(context, pr=MAX_NUMBER)
        ingest_options = IngestOptions(repo.name, next_attempt=not job["attempt"])
        return classify_with_history(database, paths, ingest_options, context, classifier, progress)
