"""Create the App by GitHub's manifest flow, in which a person confirms it in a browser."""

import hmac
import html
import json
import secrets
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

import yaml

from triage.core.bundled import bundled
from triage.core.failure import InputError
from triage.github.api import Api
from triage.github.auth import FixedToken
from triage.github.urls import web_url

# GitHub's own limit for the whole flow.
_TIMEOUT_SECONDS = 3600
_FORM = """<!doctype html><title>Create the App</title>
<form method="post" action="{action}"><input type="hidden" name="manifest" value="{manifest}">
<p>{warning}</p><button>Continue to GitHub</button></form>"""
_SUBMIT = "<script>document.forms[0].submit()</script>"
PERSONAL_APP_WARNING = (
    "Without --org, the App belongs to your own account, and no organization can install it. "
    "For an organization's repositories, stop `triage setup` and run it again with --org NAME."
)


def manifest() -> dict[str, Any]:
    loaded: dict[str, Any] = yaml.safe_load(bundled("app.yaml").read_bytes())
    return loaded


def manifest_for(webhook_url: str, name: str | None, may_rerun: bool) -> dict[str, Any]:
    """Return the bundled manifest, filled in for one deployment."""
    app_manifest, hook = manifest(), urlsplit(webhook_url)
    if hook.scheme not in ("http", "https") or not hook.hostname:
        raise InputError(f"{webhook_url} is not an address such as https://HOST/webhook")
    origin = f"{hook.scheme}://{hook.netloc}"
    url = webhook_url if hook.path.strip("/") else f"{origin}/webhook"
    app_manifest |= {"url": origin, "hook_attributes": {"url": url, "active": True}}
    # An App's name must be unique across GitHub.
    app_manifest["name"] = name or f"{app_manifest['name']}-{secrets.token_hex(3)}"
    if may_rerun:
        app_manifest["default_permissions"]["actions"] = "write"
    return app_manifest


def create_app(
    api_url: str,
    app_manifest: dict[str, Any],
    org: str | None,
    port: int,
    visit: Callable[[str], None],
) -> Any:
    """Return the new App, with its key and secret. `visit` is called with the URL to open."""
    state, codes = secrets.token_urlsafe(24), SimpleQueue[str]()
    owner = f"/organizations/{quote(org, safe='')}" if org else ""
    action = f"{web_url(api_url)}{owner}/settings/apps/new?state={state}"

    class SetupHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = {name: each[0] for name, each in parse_qs(urlsplit(self.path).query).items()}
            if not hmac.compare_digest(query.get("state", "").encode(), state.encode()):
                self._send(403, "Open the address that <code>triage setup</code> printed.")
            elif "code" in query:
                self._send(200, "The App is created. Go back to the terminal.")
                codes.put(query["code"])
            else:
                escaped = html.escape(json.dumps(app_manifest | {"redirect_url": local_url}))
                # The browser opens over the terminal, so the page waits for a warning to be read.
                warning = "" if org else html.escape(PERSONAL_APP_WARNING)
                form = _FORM.format(action=html.escape(action), manifest=escaped, warning=warning)
                self._send(200, form if warning else form + _SUBMIT)

        def _send(self, status: int, page: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_: object) -> None:
            """Log nothing: the URL holds the code that can be exchanged for the App's key."""

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), SetupHandler)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
    local_url = f"http://127.0.0.1:{server.server_port}/"
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            visit(f"{local_url}?state={state}")
            code = codes.get(timeout=_TIMEOUT_SECONDS)
        except Empty:
            raise InputError("the App was not confirmed within an hour") from None
        finally:
            server.shutdown()
    path = f"/app-manifests/{quote(code, safe='')}/conversions"
    return Api(api_url, FixedToken(None)).write("POST", path)
