"""Webhook deliveries: signing and posting."""

import hashlib
import hmac
import json
import time
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

TIMEOUT = 10


@dataclass(eq=False)
class Delivery:
    event: str
    action: str
    payload: dict = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    @property
    def name(self):
        return f"{self.event}.{self.action}" if self.action else self.event

    def signed(self, secret):
        """Return the body and the headers to post."""
        body = json.dumps(self.payload).encode()
        digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        return body, {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/fake",
            "X-GitHub-Delivery": self.guid,
            "X-GitHub-Event": self.event,
            "X-Hub-Signature-256": f"sha256={digest}",
        }


@dataclass
class DeliveryAttempt:
    id: int
    delivery: Delivery
    at: datetime
    status: int
    seconds: float
    redelivery: bool


def post(url, delivery, secret):
    """Post a delivery. Return the status, or 0 if there was no response, and the seconds taken."""
    target = urlsplit(url)
    if target.hostname not in ("127.0.0.1", "localhost"):
        raise ValueError(f"Webhooks go to loopback only, not to {url}")
    connection = HTTPConnection(target.netloc, timeout=TIMEOUT)
    started = time.monotonic()
    try:
        connection.request("POST", target.path or "/", *delivery.signed(secret))
        response = connection.getresponse()
        response.read()
        status = response.status
    except (OSError, HTTPException):
        status = 0
    finally:
        connection.close()
    return status, time.monotonic() - started
