"""Who may read the dashboard, and the headers that keep a page from being run or leaked."""

import hmac
import os
from base64 import b64decode
from ipaddress import ip_address

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Return whether a name or address can only mean this machine. No name is looked up."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AccessCheck(BaseHTTPMiddleware):
    """Refuses requests without the password, if there is one, and for other hosts, if asked to."""

    def __init__(self, app: ASGIApp, password: str, loopback_only: bool) -> None:
        super().__init__(app)
        self._password, self._loopback_only = os.fsencode(password), loopback_only

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response: Response
        # Any web site can point its own name at 127.0.0.1, and would then be allowed to read us.
        if self._loopback_only and not is_loopback(_host_name(request.headers.get("host", ""))):
            response = PlainTextResponse("Open the dashboard as localhost or 127.0.0.1.", 403)
        elif self._password and not hmac.compare_digest(_password_in(request), self._password):
            response = PlainTextResponse(
                "Sign in with any user name, and the password in TRIAGE_DASHBOARD_PASSWORD.",
                401,
                {"WWW-Authenticate": 'Basic realm="ci-triage", charset="UTF-8"'},
            )
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response


def _host_name(header: str) -> str:
    name, _, port = header.rpartition(":")
    return (name if name and port.isdigit() else header).removeprefix("[").removesuffix("]")


def _password_in(request: Request) -> bytes:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    try:
        return b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
