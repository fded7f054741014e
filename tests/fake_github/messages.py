"""Requests, responses and GitHub's error responses."""

import json
from dataclasses import dataclass, field
from email.message import Message
from fnmatch import fnmatchcase


@dataclass
class Response:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)

    def encoded(self):
        if self.body is None:
            return b""
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message = field(repr=False)
    content: bytes = field(repr=False)
    token: object = field(default=None, repr=False)
    operation: str | None = field(default=None, repr=False)
    response: Response | None = field(default=None, repr=False)

    @property
    def status(self):
        """None while the request is held."""
        return self.response and self.response.status

    @property
    def installation(self):
        return self.token and self.token.installation

    @property
    def json(self):
        try:
            return json.loads(self.content or b"{}")
        except ValueError:
            raise HttpError(400, "Problems parsing JSON") from None

    def matches(self, method, pattern):
        return fnmatchcase(self.method, method) and fnmatchcase(self.path, pattern)


class HttpError(Exception):
    def __init__(self, status, message, headers=None, **details):
        super().__init__(message)
        body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        self.response = Response(status, body | details | {"status": str(status)}, headers or {})


def found(thing):
    """Return the argument, or respond with 404 if it is None."""
    if thing is None:
        raise HttpError(404, "Not Found")
    return thing


def invalid(resource, name, message, code="custom"):
    error = {"resource": resource, "field": name, "code": code, "message": message}
    return HttpError(422, "Validation Failed", errors=[error])


def check_text(resource, fields, name, limit, required=False):
    text = fields.get(name)
    if required and not (text or "").strip():
        raise invalid(resource, name, f"{name} cannot be blank", "missing_field")
    if text and len(text) > limit:
        message = f"{name.capitalize()} is too long (maximum is {limit} characters)"
        raise invalid(resource, name, message)
