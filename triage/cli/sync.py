"""`triage sync`: load a repository's recent workflow runs from GitHub into a database."""

from __future__ import annotations

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from triage.cli import options
from triage.cli.defaults import default_database, default_repository
from triage.cli.output import CommandError, print_error, status_line

if TYPE_CHECKING:
    from triage.github.api import Api
    from triage.github.repository import RepositoryClient
    from triage.server.config import Config


@click.command()
@click.argument("repo", metavar="[OWNER/NAME]", type=options.parse_repository, required=False)
@click.option("--days", type=click.IntRange(1, 400), default=30, help="How far back to go.")
@options.database(help=options.DB_HELP)
@options.flag("--from-workflow", help="Fetch the database that the action's `mode: bot` keeps.")
@click.option(
    "--workflow",
    default=Path(options.WORKFLOW_FILE).name,
    metavar="FILE",
    help="With --from-workflow, the name of that workflow's file.",
)
@options.flag("--replace", help="With --from-workflow, overwrite an existing SQLite file.")
@options.env_file
def sync(
    repo: str | None,
    days: int,
    db: str | None,
    from_workflow: bool,
    workflow: str,
    replace: bool,
    env_file: Path | None,
) -> None:
    """Load a repository's recent workflow runs. Nothing is written to GitHub.

    Without OWNER/NAME it loads the checkout's repository. It logs in as the App if that is set
    up, and otherwise with GH_TOKEN or the `gh` login.
    It waits when it hits a rate limit. If it is stopped, run it again to continue.
    """
    from triage.bot.sync.commits import import_all_breaks
    from triage.bot.sync.importer import attempts_to_import, importer_for_command
    from triage.cli.retries import with_retries
    from triage.github.api import GitHubError
    from triage.github.repository import RepositoryClient
    from triage.history.refresh import refresh_verdicts
    from triage.render.words import count
    from triage.server.config import Config, load_env_file
    from triage.store.database import Database

    for name in ("days",) if from_workflow else ("workflow", "replace"):
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise CommandError(
                f"--{name} {'cannot be used with' if from_workflow else 'needs'} --from-workflow"
            )
    # The other forms are run in checkouts, whose triage.env could send the token to any server.
    if env_file or (repo and not from_workflow):
        load_env_file(env_file)
    repo, db = repo or default_repository("OWNER/NAME"), db or default_database()
    config, missed = Config.from_environment(), 0
    client = RepositoryClient(_log_in(config, repo), repo)
    if from_workflow:
        _fetch_from_workflow(client, workflow, db, replace)
        return
    with Database(db, create=True) as database, status_line() as update:
        importer = with_retries(partial(importer_for_command, client, database, print_error))
        update("Listing runs")
        since = datetime.now(UTC) - timedelta(days=days)
        listed = with_retries(partial(attempts_to_import, importer, since))
        unread = [each for each in listed if each.has_ended]
        for number, each in enumerate(unread, 1):
            update(f"Reading run {number:,} of {len(unread):,}, of {each.created:%Y-%m-%d}")
            try:
                fetch = partial(importer.attempt, each.run, each.attempt, may_have_ended=True)
                run = with_retries(fetch)
                with_retries(partial(importer.import_run, run))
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


def _fetch_from_workflow(client: RepositoryClient, workflow: str, db: str, replace: bool) -> None:
    from tempfile import TemporaryDirectory

    from triage.cli.retries import with_retries
    from triage.cli.saved_database import FILE_NAME, describe, fetch_database
    from triage.store.database import Database, as_store_error, database_url
    from triage.store.to_postgres import copy_to_postgres

    url = database_url(db)
    path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
    if path and path.exists() and not replace:
        raise CommandError(f"{path} exists; give another --db, or overwrite it with --replace")
    workflow = str(PurePosixPath(options.WORKFLOW_FILE).parent / Path(workflow).name)
    branch = with_retries(client.default_branch)
    with TemporaryDirectory(prefix="triage-") as folder, ExitStack() as stack:
        file = Path(folder, FILE_NAME)
        fetched = with_retries(partial(fetch_database, client, workflow, branch, file))
        for line in (*fetched.ignored, *fetched.warnings):
            print_error(line)
        if not fetched.artifact:
            raise CommandError(
                f"{workflow} has stored no database in {client.name}. `triage init` writes that "
                "workflow, and --workflow names another"
            )
        source = stack.enter_context(Database(str(file)))
        if not path or path.exists():
            from triage.store.sole_use import open_for_sole_use

            # This refuses a database that is not triage's, or that the App is using.
            target = stack.enter_context(open_for_sole_use(db))
        if path:
            with as_store_error(str(path)):
                source.save_copy(str(path))
        else:
            copy_to_postgres(source, target)
    print(f"Fetched {describe(fetched.artifact)} into {path or url}.")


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
