"""`triage run`: do once, with a token, what the GitHub App does all the time."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.output import CommandError
from triage.cli.workflow_step import api_url, own_workflow, variable

if TYPE_CHECKING:
    from triage.bot.single_pass.run import Trigger
    from triage.views.weekly.report import WeeklyReport


def _parse_link(text: str) -> str:
    if not text.startswith(("https://", "http://")) or set(text) & set(" <>()\r\n"):
        raise click.BadParameter(f"{text!r} is not a URL")
    return text


@click.command()
@options.repository(required=True, envvar="GITHUB_REPOSITORY", show_envvar=True)
@options.db
@options.flag("--dry-run", help="Print the posts. Change neither GitHub nor the database.")
@click.option(
    "--max-requests",
    type=click.IntRange(30),
    default=900,
    metavar="N",
    help="The most requests to GitHub. History gets up to half of them.",
)
@click.option(
    "--max-megabytes",
    type=click.IntRange(0),
    metavar="N",
    help="Delete old logs and history to keep a SQLite file this small, now and in later passes. "
    "0 keeps all.  [default: 25 for a new file]",
)
@options.file("--report", help="When the weekly report is posted, write it here as HTML too.")
@click.option(
    "--report-url", type=_parse_link, metavar="URL", help="Where the weekly issue links to for it."
)
@options.name("--login", help="The account of another App's token, such as NAME[bot].")
def run(
    repo: str,
    db: str,
    dry_run: bool,
    max_requests: int,
    max_megabytes: int | None,
    report: Path | None,
    report_url: str | None,
    login: str | None,
) -> None:
    """Catch up on a repository's runs and /triage commands, post comments, issues and the weekly
    report, and exit. Run it from a workflow or from cron.

    \b
    GITHUB_TOKEN or GH_TOKEN              the token to read and post with
    TRIAGE_GITHUB_URL or GITHUB_API_URL   the API, for GitHub Enterprise Server
    """
    from triage.bot.single_pass.metered_api import MeteredApi
    from triage.bot.single_pass.run import run_pass
    from triage.cli.run_summary import Summary
    from triage.github.auth import FixedToken
    from triage.store.sole_use import open_copy, open_for_sole_use

    if not (token := variable("GITHUB_TOKEN") or variable("GH_TOKEN")):
        raise CommandError(
            "set GITHUB_TOKEN or GH_TOKEN; in a workflow: `GITHUB_TOKEN: ${{ github.token }}`"
        )
    if report_url and not report:
        raise CommandError("--report-url needs --report")
    if report and (report.is_dir() or not os.access(report.parent, os.W_OK)):
        raise CommandError(f"cannot write the report to {report}")
    api = MeteredApi(api_url(), FixedToken(token), max_requests, print if dry_run else None)
    save_report = partial(_save_report, report, report_url) if report else None
    trigger = _trigger(repo)
    open_database = open_copy if dry_run else open_for_sole_use
    with _without_workflow_commands(), open_database(db) as database:
        outcome = run_pass(api, database, repo, trigger, login, save_report, max_megabytes)
        summary = Summary(repo, outcome, api)
        print(summary.as_text())
    if variable("GITHUB_ACTIONS"):
        print(*summary.annotations(), sep="\n")
    if file := variable("GITHUB_STEP_SUMMARY"):
        with Path(file).open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(summary.as_markdown())
    if summary.needs_a_person:
        raise click.exceptions.Exit(2)


def _trigger(repo: str) -> Trigger:
    """Return what GitHub's variables say of the workflow that this runs in."""
    from triage.bot.single_pass.run import Trigger

    workflow = own_workflow(repo)
    event, file = variable("GITHUB_EVENT_NAME") or None, variable("GITHUB_EVENT_PATH")
    if event != "workflow_run" or not file:
        return Trigger(workflow, event)
    try:
        payload = json.loads(Path(file).read_bytes())
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot read the event in GITHUB_EVENT_PATH: {error}") from None
    if not isinstance(payload, dict) or not {"repository", "workflow_run"} <= payload.keys():
        raise CommandError(f"GITHUB_EVENT_PATH: {file} is not a workflow_run event")
    return Trigger(workflow, event, payload)


def _save_report(file: Path, url: str | None, report: WeeklyReport) -> str | None:
    from triage.render.report import render_report

    file.write_bytes(render_report(report, "html").encode())
    return url


@contextmanager
def _without_workflow_commands() -> Iterator[None]:
    """Keep a runner from obeying a line such as `::error::`, which a post may quote from a log."""
    if not variable("GITHUB_ACTIONS"):
        yield
        return
    end = secrets.token_hex(16)
    print(f"::stop-commands::{end}", flush=True)
    try:
        yield
    finally:
        print(f"::{end}::", flush=True)
