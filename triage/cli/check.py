"""`triage check`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from triage.cli import options
from triage.cli.output import complain, show, status_line


@click.command(short_help="Triage a run, a job or a pull request on GitHub.")
@click.argument("url")
@click.option("--db", metavar="DB", help="Use, and add to, the history that `triage sync` loaded.")
@options.as_json
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    help="How to print the result. Markdown is the comment that the App would post.",
)
@options.everything
@options.fail_on
def check(
    url: str, db: str | None, as_json: bool, form: str, everything: bool, fail_on: str | None
) -> None:
    """Triage the run, job or pull request at URL. Nothing is written to GitHub.

    It needs GH_TOKEN, or a login of the `gh` command. Earlier attempts and the base branch's
    result are read too. For GitHub Enterprise Server, set TRIAGE_GITHUB_URL=https://HOST/api/v3.
    """
    from tempfile import TemporaryDirectory

    from triage.bot.sync.configure import collector_for
    from triage.bot.sync.look import look_at
    from triage.github.api import PUBLIC_API, checked_url
    from triage.github.link import parse_link
    from triage.github.logins import personal_api
    from triage.github.remote import Remote
    from triage.render.github.comment import render_comment
    from triage.store.database import Database
    from triage.views.standing import Standings

    link, configured = parse_link(url), os.environ.get("TRIAGE_GITHUB_URL", "").strip()
    api_url = checked_url(configured) if configured else link.api_url
    remote = Remote(personal_api(api_url, bool(configured) or api_url == PUBLIC_API), link.repo)
    with (
        TemporaryDirectory() as folder,
        Database(db or str(Path(folder, "check.db")), create=True) as database,
        status_line() as update,
    ):
        collector = collector_for(remote, database, complain)
        checks = look_at(collector, link, lambda job: update(f"Reading {job.name}"))
    triage = checks.triage
    if form == "markdown" and not as_json:
        print(render_comment(Standings(checks), {}))
    else:
        show(triage, "json" if as_json else form, everything=everything)
    if checks.running:
        complain(f"still running: {', '.join(checks.running)}")
    elif not triage.jobs:
        complain(f"no job has a result for commit {checks.sha[:7]}")
    sys.exit(options.exit_status(triage, fail_on))
