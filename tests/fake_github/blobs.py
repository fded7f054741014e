"""The second host, from which logs and artifacts are downloaded by signed URL."""

import secrets
import time
from urllib.parse import quote

from tests.fake_github.messages import HttpError, Response
from tests.fake_github.server import LoopbackServer


def storage_error(status, code):
    body = f'<?xml version="1.0" encoding="utf-8"?><Error><Code>{code}</Code></Error>'
    return Response(status, body.encode(), {"Content-Type": "application/xml"})


class BlobHost:
    def __init__(self, faults):
        self.requests = []
        self.leaked_tokens = []
        self.url_lifetime = 60
        self._faults = faults
        self._signed = {}
        self.server = LoopbackServer(self._respond)

    def redirect_to(self, name, content, headers):
        """Return a 302 to the content. If that is None, the URL will answer 404."""
        signature = secrets.token_hex(16)
        self._signed[signature] = (time.time() + self.url_lifetime, content, headers)
        location = f"{self.server.url}/blobs/{quote(name)}?sig={signature}"
        return Response(302, headers={"Location": location})

    def _respond(self, request):
        self.requests.append(request)
        if "Authorization" in request.headers:
            self.leaked_tokens.append(request.headers["Authorization"])
            return storage_error(401, "InvalidAuthenticationInfo")
        try:
            return self._faults.apply(request, lambda: self._download(request))
        except HttpError as error:
            return storage_error(error.response.status, "InternalError")

    def _download(self, request):
        expires, content, headers = self._signed.get(request.query.get("sig"), (0, None, None))
        if expires <= time.time():
            return storage_error(403, "AuthenticationFailed")
        if content is None:
            return storage_error(404, "BlobNotFound")
        return Response(200, content, headers)
