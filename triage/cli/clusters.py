"""`triage clusters` and `triage show`: look at the failures in a database."""

from __future__ import annotations

import json
from datetime import datetime
from typing import TYPE_CHECKING

import click

from classifiers.verdict import WORST_FIRST
from triage.cli import options
from triage.cli.load import refreshed_history
from triage.cli.output import CommandError, table_width

if TYPE_CHECKING:
    from triage.core.context import Repository
    from triage.store.database import Connection


@click.command(short_help="List clusters of failures.")
@options.db
@options.repo
@options.since
@click.option("--verdict", type=click.Choice(WORST_FIRST), help="Only clusters with this verdict.")
@click.option("--limit", type=click.IntRange(1), default=50, help="How many to list.")
@options.as_json
def clusters(
    db: str,
    repo: str | None,
    since: datetime | None,
    verdict: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """List clusters, which are groups of matching failures, the most recently seen first."""
    from triage.render.as_json import SCHEMA
    from triage.render.history import clusters_text, overview_json
    from triage.views.clusters import list_clusters

    overviews = []
    with refreshed_history(db, repo) as (connection, repos):
        for repository in repos:
            overviews += list_clusters(connection, repository, since, verdict, limit)
    overviews = sorted(overviews, key=lambda each: each.last_seen, reverse=True)[:limit]
    if as_json:
        print(json.dumps({"schema": SCHEMA, "clusters": list(map(overview_json, overviews))}))
    else:
        print(clusters_text(overviews, table_width()))


@click.command(short_help="Show the history of a cluster or a test.")
@click.argument("name", metavar="CLUSTER|TEST")
@options.db
@options.repo
@options.as_json
def show(name: str, db: str, repo: str | None, as_json: bool) -> None:
    """Show the history of a cluster or a test.

    The start of a cluster's id, or a part of a test's name, is enough.
    """
    from triage.history import cluster_edits
    from triage.render.as_json import SCHEMA
    from triage.render.history import overview_json, overview_text
    from triage.views.clusters import overview_of_cluster, overview_of_test

    with refreshed_history(db, repo) as (connection, repos):
        if cluster_edits.clusters_with_prefix(connection, repo, name):
            repository, cluster = cluster_edits.find_cluster(connection, repo, name)
            overview = overview_of_cluster(connection, repository, cluster)
        else:
            overview = overview_of_test(connection, *_find_test(connection, repos, name))
    if as_json:
        print(json.dumps({"schema": SCHEMA, **overview_json(overview)}))
    else:
        print(overview_text(overview))


def _find_test(
    connection: Connection, repos: list[Repository], name: str
) -> tuple[Repository, str]:
    """Return the repository and the full name of the one failed test that `name` matches."""
    from triage.store.failure_search import failed_tests_matching

    found = [
        (repo, test) for repo in repos for test in failed_tests_matching(connection, repo, name)
    ]
    if not found:
        raise CommandError(f"no cluster has the id {name}, and no test of that name has failed")
    if len(found) > 1:
        names = ", ".join(f"{test} in {repo.name}" for repo, test in found[:5])
        raise CommandError(f"{name} may mean {names}: give more of the name, or --repo")
    return found[0]
