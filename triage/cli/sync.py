"""`triage sync`: load a repository's recent workflow runs from GitHub into a database."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from triage.cli import options
from triage.cli.output import CommandError, print_error, status_line

if TYPE_CHECKING:
    from triage.github.api import Api
    from triage.server.config import Config

_T = TypeVar("_T")
_MAX_TRIES = 3


@click.command(short_help="Load a repository's history from GitHub.")
@click.argument("repo", metavar="OWNER/NAME", type=options.parse_repository)
@click.option("--days", type=click.IntRange(1, 400), default=30, help="How far back to go.")
@options.database(help="A SQLite file or a postgresql:// URL.  [default: the App's database]")
@options.env_file
def sync(repo: str, days: int, db: str | None, env_file: Path | None) -> None:
    """Load a repository's recent workflow runs. Nothing is written to GitHub.

    It logs in as the App if that is set up, and otherwise with GH_TOKEN or the `gh` login.
    It waits when it hits a rate limit. If it is stopped, run it again to continue.
    """
    from triage.bot.sync.commits import import_all_breaks
    from triage.bot.sync.importer import attempts_to_import, importer_for_command
    from triage.github.api import GitHubError
    from triage.github.repository import RepositoryClient
    from triage.history.refresh import refresh_verdicts
    from triage.render.words import count
    from triage.server.config import Config, load_env_file
    from triage.store.database import Database

    load_env_file(env_file)
    config, missed = Config.from_environment(), 0
    client = RepositoryClient(_log_in(config, repo), repo)
    with Database(db or config.db, create=True) as database, status_line() as update:
        importer = _with_retries(partial(importer_for_command, client, database, print_error))
        update("Listing runs")
        since = datetime.now(UTC) - timedelta(days=days)
        listed = _with_retries(partial(attempts_to_import, importer, since))
        unread = [each for each in listed if each.has_ended]
        for number, each in enumerate(unread, 1):
            update(f"Reading run {number:,} of {len(unread):,}, of {each.created:%Y-%m-%d}")
            try:
                fetch = partial(importer.attempt, each.run, each.attempt, may_have_ended=True)
                run = _with_retries(fetch)
                _with_retries(partial(importer.import_run, run))
            except GitHubError as error:
                # With no connection (0) or bad credentials, every other run would fail too.
                if error.status in (0, 401):
                    raise
                missed += 1
                print_error(f"run {each.run} was not read: {error}")
        refresh_verdicts(database, repo)
        update("Reading the commits that broke a branch")
        import_all_breaks(client, database, importer.repo, importer.settings, print_error)
    print(f"Read {count(len(unread) - missed, 'new run')} of {repo} into {database.label}.")
    if missed:
        raise click.exceptions.Exit(2)


def _log_in(config: Config, repo: str) -> Api:
    from triage.github.api import GitHubError
    from triage.github.auth import personal_api

    if not config.app_id:
        return personal_api(config.github_url)
    app = config.app()
    try:
        return app.as_installation(app.installation_of(repo).id)
    except GitHubError as error:
        if error.is_gone:
            raise CommandError(f"the App is not installed on {repo}") from None
        raise


def _with_retries(step: Callable[[], _T]) -> _T:
    """Call `step`, waiting out any rate limit and retrying a few times on temporary errors."""
    from triage.github.api import GitHubError, RateLimitError

    failures, pause = 0, None
    while True:
        try:
            return step()
        except RateLimitError as limit:
            pause = limit.pause.after(pause, datetime.now(UTC))
            print_error(f"{RateLimitError(pause)}; waiting")
            time.sleep(max(0, (pause.until - datetime.now(UTC)).total_seconds()))
        except GitHubError as error:
            failures += 1
            if not error.is_transient or failures >= _MAX_TRIES:
                raise
            time.sleep(failures)
