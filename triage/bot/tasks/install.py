"""Keep the list of repositories, and their settings, as GitHub has them."""

from __future__ import annotations

from datetime import UTC, datetime

from triage.bot.kinds import enqueue
from triage.bot.service import RepoTask, Service
from triage.bot.sync.configure import read_codeowners, read_configuration
from triage.core.settings import parse_settings
from triage.github.errors import GitHubError
from triage.store import installed, repositories


def check_all(service: Service, _: int) -> None:
    listed = {each["id"] for each in service.app.api.pages("/app/installations")}
    with service.database.writing() as connection:
        for each in sorted(listed | {home.installation for home in installed.where(connection)}):
            enqueue(connection, "installation", each)


def check_installation(service: Service, installation: int) -> None:
    database = service.database
    with database.reading() as connection:
        before = installed.of_installation(connection, installation)
    try:
        given = service.app.api.get(f"/app/installations/{installation}")
    except GitHubError as error:
        # A wrong URL answers 404 too, and must not cost anybody's data.
        if not (error.is_gone and _is_unlisted(service, installation)):
            raise
        with database.writing() as connection:
            installed.forget_installation(connection, installation)
        return
    if given.get("suspended_at"):
        return
    api = service.app.as_installation(installation)
    listed = list(api.pages("/installation/repositories", "repositories"))
    # GitHub does not say when a repository was added to an older installation.
    is_first = not any(home.has_history for home in before)
    now = datetime.now(UTC).replace(microsecond=0)
    since = min(now, datetime.fromisoformat(given["created_at"])) if is_first else now
    for repo in listed:
        with database.writing() as connection:
            installed.save(connection, repo["id"], installation, repo["full_name"], since)
            home = installed.by_github_id(connection, repo["id"])
            assert home
            if not home.has_history:
                installed.change(connection, home.repo_id, live_since=min(since, home.live_since))
                enqueue(connection, "history", home)
            if not repo.get("archived"):
                enqueue(connection, "sweep", home)
    gone = {home.github_id for home in before} - {repo["id"] for repo in listed}
    if gone:
        # A change between two pages hides a repository, and nothing brings its data back.
        gone -= {repo["id"] for repo in api.pages("/installation/repositories", "repositories")}
    for github_id in gone:
        with database.writing() as connection:
            current = installed.by_github_id(connection, github_id)
            if current and current.installation == installation:
                installed.forget(connection, current)


def _is_unlisted(service: Service, installation: int) -> bool:
    return all(each["id"] != installation for each in service.app.api.pages("/app/installations"))


def configure(site: RepoTask, as_of: datetime | None = None) -> None:
    began = max(datetime.now(UTC), as_of or site.home.live_since)
    found = read_configuration(site.remote, site.home.settings)
    owners = read_codeowners(site.remote)
    with site.database.writing() as connection:
        repo = repositories.hold(connection, site.repo)
        watched = parse_settings(found.settings).watch
        repositories.set_branches(connection, repo, found.default_branch, watched)
        facts = {"settings": found.settings, "settings_error": found.error, "codeowners": owners}
        installed.change(connection, repo.id, configured=began, **facts)
        if (found.settings, found.error) != (site.home.settings, site.home.settings_error):
            enqueue(connection, "issues", site.home)
    site.reload()


def ensure_configured(site: RepoTask, as_of: datetime | None = None) -> None:
    """Read the settings, unless that has been done since `as_of`."""
    known = site.home.configured
    if known is None or (as_of and as_of > known):
        configure(site, as_of)
