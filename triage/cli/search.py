"""`triage search`: whether anybody has seen an error."""

import click

from triage.cli import options
from triage.cli.load import refreshed_history
from triage.cli.output import CommandError
from triage.cli.paging_options import paging_options


@click.command()
@click.argument("text", metavar="TEXT|-", nargs=-1, required=True)
@options.db
@options.repo
@paging_options(10, "clusters")
@options.as_json
def search(
    text: tuple[str, ...], db: str, repo: str | None, limit: int, offset: int, as_json: bool
) -> None:
    """Find the clusters whose error is like TEXT, best match first.

    With -, it reads a traceback or a whole log from standard input. Case, numbers and small
    typing errors do not matter.
    """
    from triage.inputs import open_source
    from triage.render.listing import to_json
    from triage.render.search import search_text
    from triage.views import search as view
    from triage.views.paging import Paging

    if text == ("-",):
        with open_source("-") as jobs:
            query = view.SearchQuery.of_jobs(jobs)
    else:
        query = view.SearchQuery.of_text(" ".join(text))
    if not any(query.texts):
        raise CommandError("there is no text, and no failure, to search for")
    with refreshed_history(db, repo) as (connection, repos):
        results = view.search(connection, repos, query, Paging(limit, offset))
    print(to_json(results) if as_json else search_text(results))
