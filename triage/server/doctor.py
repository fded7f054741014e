"""Check that the App can work, and say how to mend what cannot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from triage.core.failure import InputError
from triage.github.api import Json
from triage.github.errors import GitHubError
from triage.github.logins import GitHubApp
from triage.server.config import Config
from triage.server.manifest import manifest
from triage.store import installed, workers
from triage.store.database import Database, database_url

_LEVELS = (None, "read", "write", "admin")
_SETTINGS = "in the App's settings on GitHub"


@dataclass(frozen=True, slots=True)
class CheckResult:
    subject: str
    finding: str
    remedy: str | None = None
    """None if all is well."""


def examine(config: Config) -> Iterator[CheckResult]:
    try:
        app = config.app()
        given = app.api.get("/app")
    except InputError as error:
        yield CheckResult("credentials", str(error), _remedy_for_login(error))
    else:
        yield CheckResult("credentials", f"logged in as {given['slug']} at {app.api.url}")
        try:
            yield from _permissions(app, given)
            yield _webhook(app)
        except InputError as error:
            yield CheckResult("GitHub", str(error), "Try again later.")
    if not config.webhook_secret:
        remedy = f"Set it to the webhook secret {_SETTINGS}."
        yield CheckResult("webhook", "TRIAGE_WEBHOOK_SECRET is not set", remedy)
    yield from _database(config)


def _remedy_for_login(error: InputError) -> str:
    if isinstance(error, GitHubError) and error.status != 401:
        return (
            "Check the network, and TRIAGE_GITHUB_URL: https://HOST/api/v3 for a server of yours."
        )
    return (
        "Run `triage setup`, or set TRIAGE_APP_ID and TRIAGE_PRIVATE_KEY_FILE to the id and a key "
        "of one App. This machine's clock must be right to a minute."
    )


def _permissions(app: GitHubApp, given: Json) -> Iterator[CheckResult]:
    if lacking := _lacking(given):
        remedy = f"Add them under Permissions & events, {_SETTINGS}."
        yield CheckResult("permissions", f"the App lacks {lacking}", remedy)
    else:
        may_rerun = given["permissions"].get("actions") == "write"
        reruns = "re-runs too" if may_rerun else "re-runs would need `actions: write`"
        yield CheckResult("permissions", f"all that is needed; {reruns}")
    listed = list(app.api.pages("/app/installations"))
    if not listed:
        remedy = f"Install it at {given['html_url']}/installations/new"
        yield CheckResult("installations", "the App is not installed anywhere", remedy)
    for each in listed:
        account = (each["account"] or {}).get("login", each["id"])
        if each.get("suspended_at"):
            yield CheckResult("installations", f"{account} is suspended", f"See {each['html_url']}")
        elif not lacking and (own := _lacking(each)):
            remedy = f"An owner must accept them at {each['html_url']}"
            yield CheckResult("installations", f"{account} has not granted {own}", remedy)
        else:
            yield CheckResult("installations", f"installed on {account}")


def _lacking(given: Json) -> str:
    wanted = manifest()
    permissions = [
        f"{name}: {level}"
        for name, level in wanted["default_permissions"].items()
        if _LEVELS.index(given["permissions"].get(name)) < _LEVELS.index(level)
    ]
    events = [f"the event {n}" for n in wanted["default_events"] if n not in given["events"]]
    return ", ".join(permissions + events)


def _webhook(app: GitHubApp) -> CheckResult:
    try:
        hook = app.api.get("/app/hook/config")
    except GitHubError as error:
        if not error.is_gone:
            raise
        hook = {}
    if not (url := hook.get("url")):
        return CheckResult("webhook", "the App has none", f"Set https://HOST/webhook {_SETTINGS}.")
    last = next(islice(app.api.pages("/app/hook/deliveries"), 1), None)
    if last is None:
        return CheckResult("webhook", f"GitHub has sent nothing to {url} yet")
    if 200 <= (status := last["status_code"]) < 300:
        return CheckResult("webhook", f"the last event reached {url}")
    remedy = {
        401: f"TRIAGE_WEBHOOK_SECRET differs from the secret {_SETTINGS}: make them equal.",
        404: "The address must lead to /webhook of `triage serve`.",
    }.get(status, "Start `triage serve`, and make that address lead to it.")
    answer = f"was answered with {status}" if status else "got no answer"
    return CheckResult("webhook", f"the last event to {url} {answer}", remedy)


def _database(config: Config) -> Iterator[CheckResult]:
    start = "Start `triage serve`, with the same TRIAGE_DB and in the same folder."
    try:
        url = database_url(config.db)
        if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
            yield CheckResult("database", f"{url.database} does not exist yet", start)
            return
        with Database(config.db) as database, database.writing() as connection:
            homes, alive = installed.where(connection), workers.alive(connection)
    except InputError as error:
        yield CheckResult(
            "database", str(error), "Set TRIAGE_DB to a writable file, or a server's URL."
        )
        return
    yield CheckResult("database", f"{database.label} can be written")
    yield CheckResult("workers", f"{len(alive)} running", None if alive else start)
    for home in homes:
        if home.settings_error:
            yield CheckResult(home.full_name, home.settings_error, "Mend it on the default branch.")
