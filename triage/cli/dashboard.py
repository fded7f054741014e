"""`triage dashboard`: browse a database."""

import click

from triage.cli import options


@click.command()
@options.db
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65_535), default=8700, help="The port to listen on.")
def dashboard(db: str, host: str, port: int) -> None:
    """Serve a read-only site with branches, flaky tests, clusters, logs and search.

    On any address but loopback it needs TRIAGE_DASHBOARD_PASSWORD, which opens every repository
    in the database.
    """
    from triage.server.processes import serve_dashboard

    serve_dashboard(db, host, port)
