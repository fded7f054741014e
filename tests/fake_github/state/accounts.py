"""The App, its installations, and tokens."""

import math
import secrets
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

MANIFEST = Path(__file__).parents[3] / "app.yaml"
LEVELS = {None: 0, "read": 1, "write": 2}


@cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Budget:
    """The primary rate limit, and the secondary one on writes. GitHub.com allows 500 of those."""

    def __init__(self):
        self.limit = 5000
        self.used = 0
        self.reset = int(time.time()) + 3600
        self.has_fractions = False
        self.write_limit = math.inf
        self.writes = 0

    def spend(self):
        if time.time() >= self.reset:
            self.used, self.writes, self.reset = 0, 0, int(time.time()) + 3600
        if self.used >= self.limit:
            return False
        self.used += 1
        return True

    def figures(self):
        remaining = max(self.limit - self.used, 0)
        return {"limit": self.limit, "remaining": remaining, "reset": self.reset, "used": self.used}

    def headers(self):
        figures = self.figures()
        if self.has_fractions:
            figures = {name: value + 0.5 for name, value in figures.items()}
        figures |= {"resource": "core"}
        return {f"x-ratelimit-{name}": value for name, value in figures.items()}


class App:
    id = 4242
    client_id = "Iv1.fake"
    owner = "maintainer"

    def __init__(self, created_at, permissions):
        self.created_at = created_at
        self.key = _key()
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url = "https://triage.example/webhook"
        self.budget = Budget()
        self.configure(yaml.safe_load(MANIFEST.read_text()))
        self.permissions |= permissions

    def configure(self, manifest):
        self.name = manifest.get("name", "unnamed")
        self.slug = self.name.lower().replace(" ", "-")
        self.bot = f"{self.slug}[bot]"
        self.is_public = manifest.get("public", False)
        self.organization = manifest.get("organization")
        self.permissions = {"metadata": "read"} | manifest.get("default_permissions", {})
        self.events = list(manifest.get("default_events", []))
        self.webhook_url = manifest.get("hook_attributes", {}).get("url", self.webhook_url)

    def can_be_installed_on(self, account):
        """A private App is for its owner alone. Tests that install it directly skip this."""
        return self.is_public or account == (self.organization or self.owner)

    @property
    def private_key(self):
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        ).decode()


class Installation:
    def __init__(self, gh, account, created_at):
        self.gh = gh
        self.id = gh.next_id()
        self.account = account
        self.created_at = created_at
        self.permissions = dict(gh.app.permissions)
        self.events = list(gh.app.events)
        self.budget = Budget()

    @property
    def repos(self):
        return [repo for repo in self.gh.repos.values() if repo.installation is self]


@dataclass
class Token:
    user: str
    budget: Budget
    installation: Installation | None = None
    permissions: dict = field(default_factory=dict)
    repos: list | None = None
    expires: float = math.inf
    read_only: bool = False
    workflow_of: object = None
    """For a workflow's GITHUB_TOKEN, its repository."""

    @property
    def is_integration(self):
        return bool(self.installation or self.workflow_of)
