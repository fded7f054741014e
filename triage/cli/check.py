"""`triage check`: read a run, a job or a pull request from GitHub, and print its verdicts."""

import os
import sys
from pathlib import Path

import click

from triage.cli import options
from triage.cli.output import exit_status, print_classification, print_error, status_line


@click.command(short_help="Triage a run, a job or a pull request on GitHub.")
@click.argument("url")
@click.option("--db", metavar="DB", help="Use the history in this database, and add to it.")
@options.as_json
@options.verdict_format(
    help="How to print the result. Markdown is the comment that the App would post."
)
@options.everything
@options.fail_on
def check(
    url: str,
    db: str | None,
    as_json: bool,
    output_format: str,
    everything: bool,
    fail_on: str | None,
) -> None:
    """Triage the run, job or pull request at URL. Nothing is written to GitHub.

    It needs GH_TOKEN, or a login of the `gh` command. Earlier attempts and the base branch's
    result are read too. For GitHub Enterprise Server, set TRIAGE_GITHUB_URL=https://HOST/api/v3.
    """
    from tempfile import TemporaryDirectory

    from triage.bot.sync.check import check_link
    from triage.bot.sync.importer import importer_for_command
    from triage.github.auth import personal_api
    from triage.github.repository import RepositoryClient
    from triage.github.urls import PUBLIC_API, parse_api_url, parse_link
    from triage.render.github.comment import render_comment
    from triage.store.database import Database
    from triage.views.pull_request import PullRequestSummary

    link, configured = parse_link(url), os.environ.get("TRIAGE_GITHUB_URL", "").strip()
    api_url = parse_api_url(configured) if configured else link.api_url
    # The link could name any host: send GH_TOKEN only to github.com or the configured server.
    is_trusted = bool(configured) or api_url == PUBLIC_API
    client = RepositoryClient(personal_api(api_url, is_trusted), link.repo)
    with (
        TemporaryDirectory() as folder,
        Database(db or str(Path(folder, "check.db")), create=True) as database,
        status_line() as update,
    ):
        importer = importer_for_command(client, database, print_error)
        checks = check_link(importer, link, lambda job: update(f"Reading {job.name}"))
    classification = checks.classification
    output_format = "json" if as_json else output_format
    if output_format == "markdown":
        print(render_comment(PullRequestSummary(checks), {}))
    else:
        print_classification(classification, output_format, everything=everything)
    if checks.running:
        print_error(f"still running: {', '.join(checks.running)}")
    elif not classification.jobs:
        print_error(f"no job has a result for commit {checks.sha[:7]}")
    sys.exit(exit_status(classification, fail_on))
