"""Clients for the fake's own tests."""

import json
import time
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import jwt
import pytest
from github import Auth, GithubException

QUICK = {"seconds_between_requests": 0, "seconds_between_writes": 0, "retry": None}


def app_jwt(gh, key=None, *, issued=-60, expires=300, issuer=None):
    now = int(time.time())
    claims = {"iat": now + issued, "exp": now + expires, "iss": str(issuer or gh.app.id)}
    return jwt.encode(claims, key or gh.app.key, "RS256")


def app_auth(gh):
    # Signing with the key object saves parsing the PEM for every request.
    return Auth.AppAuth(gh.app.id, sign_func=lambda claims: jwt.encode(claims, gh.app.key, "RS256"))


def send(method, url, token=None, body=None, headers=None):
    """Send one request, with no retry and no redirect."""
    target = urlsplit(url)
    headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
    content = json.dumps(body) if isinstance(body, dict) else body
    connection = HTTPConnection(target.netloc, timeout=10)
    connection.request(method, f"{target.path}?{target.query}", content, headers)
    response = connection.getresponse()
    data = response.read()
    connection.close()
    parsed = json.loads(data) if "json" in response.headers.get("Content-Type", "") else None
    return SimpleNamespace(status=response.status, headers=response.headers, data=data, json=parsed)


def ask_for_token(repo, **narrowing):
    url = f"{repo.gh.api_url}/app/installations/{repo.installation.id}/access_tokens"
    return send("POST", url, app_jwt(repo.gh), narrowing)


def token_for(repo, **narrowing):
    return ask_for_token(repo, **narrowing).json["token"]


def error_status(function, *arguments, **options):
    """Return the status with which a PyGithub call fails."""
    with pytest.raises(GithubException) as caught:
        function(*arguments, **options)
    return caught.value.status
