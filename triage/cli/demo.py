"""`triage demo`."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.browse import clusters
from triage.cli.output import show

if TYPE_CHECKING:
    from triage.core.context import Repository
    from triage.store.database import Database
    from triage.views.pull_request import Checks


@click.command(short_help="Play two weeks of sample history, and show the verdicts.")
@click.option(
    "--out",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    default="triage-demo",
    show_default=True,
    help="Where to write the sample comment, issues and report.",
)
@click.pass_context
def demo(context: click.Context, out: Path) -> None:
    """Play two weeks of sample history through the real pipeline, in a temporary database."""
    from tempfile import TemporaryDirectory

    from triage.cli.demo_history import play
    from triage.store.database import Database

    now = datetime.now(UTC)
    with TemporaryDirectory() as folder:
        db = str(Path(folder) / "demo.db")
        with Database(db, create=True) as database:
            repo, checks = play(database, now)
            samples = _samples(database, repo, checks, now)
        print("This is sample data: two weeks of CI in a made-up repository.\n")
        print("$ triage clusters")
        context.invoke(clusters, db=db)
    print("\nA pull request has just gone red. Is it the author's change?\n")
    show(checks.triage, "text")
    out.mkdir(parents=True, exist_ok=True)
    print("\nWhat the GitHub App would post:")
    for name, (what, text) in samples.items():
        (out / name).write_text(text, encoding="utf-8")
        print(f"  {what:18} {(out / name).absolute()}")


def _samples(
    database: Database, repo: Repository, checks: Checks, now: datetime
) -> dict[str, tuple[str, str]]:
    """By file name: what it is, and its text."""
    from triage.cli import demo_history as sample
    from triage.render.github.comment import render_comment
    from triage.render.github.issue import render_issue
    from triage.render.markdown import code
    from triage.render.report import render_report
    from triage.store.posted import IssueLink
    from triage.views.standing import Standings
    from triage.views.weekly.weekly import weekly_report

    links: dict[str, IssueLink] = {}
    pages = []
    for number, wanted in enumerate(sample.issues(database, repo, now), 1):
        links |= dict.fromkeys(wanted.clusters, IssueLink(number, "issues.md", is_open=True))
        text = render_issue(wanted, f"https://github.example/{repo.name}", mention_owners=False)
        pages.append(f"## Issue {number}: {code(text.title)}\n\n{text.body}\n")
    report = weekly_report(database, repo.name, now, codeowners=sample.codeowners())
    return {
        "comment.md": ("the PR comment", render_comment(Standings(checks), links) + "\n"),
        "issues.md": ("the issues", "\n".join(pages)),
        "report.html": ("the weekly report", render_report(report, "html")),
    }
