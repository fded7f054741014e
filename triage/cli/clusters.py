"""`triage clusters` and `triage show`: look at the failures in a database."""

from datetime import datetime

import click

from classifiers.verdict import WORST_FIRST
from triage.cli import options
from triage.cli.load import refreshed_history, repository_with
from triage.cli.output import table_width
from triage.cli.paging_options import paging_options


@click.command()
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
    from triage.render.history import clusters_text, overview_json
    from triage.render.listing import to_json
    from triage.views.failure_history import list_clusters

    overviews = []
    with refreshed_history(db, repo) as (connection, repos):
        for repository in repos:
            overviews += list_clusters(connection, repository, since, verdict, limit)
    overviews = sorted(overviews, key=lambda each: each.last_seen, reverse=True)[:limit]
    if as_json:
        print(to_json({"clusters": list(map(overview_json, overviews))}))
    else:
        print(clusters_text(overviews, table_width()))


@click.command()
@click.argument("name", metavar="CLUSTER|TEST", type=options.parse_name)
@options.db
@options.repo
@paging_options(20, "PRs and, in JSON, failures")
@options.as_json
def show(name: str, db: str, repo: str | None, limit: int, offset: int, as_json: bool) -> None:
    """Show the history of a cluster or a test, and the pull requests that it hit.

    The start of a cluster's id, or a part of a test's name, is enough.
    """
    from triage.history.lookup import find_cluster_or_test
    from triage.render.history import history_json, history_text
    from triage.render.listing import to_json
    from triage.views.failure_history import failure_history
    from triage.views.paging import Paging

    with refreshed_history(db, repo) as (connection, _):
        repo = repository_with(connection, repo, name)
        named, paging = find_cluster_or_test(connection, repo, name), Paging(limit, offset)
        history = failure_history(connection, named, occurrences=paging, pulls=paging)
    print(to_json(history_json(history)) if as_json else history_text(history))
