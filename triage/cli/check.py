"""`triage check`: read a pull request, commit, run or job from GitHub, and print its verdicts."""

from __future__ import annotations

import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.defaults import default_repository
from triage.cli.output import exit_status, print_classification, print_error, status_line

if TYPE_CHECKING:
    from triage.github.urls import GitHubLink


@click.command()
@click.argument("target", metavar="PR|BRANCH|COMMIT|URL")
@options.repository(help="The repository, unless a URL names it.  [default: this checkout's]")
@options.database(help="Use the history in this database, and add to it.")
@options.as_json
@options.verdict_format(
    help="How to print the result. Markdown is the comment that the App would post."
)
@options.everything
@options.fail_on
def check(
    target: str,
    repo: str | None,
    db: str | None,
    as_json: bool,
    output_format: str,
    everything: bool,
    fail_on: str | None,
) -> None:
    """Triage a pull request by its number, a branch, a commit, or the URL of one of these, of a
    run or of a job. Nothing is written to GitHub.

    It needs GH_TOKEN, or a login of the `gh` command. Earlier attempts and the base branch's
    result are read too. For GitHub Enterprise Server, set TRIAGE_GITHUB_URL=https://HOST/api/v3.
    """
    from tempfile import TemporaryDirectory

    from triage.analysis.quarantine import QUARANTINE_PATH
    from triage.bot.sync.check import check_link
    from triage.bot.sync.importer import importer_for_command
    from triage.bot.sync.repo_settings import fetch_quarantine
    from triage.core.context import ANY_FILE
    from triage.github.auth import personal_api
    from triage.github.repository import RepositoryClient
    from triage.github.urls import PUBLIC_API, parse_api_url
    from triage.render.github.comment import render_comment
    from triage.store.database import Database
    from triage.views.pull_request import PullRequestSummary
    from triage.views.quarantined import apply_quarantine

    link, configured = _link(target, repo), os.environ.get("TRIAGE_GITHUB_URL", "").strip()
    api_url = parse_api_url(configured) if configured else link.api_url
    # A link or a remote could name any host: send GH_TOKEN only to github.com, the configured
    # server, or the one that runs this workflow.
    is_trusted = bool(configured) or api_url in (PUBLIC_API, os.environ.get("GITHUB_API_URL"))
    client = RepositoryClient(personal_api(api_url, is_trusted), link.repo)
    with (
        TemporaryDirectory() as folder,
        Database(db or str(Path(folder, "check.db")), create=True) as database,
        status_line() as update,
    ):
        importer = importer_for_command(client, database, print_error)
        checks = check_link(importer, link, lambda job: update(f"Reading {job.name}"))
    # With very many changed files, GitHub's list is cut off.
    may_edit = link.pull and {QUARANTINE_PATH, ANY_FILE} & set(client.changed_files(link.pull))
    proposed = fetch_quarantine(client, checks.sha) if may_edit else ""
    notes = apply_quarantine(checks, fetch_quarantine(client), proposed, datetime.now(UTC).date())
    classification = checks.classification
    output_format = "json" if as_json else output_format
    if output_format == "markdown":
        print(render_comment(PullRequestSummary(checks, notes), {}))
    else:
        print_classification(classification, output_format, everything=everything)
        for error in notes.errors:
            print_error(error)
    if checks.running:
        print_error(f"still running: {', '.join(checks.running)}")
    elif not classification.jobs:
        print_error(f"no job has a result for commit {checks.sha[:7]}")
    sys.exit(exit_status(classification, fail_on))


def _link(target: str, repo: str | None) -> GitHubLink:
    from triage.github import urls
    from triage.local.checkout import remotes

    if urls.is_link(target):
        link = urls.parse_link(target)
        if repo and repo.lower() != link.repo.lower():
            raise click.UsageError(f"The URL is in {link.repo}, but --repo is {repo}.")
        return link
    repo = repo or default_repository("a URL, or --repo OWNER/NAME")
    sites = (each.site for each in remotes() if each.repo.lower() == repo.lower())
    api_url = os.environ.get("GITHUB_API_URL") or urls.api_url_of_site(
        next(sites, "https://github.com")
    )
    return urls.link_in_repository(urls.parse_api_url(api_url), repo, target)
