"""The server's settings, from the environment or the file that `triage setup` wrote."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from triage.core.env_file import check_encodable, read_env_file
from triage.core.failure import InputError
from triage.github.app import GitHubApp
from triage.github.urls import PUBLIC_API, parse_api_url

ENV_FILE = Path("triage.env")


def load_env_file(file: Path | None) -> None:
    """Copy the file's variables into the environment, except those that are already set."""
    if file is None and not ENV_FILE.is_file():
        return
    for name, value in read_env_file(file or ENV_FILE).items():
        if not os.environ.get(name):
            check_encodable(file or ENV_FILE, name, value)
            os.environ[name] = value


def github_url(option: str | None = None) -> str:
    return parse_api_url(option or _variable("TRIAGE_GITHUB_URL") or PUBLIC_API)


def dashboard_password() -> str:
    return _variable("TRIAGE_DASHBOARD_PASSWORD")


@dataclass(frozen=True, slots=True)
class Config:
    app_id: str
    webhook_secret: str = field(repr=False)
    github_url: str
    db: str = field(repr=False)
    sentry_dsn: str = field(repr=False)
    sweep_seconds: float

    @classmethod
    def from_environment(cls) -> Config:
        sweep = _variable("TRIAGE_SWEEP_SECONDS") or "600"
        if not (sweep.isascii() and sweep.isdigit() and 1 <= int(sweep) <= 86_400):
            raise InputError("TRIAGE_SWEEP_SECONDS must be a whole number from 1 to 86400")
        return cls(
            app_id=_variable("TRIAGE_APP_ID"),
            webhook_secret=_variable("TRIAGE_WEBHOOK_SECRET"),
            github_url=github_url(),
            db=_variable("TRIAGE_DB") or "triage.db",
            sentry_dsn=_variable("SENTRY_DSN"),
            sweep_seconds=int(sweep),
        )

    def app(self, dry_run: Callable[[str], None] | None = None) -> GitHubApp:
        """Return the App's client. With `dry_run`, writes are passed to that and not sent."""
        if not self.app_id:
            raise InputError("TRIAGE_APP_ID is not set; `triage setup` creates the App")
        if not (key := _private_key()):
            raise InputError("neither TRIAGE_PRIVATE_KEY_FILE nor TRIAGE_PRIVATE_KEY is set")
        return GitHubApp(self.github_url, self.app_id, key, dry_run)

    def secret(self) -> bytes:
        if not self.webhook_secret:
            raise InputError(
                "TRIAGE_WEBHOOK_SECRET is not set, and without it anyone could send events"
            )
        return self.webhook_secret.encode()


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _private_key() -> str:
    if not (file := _variable("TRIAGE_PRIVATE_KEY_FILE")):
        # Most ways to set a variable cannot hold a line break, so `\n` may stand for one.
        return _variable("TRIAGE_PRIVATE_KEY").replace("\\n", "\n")
    try:
        return Path(file).expanduser().read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read TRIAGE_PRIVATE_KEY_FILE {file}: {error.strerror}") from None
