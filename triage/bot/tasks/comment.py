"""Bring a pull request's comment and check run up to date with its head commit."""

from __future__ import annotations

from triage.bot.service import RepoTask
from triage.github.errors import GitHubError
from triage.history.refresh import refresh_verdicts
from triage.render.github.comment import render_comment, render_summary
from triage.render.github.notes import notes_of
from triage.store import posted, repositories, runs
from triage.store.workers import exclusively
from triage.views.pull_request import of_pull
from triage.views.standing import Standings


def update_comment(site: RepoTask, number: int) -> None:
    if site.settings.comment or site.settings.check_run:
        with exclusively(site.database, f"pull {site.repo.id} {number}"):
            _update(site, number)


def standings_of(site: RepoTask, number: int) -> Standings | None:
    refresh_verdicts(site.database, site.repo.name)
    with site.database.reading() as connection:
        pull = runs.get_pull(connection, site.repo, number)
        return Standings(of_pull(connection, site.repo, pull)) if pull else None


def _update(site: RepoTask, number: int) -> None:
    posts, settings = site.posts(number), site.settings
    last = posts.known("comment" if settings.comment else "check")
    if (standings := standings_of(site, number)) is None:
        return
    # A comment that the ledger lacks, after a kill or a lost database, is looked for at the end.
    checks = standings.checks
    if not (last or standings.is_news or (checks.runs and not checks.running)):
        return
    if (last and last.sha != checks.sha) or (not last and standings.is_news):
        standings = _of_true_head(site, number) or standings
    with site.database.reading() as connection:
        pull = runs.get_pull(connection, site.repo, number)
        issues = posted.links(connection, site.repo)
        changed = set(runs.changed_files(connection, site.repo, number)[1])
    sha, error = standings.checks.sha, site.home.settings_error
    may_create = standings.is_news and pull is not None and pull.is_open
    refusal = None
    try:
        if settings.comment:
            posts.comment(sha, render_comment(standings, issues, error), may_create)
    except GitHubError as raised:
        # A locked pull request takes no comment, and can still have a check run.
        refusal = raised
    if settings.check_run:
        summary, notes = render_summary(standings, issues, error), notes_of(standings, changed)
        posts.check_run(sha, standings.answer(), summary, notes, may_create)
    if refusal:
        raise refusal


def _of_true_head(site: RepoTask, number: int) -> Standings | None:
    """Events come out of order, so GitHub is asked before a comment moves to another commit."""
    pull = site.remote.pull(number)
    with site.database.writing() as connection:
        runs.note_pull(connection, repositories.hold(connection, site.repo), pull)
    return standings_of(site, number)
