"""`triage serve` and `triage worker`: run the GitHub App."""

from pathlib import Path

import click

from triage.cli import options

_dry_run = options.flag(
    "--dry-run", help="Print what would be posted, and change nothing on GitHub."
)


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65_535), default=8000, help="The port to listen on.")
@_dry_run
@options.env_file
def serve(host: str, port: int, dry_run: bool, env_file: Path | None) -> None:
    """Run the GitHub App: POST /webhook, GET /healthz, GET /metrics, and a worker.

    \b
    TRIAGE_APP_ID              the App's id
    TRIAGE_PRIVATE_KEY_FILE    its key (or the key itself, in TRIAGE_PRIVATE_KEY)
    TRIAGE_WEBHOOK_SECRET      the secret that signs its webhooks
    TRIAGE_GITHUB_URL          https://HOST/api/v3, for GitHub Enterprise Server
    TRIAGE_DB                  a SQLite file or a postgresql:// URL (triage.db)
    TRIAGE_DASHBOARD_PASSWORD  turns on /dashboard, for every repository in the database
    SENTRY_DSN                 where to report the service's own errors
    """
    from triage.server import config, processes

    config.load_env_file(env_file)
    processes.serve(config.Config.from_environment(), host, port, dry_run)


@click.command()
@_dry_run
@options.env_file
# `triage serve` passes this to the worker process that it starts.
@click.option("--child", is_flag=True, hidden=True)
def worker(dry_run: bool, env_file: Path | None, child: bool) -> None:
    """Add a worker to an App that runs on PostgreSQL. It takes the variables of `triage serve`."""
    from triage.server import config, processes

    if not child:
        config.load_env_file(env_file)
    processes.run_worker(config.Config.from_environment(), dry_run, child)
