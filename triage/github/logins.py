"""The ways to log in: as a person, as the App, and as one of its installations."""

from __future__ import annotations

import os
import subprocess
import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth

from triage.core.failure import InputError
from triage.github.api import Api, is_enterprise_server, web_url
from triage.github.dry_run import DryApi

_RENEW_BEFORE_SECONDS = 120


class FixedToken:
    def __init__(self, token: str | None) -> None:
        self._token = token

    def token(self) -> str | None:
        return self._token

    def renew(self) -> bool:
        return False


def personal_api(url: str, is_configured: bool = True) -> Api:
    """With the token of the environment, or else that of the `gh` command.

    A host that only a pasted link names gets no token but the one that `gh` has for it.
    """
    names = ["GH_ENTERPRISE_TOKEN"] * is_enterprise_server(url) + ["GH_TOKEN", "GITHUB_TOKEN"]
    names *= is_configured
    tokens = (os.environ.get(name, "").strip() for name in names)
    token = next(filter(None, tokens), None) or _token_of_gh(urlsplit(web_url(url)).netloc)
    if not (token or is_configured):
        raise InputError(
            f"to send your token to {urlsplit(url).netloc}, set TRIAGE_GITHUB_URL={url}"
        )
    if not token:
        raise InputError(
            "GitHub gives out logs only with a token: set GH_TOKEN, or `gh auth login`"
        )
    return Api(url, FixedToken(token))


def _token_of_gh(host: str) -> str | None:
    command = ["gh", "auth", "token", "--hostname", host]
    # `gh` would give an enterprise token of the environment to any host.
    plain = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=20, check=True, env=plain
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()


class GitHubApp:
    def __init__(
        self, url: str, app_id: str, private_key: str, dry_run: Callable[[str], None] | None = None
    ) -> None:
        """`dry_run` is shown each change to a repository, and the change is not made."""
        try:
            key = load_pem_private_key(private_key.encode(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise InputError("the App's private key is not the RSA .pem file that GitHub gives out")

        def sign(claims: dict[str, Any]) -> str:
            return jwt.encode(claims, key, "RS256")

        self.id, self._dry_run = app_id, dry_run
        self.api = Api(url, _AppLogin(Auth.AppAuth(app_id, sign_func=sign)))
        self._installations: dict[int, Api] = {}

    @cached_property
    def bot(self) -> str:
        """The login under which it posts."""
        return f"{self.api.get('/app')['slug']}[bot]"

    def as_installation(self, installation: int) -> Api:
        url, login = self.api.url, _InstallationLogin(self.api, installation)
        api = DryApi(url, login, self._dry_run) if self._dry_run else Api(url, login)
        return self._installations.setdefault(installation, api)


class _AppLogin:
    def __init__(self, auth: Auth.AppAuth) -> None:
        self._auth = auth

    def token(self) -> str:
        return self._auth.create_jwt()

    def renew(self) -> bool:
        return False


class _InstallationLogin:
    def __init__(self, app: Api, installation: int) -> None:
        self._app, self._path = app, f"/app/installations/{installation}/access_tokens"
        self._lock = threading.Lock()
        self._token, self._expires = "", 0.0

    def token(self) -> str:
        with self._lock:
            if time.time() > self._expires - _RENEW_BEFORE_SECONDS:
                made = self._app.write("POST", self._path, {})
                self._token = made["token"]
                self._expires = datetime.fromisoformat(made["expires_at"]).timestamp()
            return self._token

    def renew(self) -> bool:
        self._expires = 0.0
        return True
