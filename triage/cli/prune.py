"""`triage prune`: delete old logs from a database."""

from datetime import UTC, datetime, timedelta

import click

from triage.cli import options
from triage.cli.output import CommandError, print_error

_NOT_COMPACTED = (
    "The file was not made smaller, but new jobs will use the space that is free in it. To shrink "
    "it, run this again with free disk space for two copies of what stays"
)


@click.command()
@options.db
@options.repo
@click.option(
    "--days", type=click.IntRange(0, 36_500), default=90, help="Keep the files of this many days."
)
def prune(db: str, repo: str | None, days: int) -> None:
    """Delete the logs and result files of old jobs, and old commits. The verdicts stay."""
    from triage.render.words import count
    from triage.store import commits, pruning, repositories
    from triage.store.database import Database, UnavailableError, database_url

    before = datetime.now(UTC) - timedelta(days=days)
    try:
        with Database(db) as database:
            with database.reading() as connection:
                repos = repositories.find(connection, repo)
            deleted = sum(pruning.drop_old_files(database, each, before) for each in repos)
            with database.writing() as connection:
                for each in repos:
                    commits.prune(connection, each, before)
            files, age = count(deleted, "file"), count(days, "day")
            print(f"Dropped {files} older than {age}. The verdicts stay.", flush=True)
            try:
                pruning.compact_if_worthwhile(database)
            except UnavailableError as error:
                print_error(f"{error}. {_NOT_COMPACTED}")
    except UnavailableError as error:
        if database_url(db).get_backend_name() != "sqlite":
            raise
        raise CommandError(f"{error}. If the disk is full, free about 10 MB first") from None
