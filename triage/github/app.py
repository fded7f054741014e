"""The GitHub App: its registration, its installations and their repositories."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import cast

from github.GithubApp import GithubApp
from github.Installation import Installation
from github.PaginatedList import PaginatedList
from github.Repository import Repository

from triage.github.api import Api, DryRunApi, GoneError
from triage.github.auth import AppKey, InstallationToken
from triage.github.payloads import as_sent

AppRegistration = GithubApp


@dataclass(frozen=True, slots=True)
class AppInstallation:
    id: int
    account: str
    """The owner's login. For an enterprise, which has none, the installation's id."""
    html_url: str
    permissions: dict[str, str]
    events: list[str]
    created: datetime
    is_suspended: bool
    is_organization: bool


@dataclass(frozen=True, slots=True)
class AccessibleRepository:
    id: int
    full_name: str
    is_archived: bool


class GitHubApp:
    def __init__(
        self, url: str, app_id: str, private_key: str, dry_run: Callable[[str], None] | None = None
    ) -> None:
        """If `dry_run` is given, changes to repositories are passed to it as text, and not made."""
        self.id = app_id
        self.api = Api(url, AppKey(app_id, private_key))
        self._dry_run = dry_run
        self._installation_apis: dict[int, Api] = {}

    @cached_property
    def bot(self) -> str:
        """The login under which the App posts."""
        return f"{self.registration().slug}[bot]"

    def as_installation(self, installation: int) -> Api:
        """Return the installation's API. It is always the same one, so that its token is reused."""
        url, token = self.api.url, InstallationToken(self.api, installation)
        api = DryRunApi(url, token, self._dry_run) if self._dry_run else Api(url, token)
        return self._installation_apis.setdefault(installation, api)

    # PyGithub's GithubIntegration has methods for the following, but cannot use our requester.

    def registration(self) -> AppRegistration:
        return GithubApp(self.api.requester, url="/app").complete()

    def installations(self) -> list[AppInstallation]:
        listed = PaginatedList(Installation, self.api.requester, "/app/installations")
        return [_installation(each) for each in listed]

    def installation(self, installation: int) -> AppInstallation:
        return self._get_installation(f"/app/installations/{installation}")

    def installation_of(self, full_name: str) -> AppInstallation:
        return self._get_installation(f"/repos/{full_name}/installation")

    def repositories(self, installation: int) -> list[AccessibleRepository]:
        requester = self.as_installation(installation).requester
        path = "/installation/repositories"
        listed = PaginatedList(Repository, requester, path, list_item="repositories")
        return [
            AccessibleRepository(each.id, each.full_name, bool(each.archived))
            for each in map(as_sent, listed)
        ]

    def webhook_url(self) -> str | None:
        try:
            return cast(str | None, self.api.get("/app/hook/config").get("url"))
        except GoneError:
            return None

    def last_delivery_status(self) -> int | None:
        """Return the HTTP status of the latest webhook: 0 if unanswered, None if none was sent."""
        deliveries = self.api.get("/app/hook/deliveries", per_page=1)
        return int(deliveries[0]["status_code"]) if deliveries else None

    def _get_installation(self, path: str) -> AppInstallation:
        return _installation(Installation(self.api.requester, {}, self.api.get(path)))


def _installation(installation: Installation) -> AppInstallation:
    has_login = installation.target_type != "Enterprise" and installation.account is not None
    return AppInstallation(
        id=installation.id,
        account=installation.account.login if has_login else str(installation.id),
        html_url=installation.html_url,
        permissions=installation.permissions,
        events=installation.events,
        created=installation.created_at,
        is_suspended=installation.suspended_at is not None,
        is_organization=installation.target_type == "Organization",
    )
