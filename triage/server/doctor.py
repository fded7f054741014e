"""Check that the App can work, and say how to fix what does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from triage.core.failure import InputError
from triage.github.api import GitHubError
from triage.github.app import AppInstallation, AppRegistration, GitHubApp
from triage.server.config import Config
from triage.server.manifest import manifest
from triage.store import installed, workers
from triage.store.database import Database, database_url

_LEVELS = (None, "read", "write", "admin")
_IN_APP_SETTINGS = "in the App's settings on GitHub"
_OPTIONAL_PERMISSIONS = ("members",)


@dataclass(frozen=True, slots=True)
class CheckResult:
    subject: str
    finding: str
    remedy: str | None = None
    """What the user should do, or None if the check passed."""
    is_optional: bool = False
    """Whether the App can work without the remedy."""


def examine(config: Config) -> Iterator[CheckResult]:
    try:
        app = config.app()
        registration = app.registration()
    except InputError as error:
        yield CheckResult("credentials", str(error), _remedy_for_login(error))
    else:
        yield CheckResult("credentials", f"logged in as {registration.slug} at {app.api.url}")
        try:
            yield from _check_permissions(app, registration)
            yield _check_webhook(app)
        except InputError as error:
            yield CheckResult("GitHub", str(error), "Try again later.")
    if not config.webhook_secret:
        remedy = f"Set it to the webhook secret {_IN_APP_SETTINGS}."
        yield CheckResult("webhook", "TRIAGE_WEBHOOK_SECRET is not set", remedy)
    yield from _check_database(config)


def _remedy_for_login(error: InputError) -> str:
    if isinstance(error, GitHubError) and error.status != 401:
        return (
            "Check the network, and TRIAGE_GITHUB_URL: https://HOST/api/v3 for a server of yours."
        )
    return (
        "Run `triage setup`, or set TRIAGE_APP_ID and TRIAGE_PRIVATE_KEY_FILE to the id and a key "
        "of one App. This machine's clock must be right to a minute."
    )


def _check_permissions(app: GitHubApp, registration: AppRegistration) -> Iterator[CheckResult]:
    remedy: str | None
    if missing := _missing_access(registration):
        remedy = f"Add them under Permissions & events, {_IN_APP_SETTINGS}."
        yield CheckResult("permissions", f"the App lacks {missing}", remedy)
    else:
        may_rerun = registration.permissions.get("actions") == "write"
        reruns = "re-runs too" if may_rerun else "re-runs would need `actions: write`"
        yield CheckResult("permissions", f"all that is needed; {reruns}")
    listed = app.installations()
    if not listed:
        remedy = f"Install it at {registration.html_url}/installations/new"
        yield CheckResult("installations", "the App is not installed anywhere", remedy)
    for each in listed:
        finding, remedy = f"installed on {each.account}", None
        if each.is_suspended:
            finding, remedy = f"{each.account} is suspended", f"See {each.html_url}"
        elif not missing and (not_granted := _missing_access(each)):
            finding = f"{each.account} has not granted {not_granted}"
            remedy = f"An owner must accept them at {each.html_url}"
        yield CheckResult("installations", finding, remedy)
        if each.is_organization and "members" not in each.permissions:
            yield _teams_not_notified(registration, each)


def _teams_not_notified(app: AppRegistration, installation: AppInstallation) -> CheckResult:
    finding = (
        f"{installation.account} has not granted members: read, "
        "so teams in CODEOWNERS are named in issues but not notified"
    )
    remedy = f"An owner must accept it at {installation.html_url}"
    if "members" not in app.permissions:
        remedy = f"Add it under Organization permissions, {_IN_APP_SETTINGS}. {remedy}"
    return CheckResult("installations", finding, remedy, is_optional=True)


def _missing_access(grantee: AppRegistration | AppInstallation) -> str:
    """List the needed permissions and events that the App, or an installation, does not have."""
    needed = manifest()
    missing = [
        f"{name}: {level}"
        for name, level in needed["default_permissions"].items()
        if name not in _OPTIONAL_PERMISSIONS
        and _LEVELS.index(grantee.permissions.get(name)) < _LEVELS.index(level)
    ]
    events = [name for name in needed["default_events"] if name not in grantee.events]
    return ", ".join(missing + [f"the event {name}" for name in events])


def _check_webhook(app: GitHubApp) -> CheckResult:
    if not (url := app.webhook_url()):
        remedy = f"Set https://HOST/webhook {_IN_APP_SETTINGS}."
        return CheckResult("webhook", "the App has none", remedy)
    if (status := app.last_delivery_status()) is None:
        return CheckResult("webhook", f"GitHub has sent nothing to {url} yet")
    if 200 <= status < 300:
        return CheckResult("webhook", f"the last event reached {url}")
    remedy = {
        401: f"TRIAGE_WEBHOOK_SECRET differs from the secret {_IN_APP_SETTINGS}: make them equal.",
        404: "The address must lead to /webhook of `triage serve`.",
    }.get(status, "Start `triage serve`, and make that address lead to it.")
    answer = f"was answered with {status}" if status else "got no answer"
    return CheckResult("webhook", f"the last event to {url} {answer}", remedy)


def _check_database(config: Config) -> Iterator[CheckResult]:
    start = "Start `triage serve`, with the same TRIAGE_DB and in the same folder."
    try:
        url = database_url(config.db)
        if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
            yield CheckResult("database", f"{url.database} does not exist yet", start)
            return
        with Database(config.db) as database, database.writing() as connection:
            repos, alive = installed.all_repos(connection), workers.alive(connection)
    except InputError as error:
        remedy = "Set TRIAGE_DB to a writable file, or a server's URL."
        yield CheckResult("database", str(error), remedy)
        return
    yield CheckResult("database", f"{database.label} can be written")
    yield CheckResult("workers", f"{len(alive)} running", None if alive else start)
    for repo in repos:
        if repo.settings_error:
            yield CheckResult(repo.full_name, repo.settings_error, "Mend it on the default branch.")
