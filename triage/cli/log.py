"""`triage log`: the stored log around a failure."""

import click

from triage.cli import options
from triage.cli.load import refreshed_history, repository_with
from triage.cli.paging_options import MAX_OFFSET


@click.command()
@click.argument("name", metavar="CLUSTER|TEST", type=options.parse_name)
@click.option(
    "--context",
    "-C",
    type=click.IntRange(0, 100_000),
    default=20,
    help="How many lines to show before and after the reason.",
)
@click.option(
    "--offset",
    type=click.IntRange(0, MAX_OFFSET),
    default=0,
    help="Go back this many failures from the latest.",
)
@options.db
@options.repo
@options.as_json
def log(name: str, context: int, offset: int, db: str, repo: str | None, as_json: bool) -> None:
    """Show the log of a cluster's or a test's latest failure, around the line that explains it."""
    from triage.history.lookup import find_cluster_or_test
    from triage.render.listing import to_json
    from triage.render.log import log_text
    from triage.views.log import latest_log

    with refreshed_history(db, repo) as (connection, _):
        repo = repository_with(connection, repo, name)
        view = latest_log(connection, find_cluster_or_test(connection, repo, name), context, offset)
    print(to_json(view) if as_json else log_text(view))
