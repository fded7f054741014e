"""Credentials for GitHub's API: a person's token, the App's key, or an installation's token."""

import os
import subprocess
import threading
import time
from datetime import datetime
from urllib.parse import urlsplit

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github.Auth import AppAuth

from triage.core.failure import InputError
from triage.github.api import Api, Credentials
from triage.github.urls import is_enterprise_server, web_url

_RENEW_SECONDS_BEFORE_EXPIRY = 120


class FixedToken(Credentials):
    def __init__(self, token: str | None) -> None:
        self._token = token

    def token(self) -> str | None:
        return self._token


class AppKey(Credentials):
    """Authenticates as the App itself, with a new JSON Web Token for each request."""

    def __init__(self, app_id: str, private_key: str) -> None:
        try:
            key = load_pem_private_key(private_key.encode(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise InputError("the App's private key is not the RSA .pem file that GitHub gives out")
        # Given the key as text, PyGithub would parse it again for each token, which is slow.
        self._auth = AppAuth(app_id, sign_func=lambda claims: jwt.encode(claims, key, "RS256"))

    def token(self) -> str:
        return self._auth.create_jwt()


class InstallationToken(Credentials):
    """An installation's access token, which is replaced shortly before it expires."""

    def __init__(self, app_api: Api, installation: int) -> None:
        self._app_api = app_api
        self._path = f"/app/installations/{installation}/access_tokens"
        self._lock = threading.Lock()
        self._token, self._expires = "", 0.0

    def token(self) -> str:
        with self._lock:
            if time.time() > self._expires - _RENEW_SECONDS_BEFORE_EXPIRY:
                created = self._app_api.write("POST", self._path, {})
                self._token = created["token"]
                self._expires = datetime.fromisoformat(created["expires_at"]).timestamp()
            return self._token

    def renew(self) -> bool:
        self._expires = 0.0
        return True


def personal_api(url: str, is_configured: bool = True) -> Api:
    """Return the API with the token from the environment, or else from the `gh` command.

    `is_configured` is False if the host comes only from a pasted link. Such a host could be
    anybody's, so it gets no token but the one that `gh` has stored for it.
    """
    token = _token_from_environment(url) if is_configured else None
    token = token or _token_from_gh(urlsplit(web_url(url)).netloc)
    if token:
        return Api(url, FixedToken(token))
    if not is_configured:
        host = urlsplit(url).netloc
        raise InputError(f"to send your token to {host}, set TRIAGE_GITHUB_URL={url}")
    raise InputError("GitHub gives out logs only with a token: set GH_TOKEN, or `gh auth login`")


def _token_from_environment(url: str) -> str | None:
    names = ["GH_TOKEN", "GITHUB_TOKEN"]
    if is_enterprise_server(url):
        names.insert(0, "GH_ENTERPRISE_TOKEN")
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def _token_from_gh(host: str) -> str | None:
    command = ["gh", "auth", "token", "--hostname", host]
    # If the environment holds an enterprise token, `gh` returns it for any host.
    env = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
    try:
        output = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=20, env=env)
    except (OSError, subprocess.SubprocessError):
        return None
    return output.decode().strip()
