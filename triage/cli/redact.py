"""`triage redact`: remove secrets from what a database already holds."""

import click

from triage.cli import options
from triage.cli.output import CommandError, status_line

_NOT_CLEANED = """\
Revoke any secret that was stored, since this command cannot clean:
- comments, issues and check runs on GitHub, their edit history, and the emails sent for them
- backups, exported reports, model files, and PostgreSQL's write-ahead log
- the stored copies of a repository's settings, rules and CODEOWNERS"""


@click.command()
@options.db
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
def redact(db: str, dry_run: bool) -> None:
    """Redact every stored log, result file and table again, and erase their old copies.

    Run it after an upgrade, since a later release recognises more secrets. Stop the App first.
    Clusters, corrections and issues go on matching. It is safe to interrupt, and to run again.
    """
    from triage.render.words import count
    from triage.store.database import Database, StoreError
    from triage.store.erasing import erase_old_copies
    from triage.store.redaction import redact_database

    with Database(db, migrate=not dry_run) as database:
        if not database.has_current_schema:
            raise CommandError(
                f"{database.label} has an older schema, which --dry-run cannot read. Any command "
                "that writes upgrades it, as this one does without --dry-run"
            )
        with status_line() as update:
            changed = redact_database(database, dry_run, lambda table: update(f"Reading {table}"))
        if changed:
            tables = ", ".join(f"{rows:,} in {table}" for table, rows in sorted(changed.items()))
            verb = "Would redact" if dry_run else "Redacted"
            print(f"{verb} {count(changed.total(), 'row')}: {tables}.", flush=True)
        else:
            print("Found no secret in the database.", flush=True)
        # Also when nothing changed: logs that were pruned may live on in unused space.
        if not dry_run:
            try:
                erase_old_copies(database)
            except StoreError as error:
                raise CommandError(
                    f"{error}. The rows are redacted, but their old copies are still in the "
                    "database's files. Mend that, and run this again"
                ) from None
            print("Erased the old copies of changed and deleted rows.")
    print(_NOT_CLEANED)
