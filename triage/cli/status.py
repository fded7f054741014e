"""`triage status`: whether a branch is red, since when, and by which commit."""

import click

from triage.cli import options
from triage.cli.load import only_repository, refreshed_history
from triage.cli.output import table_width
from triage.cli.paging_options import paging_options


@click.command()
@click.argument("branch", type=options.parse_branch, required=False)
@options.db
@options.one_repo
@paging_options(10, "commits")
@options.as_json
def status(
    branch: str | None, db: str, repo: str | None, limit: int, offset: int, as_json: bool
) -> None:
    """Say whether BRANCH, or else the default branch, is red, since when, and by which commit.

    It goes by each job's latest recorded result, and exits with 0 whatever the answer.
    """
    from triage.render.listing import to_json
    from triage.render.status import status_text
    from triage.views.paging import Paging
    from triage.views.status import branch_status

    with refreshed_history(db, repo) as (connection, repos):
        view = branch_status(connection, only_repository(repos), branch, Paging(limit, offset))
    print(to_json(view) if as_json else status_text(view, table_width()))
