"""`triage label`, `triage merge` and `triage split`."""

from __future__ import annotations

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from classifiers.verdict import CAUSES
from triage.cli import options, values
from triage.cli.output import CommandError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from triage.core.context import Repository


@contextmanager
def _editing(
    db: str, repo: str | None, prefix: str
) -> Iterator[tuple[Connection, Repository, str]]:
    from triage.history.curate import find_cluster
    from triage.store import repositories
    from triage.store.database import Database

    with Database(db) as database, database.writing() as connection:
        home = repositories.lock(connection, find_cluster(connection, repo, prefix)[0].name)
        # Looked up again, now that no other writer can merge it away.
        yield connection, home, find_cluster(connection, home.name, prefix)[1]


@click.command(short_help="Correct a cluster's verdict.")
@click.argument("cluster")
@click.argument("verdict", type=click.Choice(["real", "flaky", "infra", "fixed"]), required=False)
@options.db
@options.repo
@click.option("--cause", type=click.Choice(CAUSES["infra"]), help="For infra. [default: runner]")
@click.option("--undo", is_flag=True, help="Take back the latest correction, or `fixed`.")
@click.option("--by", "who", type=values.name, metavar="NAME", help="[default: your login]")
@click.option("--time", type=values.moment, metavar="ISO", help="[default: now]")
def label(
    cluster: str,
    verdict: str | None,
    db: str,
    repo: str | None,
    cause: str | None,
    undo: bool,
    who: str | None,
    time: datetime | None,
) -> None:
    """Correct a cluster's verdict.

    `real` holds for good. `flaky` and `infra` cover the tests and jobs that the cluster has now,
    for 30 days. `fixed` says that a flake is mended, so that its past excuses nothing.
    """
    from triage.history import curate

    if not (verdict or undo):
        raise click.UsageError("Give a verdict, or --undo.")
    if cause and verdict != "infra":
        raise click.UsageError("--cause goes with the verdict infra.")
    who, time = who or _login(), time or datetime.now(UTC)
    with _editing(db, repo, cluster) as (connection, home, cluster):
        if undo and verdict == "fixed":
            curate.mark_fixed(connection, home, cluster, None)
            said = f"Cluster {cluster} is not marked as fixed now."
        elif undo:
            undone = curate.undo_label(connection, home, cluster, who, time)
            if verdict not in (None, undone):
                raise CommandError(f"the latest correction of {cluster} is {undone}, not {verdict}")
            said = f"Cluster {cluster} is no longer labelled {undone}."
        elif verdict == "fixed":
            curate.mark_fixed(connection, home, cluster, time)
            said = f"Cluster {cluster} is marked as fixed. Its earlier flakes excuse nothing now."
        else:
            curate.label(connection, home, cluster, str(verdict), who, time, cause)
            said = f"Cluster {cluster} is now {verdict}. To take that back, add --undo."
    print(said)


@click.command(short_help="Join clusters that are one failure.")
@click.argument("cluster")
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@options.db
@options.repo
def merge(cluster: str, others: tuple[str, ...], db: str, repo: str | None) -> None:
    """Merge the OTHER clusters into CLUSTER. Their ids go on working, as aliases."""
    from triage.history import curate

    with _editing(db, repo, cluster) as (connection, home, cluster):
        for other in others:
            curate.merge(
                connection, home, cluster, curate.find_cluster(connection, home.name, other)[1]
            )
    print(f"Merged into cluster {cluster}.")


@click.command(short_help="Move part of a cluster to a new one.")
@click.argument("cluster")
@click.option(
    "--test",
    "tests",
    metavar="TEST",
    multiple=True,
    help="A test to move, with all its parameters.",
)
@click.option(
    "--fingerprint", "fingerprints", metavar="ID", multiple=True, help="A fingerprint to move."
)
@options.db
@options.repo
def split(
    cluster: str, tests: tuple[str, ...], fingerprints: tuple[str, ...], db: str, repo: str | None
) -> None:
    """Move part of CLUSTER to a new cluster. `triage show CLUSTER` lists its parts."""
    from triage.history import curate

    if not (tests or fingerprints):
        raise click.UsageError("Say what to move, with --test or --fingerprint.")
    with _editing(db, repo, cluster) as (connection, home, cluster):
        new = curate.split(connection, home, cluster, fingerprints, tests)
    print(f"Moved to cluster {new}. Corrections stay with {cluster}.")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
