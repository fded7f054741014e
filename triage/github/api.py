"""Sends requests to GitHub's REST API, and turns its failures into our exceptions.

No write is retried and no rate limit is waited out here: the caller decides when to try again.
"""

from __future__ import annotations

import json
import secrets
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Protocol, cast
from urllib.parse import urlsplit

import requests
from github.Requester import Requester

from triage.core.failure import InputError
from triage.github import etags
from triage.github.rate_limits import Pause, RateLimit, pause_asked_for, rate_limit_in
from triage.github.urls import is_enterprise_server

_Headers = dict[str, str]
_MAX_REDIRECTS = 4
_PER_PAGE = 100
# GitHub asks for this pause to stay under its secondary rate limits.
_SECONDS_BETWEEN_WRITES = 1.0


class GitHubError(InputError):
    """A request failed. `status` is the HTTP status, or 0 if there was no response."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.is_write = False

    @property
    def is_gone(self) -> bool:
        return isinstance(self, GoneError)

    @property
    def is_access_denied(self) -> bool:
        return self.status in (401, 403)

    @property
    def is_transient(self) -> bool:
        return self.status in (0, 408) or self.status >= 500

    @property
    def may_take_effect(self) -> bool:
        """Whether this is a write that GitHub may have carried out, or may be about to."""
        return self.is_write and self.is_transient

    @property
    def is_locked(self) -> bool:
        """Whether a comment was refused because its issue or pull request is locked."""
        return self.status == 403 and "is locked" in str(self)


class GoneError(GitHubError):
    """GitHub answered 404 or 410: the thing is deleted, expired or hidden from this token."""


class RateLimitError(InputError):
    def __init__(self, pause: Pause) -> None:
        super().__init__(f"GitHub's rate limit is used up until {pause.until:%H:%M:%S} UTC")
        self.pause, self.until = pause, pause.until


class ArchivedError(InputError):
    """The repository is archived, so GitHub refuses every write to it."""


class Credentials(Protocol):
    def token(self) -> str | None: ...

    def renew(self) -> bool:
        """Discard a token that GitHub rejected. Return whether `token()` can get a new one."""
        return False


class Api:
    """GitHub's API at one URL, with one set of credentials. Threads may share it."""

    is_dry_run = False

    def __init__(self, url: str, credentials: Credentials) -> None:
        self.url = url.rstrip("/")
        self.credentials = credentials
        self.rate_limit: RateLimit | None = None
        """What the latest response reported. Enterprise Server has no limit by default."""
        self.has_write_limits = not is_enterprise_server(self.url)
        self._thread_local = threading.local()
        self._write_lock = threading.Lock()
        self._last_write = 0.0

    @property
    def requester(self) -> _Requester:
        """The requester for PyGithub's objects. Each thread has its own: it is not thread-safe."""
        if not hasattr(self._thread_local, "requester"):
            self._thread_local.requester = _Requester(self)
        return cast(_Requester, self._thread_local.requester)

    def before_request(self) -> None:
        """Called before each request. A subclass may raise, to keep it from being sent."""

    def on_error(self, method: str, path: str, error: GitHubError) -> None:
        """Called with each error that GitHub answers, also one that the caller goes on after."""

    def get(self, path: str, **query: object) -> Any:
        """Return the JSON of an endpoint that PyGithub has no method for."""
        return self.requester.send("GET", path, query)[1]

    def write(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        """Send a change, and return the JSON of the response.

        GitHub may have made the change even if this raises, so check before sending it again.
        PyGithub's own write methods are not used: some hide errors, and a dry run must be able
        to intercept every write.
        """
        with self._write_lock:
            if self.has_write_limits:
                time.sleep(max(0, self._last_write + _SECONDS_BETWEEN_WRITES - time.monotonic()))
            self._last_write = time.monotonic()
        try:
            return self.requester.send(method, path, body=body)[1]
        except GitHubError as error:
            error.is_write = True
            raise


class DryRunApi(Api):
    """Reads as usual, but passes a description of each write to `show` instead of sending it."""

    is_dry_run = True

    def __init__(self, url: str, credentials: Credentials, show: Callable[[str], None]) -> None:
        super().__init__(url, credentials)
        self._show = show

    def write(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        fields = dict(body or {})
        text = fields.pop("body", None) or fields.pop("output", {}).get("title", "")
        self._show(f"--- would {method} {path} {json.dumps(fields)}\n{text}".rstrip())
        # A negative id cannot be mistaken for one of GitHub's.
        fake_id = -1 - secrets.randbelow(1 << 30)
        now = datetime.now(UTC).isoformat()
        return {"id": fake_id, "number": fake_id, "html_url": "", "created_at": now}


class _Requester(Requester):
    """Routes the requests of PyGithub's objects and paginated lists through `send`.

    PyGithub's own handling takes a 307 for success, does not renew a rejected token, and follows
    links to other hosts of the same domain. It is never given the token: `send` adds it.
    """

    def __init__(self, api: Api) -> None:
        super().__init__(
            auth=None,
            base_url=api.url,
            timeout=30,
            user_agent="ci-triage",
            per_page=_PER_PAGE,
            verify=True,
            # The default retry posts a comment twice after a 502.
            retry=None,
            pool_size=None,
            lazy=True,
            api_version="2022-11-28",
        )
        self._api = api

    def requestJsonAndCheck(
        self, verb: str, url: str, parameters: dict[str, Any] | None = None, *_: Any, **__: Any
    ) -> tuple[_Headers, Any]:
        return self.send(verb, url, parameters)

    def download_url(self, path: str) -> str:
        """Return the signed URL, on another host, that a log or an artifact redirects to."""
        headers, _ = self.send("GET", path, follow=(307, 308))
        if "location" not in headers:
            raise GitHubError(f"GitHub did not say where to download {path}", 502)
        return headers["location"]

    def send(
        self,
        method: str,
        url: str,
        query: dict[str, Any] | None = None,
        body: dict[str, Any] | None = None,
        follow: tuple[int, ...] = (302, 307, 308),
    ) -> tuple[_Headers, Any]:
        """Return a response's headers and JSON. Follow redirects, and renew the token on a 401."""
        may_renew = True
        for _ in range(_MAX_REDIRECTS):
            status, headers, data = self._send_once(method, url, query, body)
            if status == 401 and may_renew and self._api.credentials.renew():
                may_renew = False
            elif status in follow:
                url, query = headers.get("location", url), None
            elif status < 400:
                return headers, data
            else:
                path = urlsplit(url).path
                error = _error_for(f"{method} {path}", status, headers, data)
                if isinstance(error, GitHubError):
                    self._api.on_error(method, path, error)
                raise error
        raise GitHubError(f"GitHub keeps redirecting {method} {urlsplit(url).path}")

    def _send_once(
        self, method: str, url: str, query: dict[str, Any] | None, body: dict[str, Any] | None
    ) -> tuple[int, _Headers, Any]:
        api = self._api
        # The URL may come from a response: a redirect, a Link header or an object's `url`.
        if not url.startswith(("/", f"{api.url}/")):
            raise GitHubError(f"GitHub sent a request on to {urlsplit(url).netloc}", 400)
        api.before_request()
        token = api.credentials.token()
        sent = {"Authorization": f"Bearer {token}"} if token else {}
        request = (api, method, url, repr(query))
        if kept := etags.find(request):
            sent["If-None-Match"] = kept.etag
        try:
            status, headers, text = self.requestJson(method, url, query, sent, body)
        except (requests.RequestException, RuntimeError) as error:
            # PyGithub raises RuntimeError for a 301 to another host.
            raise GitHubError(f"no answer from {api.url} ({type(error).__name__})") from None
        api.rate_limit = rate_limit_in(headers) or api.rate_limit
        if kept and status == 304:
            return 200, ({"link": kept.link} if kept.link else {}) | headers, json.loads(kept.text)
        try:
            data = json.loads(text) if text else None
        except ValueError:
            if status < 300:
                raise GitHubError(f"{api.url} is not GitHub's API: it sent no JSON", 502) from None
            return status, headers, None
        if (method, status) == ("GET", 200) and data is not None and not _may_grow(headers, data):
            etags.keep(request, headers, text)
        return status, headers, data


def _may_grow(headers: _Headers, data: Any) -> bool:
    """Return whether this is a full last page. Its ETag stays the same when a page is added."""
    is_full = isinstance(data, list) and len(data) >= _PER_PAGE
    return is_full and 'rel="next"' not in headers.get("link", "")


def _error_for(request: str, status: int, headers: _Headers, data: Any) -> InputError:
    message = str(data.get("message", "")) if isinstance(data, dict) else ""
    if pause := pause_asked_for(status, headers, message):
        return RateLimitError(pause)
    description = f"GitHub answered {status} to {request}: {message}"
    if status == 403 and "was archived" in message:
        return ArchivedError(description)
    return (GoneError if status in (404, 410) else GitHubError)(description, status)
