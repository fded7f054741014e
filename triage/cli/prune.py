"""`triage prune`: delete old logs from a database."""

from datetime import UTC, datetime, timedelta

import click

from triage.cli import options


@click.command(short_help="Delete old logs, and keep their verdicts.")
@options.db
@options.repo
@click.option(
    "--days", type=click.IntRange(0, 36_500), default=90, help="Keep the files of this many days."
)
def prune(db: str, repo: str | None, days: int) -> None:
    """Delete the logs and result files of old jobs, and old commits. The verdicts stay."""
    from triage.render.words import count
    from triage.store import commits, inputs, repositories
    from triage.store.database import Database

    before = datetime.now(UTC) - timedelta(days=days)
    with Database(db) as database:
        with database.writing() as connection:
            repos = repositories.find(connection, repo)
            deleted = sum(inputs.prune(connection, each, before) for each in repos)
            for each in repos:
                commits.prune(connection, each, before)
        if deleted:
            database.compact()
    print(f"Dropped {count(deleted, 'file')} older than {count(days, 'day')}. The verdicts stay.")
