"""Requests to GitHub's REST API, through PyGithub. Nothing here repeats a write or waits long."""

from __future__ import annotations

import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol
from urllib.parse import urlsplit

import requests
from github import Github
from github.Requester import Requester

from triage.core.context import short_key
from triage.core.failure import InputError
from triage.github.errors import GitHubError, RateLimitError
from triage.store.posted import DRY_DIGEST

PUBLIC_API = "https://api.github.com"
API_VERSION = "2022-11-28"
_TIMEOUT_SECONDS, _MAX_REDIRECTS, _PAGE_SIZE = 30, 4, 100
_SECONDS_BETWEEN_WRITES = 1.0
Json = Any


class Login(Protocol):
    def token(self) -> str | None: ...

    def renew(self) -> bool:
        """Drop a token that was refused, and say whether another may be had."""


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    headers: dict[str, str]
    body: Json


@dataclass(frozen=True, slots=True)
class RateLimit:
    remaining: int
    limit: int
    reset: datetime


def checked_url(url: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", url):
        raise InputError(f"GitHub's URL must be such as https://HOST/api/v3, not {url}")
    return PUBLIC_API if url.rstrip("/") == "https://github.com" else url.rstrip("/")


def is_enterprise_server(url: str) -> bool:
    return not (urlsplit(url).hostname or "").startswith("api.")


def web_url(api_url: str) -> str:
    if is_enterprise_server(api_url):
        return api_url.removesuffix("/api/v3")
    return api_url.replace("//api.", "//", 1)


class Api:
    is_dry = False

    def __init__(self, url: str, login: Login) -> None:
        self.url = url.rstrip("/")
        self.budget: RateLimit | None = None
        self._login = login
        # A PyGithub client is not safe to share between threads.
        self._clients = threading.local()
        self._pace = threading.Lock()
        self._last_write = 0.0

    def get(self, path: str, **query: object) -> Json:
        return self._call("GET", path, query).body

    def pages(self, path: str, key: str | None = None, /, **query: object) -> Iterator[Json]:
        """Each item of a list. `key` names the list where GitHub wraps it in an object."""
        answer = self._call("GET", path, query | {"per_page": _PAGE_SIZE})
        while True:
            yield from answer.body[key] if key else answer.body
            links = requests.utils.parse_header_links(answer.headers.get("link", ""))
            following = next((link["url"] for link in links if link.get("rel") == "next"), None)
            if following is None:
                return
            answer = self._call("GET", following)

    def location(self, path: str) -> str:
        """Where a download is. It is on another host, which must not be sent the token."""
        answer = self._call("GET", path, follows=lambda status: status != 302)
        if "location" not in answer.headers:
            raise GitHubError(f"GitHub did not say where to download {path}", 502)
        return answer.headers["location"]

    def write(self, method: str, path: str, body: Json = None) -> Json:
        """After an error the change may have been made all the same, so look before repeating."""
        with self._pace:
            if not is_enterprise_server(self.url):
                time.sleep(max(0, self._last_write + _SECONDS_BETWEEN_WRITES - time.monotonic()))
            self._last_write = time.monotonic()
        return self._call(method, path, body=body).body

    def digest(self, text: str) -> str:
        """Tells whether this text is what was posted last. A dry run's has not been."""
        return DRY_DIGEST * self.is_dry + short_key(text)

    def _call(
        self,
        method: str,
        path: str,
        query: dict[str, object] | None = None,
        body: Json = None,
        follows: Callable[[int], bool] = lambda _: True,
    ) -> Answer:
        may_renew = True
        for _ in range(_MAX_REDIRECTS):
            answer = self._send(method, path, query, body)
            if answer.status == 401 and may_renew and self._login.renew():
                may_renew = False
            elif answer.status in (302, 307, 308) and follows(answer.status):
                path, query = answer.headers.get("location", path), None
            elif answer.status < 400:
                return answer
            else:
                raise _refusal(f"{method} {urlsplit(path).path}", answer)
        raise GitHubError(f"GitHub keeps redirecting {method} {urlsplit(path).path}")

    def _send(self, method: str, path: str, query: dict[str, object] | None, body: Json) -> Answer:
        if not path.startswith(("/", f"{self.url}/")):
            raise GitHubError(f"GitHub sent a request on to {urlsplit(path).netloc}", 400)
        token = self._login.token()
        sent = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            status, headers, text = self._requester().requestJson(method, path, query, sent, body)
        except (requests.RequestException, RuntimeError) as error:
            raise GitHubError(f"no answer from {self.url} ({type(error).__name__})") from None
        if "x-ratelimit-limit" in headers and "x-ratelimit-reset" in headers:
            figures = (
                int(headers.get(f"x-ratelimit-{name}", 0)) for name in ("remaining", "limit")
            )
            self.budget = RateLimit(next(figures), next(figures), _reset(headers))
        try:
            return Answer(status, headers, json.loads(text) if text else None)
        except ValueError:
            if status < 300:
                raise GitHubError(f"{self.url} is not GitHub's API: it sent no JSON", 502) from None
            return Answer(status, headers, None)

    def _requester(self) -> Requester:
        if not hasattr(self._clients, "requester"):
            self._clients.requester = Github(
                base_url=self.url,
                timeout=_TIMEOUT_SECONDS,
                user_agent="ci-triage",
                # The default retry posts a comment twice after a 502.
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
                api_version=API_VERSION,
            ).requester
        requester: Requester = self._clients.requester
        return requester


def _refusal(request: str, answer: Answer) -> Exception:
    headers, now = answer.headers, datetime.now(UTC)
    message = str(answer.body.get("message", "")) if isinstance(answer.body, dict) else ""
    if answer.status in (403, 429):
        if headers.get("retry-after", "").isdigit():
            return RateLimitError(now + timedelta(seconds=int(headers["retry-after"])))
        if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            return RateLimitError(max(_reset(headers), now + timedelta(seconds=1)))
        if answer.status == 429 or "rate limit" in message.lower():
            return RateLimitError(now + timedelta(minutes=1))
    return GitHubError(f"GitHub answered {answer.status} to {request}: {message}", answer.status)


def _reset(headers: dict[str, str]) -> datetime:
    return datetime.fromtimestamp(int(headers["x-ratelimit-reset"]), UTC)
