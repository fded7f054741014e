"""Keep the stored repositories, and their settings, in step with GitHub."""

from datetime import UTC, datetime, timedelta

from triage.bot.context import BotContext, RepoTask, TokenClient
from triage.bot.sync.repo_settings import fetch_codeowners, fetch_quarantine, fetch_settings
from triage.core.settings import parse_settings
from triage.github import activity
from triage.github.api import GitHubError
from triage.github.app import AccessibleRepository, GitHubApp
from triage.store import installed, notes, repositories
from triage.store.database import Database
from triage.store.installed import InstalledRepo
from triage.store.task_queue import NO_INSTALLATION, drop_waiting, enqueue


def sync_all_installations(context: BotContext, _: int) -> None:
    """Queue a sync of each installation that GitHub or the database knows."""
    listed = context.github.installations() if isinstance(context.github, GitHubApp) else []
    with context.database.writing() as connection:
        stored = {repo.installation for repo in installed.all_repos(connection)}
        for installation in sorted(stored | {each.id for each in listed}):
            enqueue(connection, "installation", installation)


def sync_installation(context: BotContext, installation: int) -> None:
    """Add, rename and delete the installation's repositories, and queue a sweep of each."""
    database, github = context.database, context.github
    now = datetime.now(UTC).replace(microsecond=0)
    with database.reading() as connection:
        stored = installed.of_installation(connection, installation)
    if isinstance(github, TokenClient):
        # A token has no installation to list, so its repositories are those that events named.
        for repo in stored:
            _save_repository(database, installation, github.repository(repo.full_name), now)
        return
    if installation == NO_INSTALLATION:
        # `triage run` has read these. They keep their history until the App is installed on them.
        return
    try:
        details = github.installation(installation)
    except GitHubError as error:
        # A wrong API URL answers 404 too, so data is deleted only if the list agrees.
        if not error.is_gone or any(each.id == installation for each in github.installations()):
            raise
        with database.writing() as connection:
            installed.delete_installation(connection, installation)
        return
    if details.is_suspended:
        return
    listed = github.repositories(installation)
    # GitHub says when an installation was created, but not when a repository was added later.
    is_new = not any(repo.has_history for repo in stored)
    since = min(now, details.created) if is_new else now
    for each in listed:
        _save_repository(database, installation, each, since)
    removed = {repo.github_id for repo in stored} - {each.id for each in listed}
    if removed:
        # A change between two pages can hide a repository, and deleting is final, so list again.
        removed -= {each.id for each in github.repositories(installation)}
    for github_id in removed:
        with database.writing() as connection:
            current = installed.by_github_id(connection, github_id)
            if current and current.installation == installation:
                installed.delete_repo(connection, current)


def queue_sweep(context: BotContext, full_name: str, live_since: datetime) -> InstalledRepo:
    """Queue a sweep of a repository that is read with a token, and first its history if it is new.

    A new repository's runs and commands from before `live_since` get no comments and no answers.
    For a stored repository this makes no request.
    """
    assert isinstance(context.github, TokenClient)
    with context.database.writing() as connection:
        for repo in installed.of_installation(connection, NO_INSTALLATION):
            if repo.has_history and repo.full_name.lower() == full_name.lower():
                enqueue(connection, "sweep", repo)
                return repo
    listed = context.github.repository(full_name)
    return _save_repository(context.database, NO_INSTALLATION, listed, live_since)


def _save_repository(
    database: Database, installation: int, listed: AccessibleRepository, since: datetime
) -> InstalledRepo:
    with database.writing() as connection:
        repo = installed.save(connection, listed.id, installation, listed.full_name, since)
        if listed.is_archived:
            # Nothing can run or be posted there, but its stored logs must still expire.
            drop_waiting(connection, repo.repo_id, keep="prune")
            enqueue(connection, "prune", repo, timedelta(days=1).total_seconds())
            return repo
        if not repo.has_history:
            installed.change(connection, repo.repo_id, live_since=min(since, repo.live_since))
            enqueue(connection, "history", repo)
        enqueue(connection, "sweep", repo)
    return repo


def load_settings(task: RepoTask, as_of: datetime | None = None) -> None:
    """Read the settings, the quarantine file, CODEOWNERS and the default branch from GitHub."""
    before = task.installed
    # `as_of` is a time on GitHub's clock, which may be ahead of this machine's.
    loaded_at = max(datetime.now(UTC), as_of or before.live_since)
    found = fetch_settings(task.client, before.settings)
    owners, quarantine = fetch_codeowners(task.client), fetch_quarantine(task.client)
    with task.writing() as (connection, repo):
        has_other_entries = quarantine != installed.quarantine(connection, repo)
        if has_other_entries:
            installed.change(connection, repo.id, quarantine=quarantine)
        watched = parse_settings(found.settings).watch
        repositories.set_branches(connection, repo, found.default_branch, watched)
        settings = {"settings": found.settings, "settings_error": found.error}
        installed.change(connection, repo.id, configured=loaded_at, codeowners=owners, **settings)
        if (found.settings, found.error) != (before.settings, before.settings_error):
            enqueue(connection, "issues", before)
    task.reload()
    if has_other_entries:
        task.refresh_comments()


def reload_settings_if_pushed(task: RepoTask, unless_since: datetime | None) -> None:
    """Load the settings if a push may have changed them, unless they were checked recently.

    Asking about pushes costs one request, and loading costs up to six.
    """
    now, loaded_at = datetime.now(UTC), task.installed.configured
    if loaded_at and unless_since and loaded_at >= unless_since:
        return
    branch, last_push = activity.default_branch_and_last_push(task.client)
    with task.database.reading() as connection:
        known = task.repo.default_branch, notes.get_time(connection, task.repo.id, "last push")
    if loaded_at and (branch, last_push) == known:
        task.update_installed(configured=max(now, loaded_at))
        return
    load_settings(task)
    with task.writing() as (connection, repo):
        notes.save_time(connection, repo.id, "last push", last_push)


def ensure_settings_loaded(task: RepoTask, as_of: datetime | None = None) -> None:
    """Load the settings if that has never been done, or not since `as_of`."""
    loaded_at = task.installed.configured
    if loaded_at is None or (as_of and as_of > loaded_at):
        load_settings(task, as_of)
