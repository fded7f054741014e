"""`triage label`, `triage merge` and `triage split`: correct a cluster's verdict or members."""

from __future__ import annotations

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from classifiers.verdict import CAUSES
from triage.cli import options
from triage.cli.load import repository_with
from triage.cli.output import CommandError

if TYPE_CHECKING:
    from triage.core.context import Repository
    from triage.store.database import Connection


@contextmanager
def _editing_cluster(
    db: str, repo: str | None, name: str
) -> Iterator[tuple[Connection, Repository, str]]:
    """Yield a write transaction, the locked repository and the id of the named cluster."""
    from triage.history.cluster_edits import find_cluster
    from triage.store import repositories
    from triage.store.database import Database

    with Database(db) as database, database.writing() as connection:
        repo = repository_with(connection, repo, name)
        repository = repositories.lock(connection, find_cluster(connection, repo, name)[0].name)
        # Look it up again under the lock: another writer may have merged it in the meantime.
        yield connection, repository, find_cluster(connection, repository.name, name)[1]


@click.command()
@click.argument("cluster")
@click.argument("verdict", type=click.Choice(["real", "flaky", "infra", "fixed"]), required=False)
@options.db
@options.repo
@click.option(
    "--cause",
    type=click.Choice(CAUSES["infra"]),
    help="The cause of an infra failure. [default: runner]",
)
@options.flag("--undo", help="Take back the latest correction or, with `fixed`, that mark.")
@options.name("--by", "who", help="Who makes the correction. [default: your login]")
@options.time("--time", help="When it is made. [default: now]")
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
    """Correct a cluster's verdict. A test's name will do for CLUSTER if it has only one.

    `real` never expires. `flaky` and `infra` last 30 days, and cover the tests and jobs that the
    cluster has now. `fixed` says that a flaky test has been fixed: its earlier flakes then no
    longer excuse a failure.
    """
    from triage.history import cluster_edits

    if not (verdict or undo):
        raise click.UsageError("Give a verdict, or --undo.")
    if cause and verdict != "infra":
        raise click.UsageError("--cause goes with the verdict infra.")
    who, time = who or _login(), time or datetime.now(UTC)
    with _editing_cluster(db, repo, cluster) as (connection, repository, cluster):
        if undo and verdict == "fixed":
            cluster_edits.mark_fixed(connection, repository, cluster, None)
            message = f"Cluster {cluster} is not marked as fixed now."
        elif undo:
            undone = cluster_edits.undo_label(connection, repository, cluster, who, time)
            if verdict not in (None, undone):
                raise CommandError(f"the latest correction of {cluster} is {undone}, not {verdict}")
            message = f"Cluster {cluster} is no longer labelled {undone}."
        elif verdict == "fixed":
            cluster_edits.mark_fixed(connection, repository, cluster, time)
            message = (
                f"Cluster {cluster} is marked as fixed. Its earlier flakes excuse nothing now."
            )
        else:
            cluster_edits.label(connection, repository, cluster, str(verdict), who, time, cause)
            message = f"Cluster {cluster} is now {verdict}. To take that back, add --undo."
    print(message)


@click.command()
@click.argument("cluster")
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@options.db
@options.repo
def merge(cluster: str, others: tuple[str, ...], db: str, repo: str | None) -> None:
    """Merge the OTHER clusters into CLUSTER. Their ids keep working, as aliases.

    A test's name will do for a cluster if it has only one.
    """
    from triage.history import cluster_edits

    with _editing_cluster(db, repo, cluster) as (connection, repository, cluster):
        for other in others:
            _, other_id = cluster_edits.find_cluster(connection, repository.name, other)
            cluster_edits.merge(connection, repository, cluster, other_id)
    print(f"Merged into cluster {cluster}.")


@click.command()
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
    """Move part of CLUSTER to a new cluster. `triage show CLUSTER` lists what can be moved.

    A test's name will do for CLUSTER if it has only one.
    """
    from triage.history import cluster_edits

    if not (tests or fingerprints):
        raise click.UsageError("Say what to move, with --test or --fingerprint.")
    with _editing_cluster(db, repo, cluster) as (connection, repository, cluster):
        new = cluster_edits.split(connection, repository, cluster, fingerprints, tests)
    print(f"Moved to cluster {new}. Corrections stay with {cluster}.")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
