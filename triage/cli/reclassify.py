"""`triage reclassify`: classify the stored jobs again, after triage or its rules have changed."""

import json
from datetime import datetime
from pathlib import Path

import click

from classifiers.verdict import WORST_FIRST
from triage.cli import options
from triage.cli.load import load_classifier, repository_with
from triage.cli.output import status_line, table_width


@click.command()
@options.db
@options.repo
@options.since
@options.until(help="Only jobs up to this time.")
@click.option(
    "--verdict",
    type=click.Choice([*WORST_FIRST, "passed"]),
    help="Only jobs with a failure of this verdict.",
)
@click.option("--cluster", metavar="CLUSTER|TEST", help="Only jobs with a failure in this cluster.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@options.as_json
@options.file(
    "--rules",
    "rule_files",
    multiple=True,
    help="A YAML file of your own rules, in place of each job's remembered ones. May be repeated.",
)
@options.flag("--no-rules", help="Withdraw your own rules, and use only the built-in ones.")
@options.model
def reclassify(
    db: str,
    repo: str | None,
    since: datetime | None,
    until: datetime | None,
    verdict: str | None,
    cluster: str | None,
    dry_run: bool,
    as_json: bool,
    rule_files: tuple[Path, ...],
    no_rules: bool,
    model: Path | None,
) -> None:
    """Classify stored logs again with this release's rules and models, and show what changed.

    Each job keeps your own rules that it was classified with. Corrections and cluster ids are kept
    too. It is safe to interrupt, and to run again.
    """
    from triage.history import cluster_edits
    from triage.history.reclassify import Selection
    from triage.history.reclassify import reclassify as reclassify_jobs
    from triage.render.history import reclassified_json, reclassified_text
    from triage.store.database import Database

    if no_rules and rule_files:
        raise click.UsageError("Give either --rules or --no-rules.")
    classifier = load_classifier(rule_files, model)
    with Database(db, read_only=dry_run) as database, status_line() as update:
        if cluster:
            with database.reading() as connection:
                repo = repository_with(connection, repo, cluster)
                repository, cluster = cluster_edits.find_cluster(connection, repo, cluster)
            repo = repository.name
        result = reclassify_jobs(
            database,
            Selection(repo, since, until, verdict, cluster),
            classifier,
            dry_run,
            lambda done, total: update(f"Reclassified {done:,} of {total:,} jobs"),
            keep_rules=not (rule_files or no_rules),
        )
    if as_json:
        print(json.dumps(reclassified_json(result, dry_run)))
    else:
        print(reclassified_text(result, dry_run, table_width()))
