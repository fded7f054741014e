"""FakeGitHub: its servers, and the state that repositories share, such as tokens and webhooks."""

import itertools
import secrets
import threading
import time

from tests.fake_github import dispatch, openapi, webhooks
from tests.fake_github.blobs import BlobHost
from tests.fake_github.clock import Clock
from tests.fake_github.faults import Faults
from tests.fake_github.payloads import accounts, repos
from tests.fake_github.routing import url_of
from tests.fake_github.server import LoopbackServer
from tests.fake_github.state.accounts import App, Budget, Installation, Token
from tests.fake_github.state.repository import Repository


class FakeGitHub:
    def __init__(self, permissions=None):
        self.lock = threading.RLock()
        self.clock = Clock()
        # Like GitHub's, the ids overflow a 32-bit column.
        self._ids = itertools.count(50_000_000_001)
        self.app = App(self.clock.now(), permissions or {})
        self.repos = {}
        self.installations = {}
        self.tokens = {}
        self.token_lifetime = 3600
        self.manifests = {}
        self.outbox = []
        self.delivered = []
        self.requests = []
        self.faults = Faults(lambda request: url_of(self.api_url, request))
        self.blobs = BlobHost(self.faults)
        self._server = LoopbackServer(lambda request: dispatch.respond(self, request))
        self.web_url = self._server.url
        self.api_url = self.web_url + dispatch.API_PREFIX

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """Stop the servers. A crash in them is raised here, since a client may have hidden it."""
        self.faults.clear()
        self._server.close()
        self.blobs.server.close()
        for crash in self._server.crashes + self.blobs.server.crashes:
            raise crash

    def next_id(self):
        return next(self._ids)

    def add_repo(self, full_name, *, installed=True, installed_at=None, **settings):
        """`settings` are `private` and `default_branch`."""
        with self.lock:
            repo = self.repos[full_name.lower()] = Repository(self, full_name, **settings)
            if installed:
                self.install(repo, at=installed_at)
            return repo

    def install(self, repo, at=None):
        with self.lock:
            repo.installed_at = at or self.clock.now()
            if installation := self.installations.get(repo.owner):
                repo.installation = installation
                self._emit_selection(installation, "added", repo)
            else:
                installation = Installation(self, repo.owner, repo.installed_at)
                repo.installation = self.installations[repo.owner] = installation
                self._emit_installation(installation, "created")
            return installation

    def uninstall(self, target=None):
        """Remove the App from one repository, from one installation, or from all of them."""
        with self.lock:
            if isinstance(target, Repository):
                installation, target.installation = target.installation, None
                self._emit_selection(installation, "removed", target)
                return
            for installation in [target] if target else list(self.installations.values()):
                self._emit_installation(installation, "deleted")
                self.expire_tokens(installation)
                del self.installations[installation.account]
                for repo in installation.repos:
                    repo.installation = None

    def personal_token(self, login="maintainer", *, read_only=False):
        secret = f"ghp_{secrets.token_hex(18)}"
        with self.lock:
            self.tokens[secret] = Token(login, Budget(), read_only=read_only)
        return secret

    def workflow_token(self, repo, **permissions):
        """Return a GITHUB_TOKEN. Those of one repository share `repo.workflow_budget`."""
        secret, granted = f"ghs_{secrets.token_hex(18)}", {"metadata": "read"} | permissions
        with self.lock:
            self.tokens[secret] = Token(
                "github-actions[bot]", repo.workflow_budget, permissions=granted, workflow_of=repo
            )
        return secret

    def expire_tokens(self, installation=None):
        """Expire installation tokens early, without their holders knowing."""
        with self.lock:
            for token in self.tokens.values():
                if token.installation and installation in (None, token.installation):
                    token.expires = 0

    def manifest_code(self, manifest):
        """Return the code that GitHub redirects with once a person has confirmed a manifest."""
        code = secrets.token_hex(20)
        self.manifests[code] = manifest
        return code

    def emit(self, repo, event, action, sender, **parts):
        if repo.installation and event in repo.installation.events:
            installation = accounts.identity("Installation", repo.installation.id)
            parts |= {"repository": repos.repository(repo), "installation": installation}
            self._queue(event, action, sender, parts)

    def _emit_installation(self, installation, action):
        parts = {
            "installation": accounts.installation(installation),
            "repositories": [repos.named(repo) for repo in installation.repos],
        }
        self._queue("installation", action, "maintainer", parts)

    def _emit_selection(self, installation, action, repo):
        parts = {
            "installation": accounts.installation(installation),
            "repository_selection": "selected",
            "repositories_added": [repos.named(repo)] if action == "added" else [],
            "repositories_removed": [repos.named(repo)] if action == "removed" else [],
            "requester": None,
        }
        self._queue("installation_repositories", action, "maintainer", parts)

    def _queue(self, event, action, sender, parts):
        payload = {**parts, "sender": accounts.user(self, sender)}
        payload |= {"action": action} if action else {}
        self.outbox.append(webhooks.Delivery(event, action, payload))

    def take_deliveries(self):
        with self.lock:
            taken = self.outbox[:]
            self.outbox.clear()
            return taken

    def deliver(self, url, deliveries=None):
        """Post the deliveries, by default the outbox. Returns their statuses, 0 for no answer."""
        statuses = []
        for delivery in self.take_deliveries() if deliveries is None else deliveries:
            status, seconds = webhooks.post(url, delivery, self.app.webhook_secret)
            with self.lock:
                again = any(each.delivery is delivery for each in self.delivered)
                attempt = (self.next_id(), delivery, self.clock.now(), status, seconds, again)
                self.delivered.append(webhooks.DeliveryAttempt(*attempt))
            statuses.append(status)
        return statuses

    def calls(self, method="*", pattern="*"):
        return [request for request in self.requests if request.matches(method, pattern)]

    def wait_for(self, condition, timeout=30):
        """Poll until the condition's value is true, and return that value."""
        deadline = time.monotonic() + timeout
        while True:
            with self.lock:
                if value := condition():
                    return value
            if time.monotonic() > deadline:
                latest = [(each.method, each.path, each.status) for each in self.requests[-10:]]
                raise AssertionError(f"Not true after {timeout} s. Last requests: {latest}")
            time.sleep(0.01)

    def check_against_openapi(self):
        """Fail on traffic that GitHub's description forbids; return what it does not describe."""
        return openapi.check(list(self.requests))
