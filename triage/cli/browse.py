"""`triage clusters` and `triage show`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.output import CommandError, status_line, table_width

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from triage.core.context import Repository


@contextmanager
def settled(db: str, repo: str | None) -> Iterator[tuple[Connection, list[Repository]]]:
    """A view of the database in which every verdict is up to date."""
    from triage.history.refresh import refresh_verdicts
    from triage.store.database import Database

    with Database(db) as database:
        with status_line() as update:
            found = refresh_verdicts(database, repo, lambda done: update(f"Revised {done:,} jobs"))
        with database.reading() as connection:
            yield connection, found


@click.command(short_help="List clusters of failures.")
@options.db
@options.repo
@options.since
@click.option(
    "--verdict", type=click.Choice(options.VERDICTS), help="Only those with this verdict."
)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many.")
@options.as_json
def clusters(
    db: str,
    repo: str | None,
    since: datetime | None,
    verdict: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """List clusters of failures, the most recently seen first."""
    from triage.render.as_json import SCHEMA
    from triage.render.history import clusters_text, overview_json
    from triage.views.clusters import list_clusters

    with settled(db, repo) as (connection, found):
        every = [
            o for each in found for o in list_clusters(connection, each, since, verdict, limit)
        ]
    listed = sorted(every, key=lambda each: each.last_seen, reverse=True)[:limit]
    if as_json:
        print(json.dumps({"schema": SCHEMA, "clusters": list(map(overview_json, listed))}))
    else:
        print(clusters_text(listed, table_width()))


@click.command(short_help="Show the history of a cluster or a test.")
@click.argument("name", metavar="CLUSTER|TEST")
@options.db
@options.repo
@options.as_json
def show(name: str, db: str, repo: str | None, as_json: bool) -> None:
    """Show the history of a cluster or a test. The start of an id or the end of a name will do."""
    from triage.history import curate
    from triage.render.as_json import SCHEMA
    from triage.render.history import overview_json, overview_text
    from triage.views import clusters

    with settled(db, repo) as (connection, found):
        if curate.candidates(connection, repo, name):
            shown = clusters.of_cluster(
                connection, *curate.find_cluster(connection, repo, name), strips=True
            )
        else:
            tests = [
                (each, t) for each in found for t in clusters.tests_like(connection, each, name)
            ]
            if not tests:
                raise CommandError(
                    f"no cluster has the id {name}, and no test of that name has failed"
                )
            if len(tests) > 1:
                names = ", ".join(f"{test} in {each.name}" for each, test in tests[:5])
                raise CommandError(f"{name} may mean {names}: give more of the name, or --repo")
            shown = clusters.of_test(connection, *tests[0])
    print(
        json.dumps({"schema": SCHEMA, **overview_json(shown)}) if as_json else overview_text(shown)
    )
