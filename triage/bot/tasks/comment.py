"""Bring a pull request's comment and check run up to date with its head commit."""

from contextlib import suppress
from datetime import UTC, datetime

from triage.analysis.quarantine import QUARANTINE_PATH
from triage.bot.context import RepoTask
from triage.bot.sync.repo_settings import fetch_quarantine
from triage.core.context import ANY_FILE
from triage.github.api import GitHubError, GoneError
from triage.history.refresh import refresh_verdicts
from triage.render.github.annotations import annotations_of
from triage.render.github.comment import render_body, render_comment
from triage.render.opening_line import pull_request_opening_line
from triage.store import installed, posted, runs
from triage.store.workers import exclusively
from triage.views.checks import checks_of_pull
from triage.views.pull_request import PullRequestSummary
from triage.views.quarantined import apply_quarantine


def update_comment(task: RepoTask, number: int) -> None:
    if task.settings.comment or task.settings.check_run:
        with exclusively(task.database, f"pull {task.repo.id} {number}"):
            if summary := _summary_to_post(task, number):
                _post(task, number, summary)


def delete_duplicates(task: RepoTask, number: int) -> None:
    """Delete our comments on an issue or a pull request that were posted twice."""
    with exclusively(task.database, f"pull {task.repo.id} {number}"), suppress(GoneError):
        task.posts(number).delete_duplicates()


def load_summary(task: RepoTask, number: int) -> PullRequestSummary | None:
    """Return the pull request's summary with fresh verdicts, or None if the PR is not stored."""
    refresh_verdicts(task.database, task.repo.name)
    with task.database.reading() as connection:
        if (pull := runs.get_pull(connection, task.repo, number)) is None:
            return None
        checks = checks_of_pull(connection, task.repo, pull)
        quarantine = installed.quarantine(connection, task.repo)
        _, changed_files = runs.changed_files(connection, task.repo, number)
    # With very many changed files, GitHub's list is cut off.
    may_edit = QUARANTINE_PATH in changed_files or ANY_FILE in changed_files
    proposed = fetch_quarantine(task.client, checks.sha) if may_edit else ""
    notes = apply_quarantine(checks, quarantine, proposed, datetime.now(UTC).date())
    return PullRequestSummary(checks, notes)


def _summary_to_post(task: RepoTask, number: int) -> PullRequestSummary | None:
    """Return None if there is nothing to post or to update."""
    last_post = task.posts(number).last_post("comment" if task.settings.comment else "check")
    if (summary := load_summary(task, number)) is None:
        return None
    checks = summary.checks
    if last_post and last_post.sha == checks.sha:
        return summary
    if not (last_post or summary.is_worth_a_comment):
        # After a crash or a lost database, GitHub can have a comment that we have no record of.
        # Looking for it costs requests, so that waits until all jobs have ended.
        return summary if checks.runs and not checks.running else None
    # Webhooks arrive out of order, so ask GitHub which commit is really the head.
    pull = task.client.pull(number)
    with task.writing() as (connection, repo):
        runs.upsert_pull(connection, repo, pull)
    return load_summary(task, number) or summary


def _post(task: RepoTask, number: int, summary: PullRequestSummary) -> None:
    with task.database.reading() as connection:
        pull = runs.get_pull(connection, task.repo, number)
        issues = posted.issue_links(connection, task.repo)
        _, changed_files = runs.changed_files(connection, task.repo, number)
    posts, sha = task.posts(number), summary.checks.sha
    settings_error = task.installed.settings_error
    is_open = pull is not None and pull.is_open
    may_create = summary.is_worth_a_comment and is_open
    comment_error = None
    # A closed pull request's comment is not looked for if the database has lost it.
    if task.settings.comment and (is_open or posts.last_post("comment")):
        try:
            posts.comment(sha, render_comment(summary, issues, settings_error), may_create)
        except GitHubError as error:
            if error.is_transient:
                raise
            # A locked pull request refuses comments, but can still have a check run.
            comment_error = error
    if task.settings.check_run:
        title = pull_request_opening_line(summary)
        body = render_body(summary, issues, settings_error)
        posts.check_run(sha, title, body, annotations_of(summary, set(changed_files)), may_create)
    if comment_error:
        raise comment_error
