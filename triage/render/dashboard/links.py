"""The addresses of the dashboard's pages, and of GitHub's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode


@dataclass(frozen=True, slots=True)
class Links:
    """Makes the links of one page."""

    root: str
    """The path at which the dashboard is served, without a slash at its end."""
    repo: str = ""
    query: Mapping[str, str] = field(default_factory=dict)
    """The page's own parameters."""

    def branches(self, branch: str | None = None, repo: str | None = None) -> str:
        return self._page("", repo, branch=branch)

    def flaky(self) -> str:
        return self._page("/flaky")

    def search(self, text: str | None = None) -> str:
        return self._page("/search", q=text)

    def test(self, name: str) -> str:
        return self._page("/test", name=name)

    def cluster(self, cluster: str) -> str:
        return self._page(f"/clusters/{quote(cluster, safe='')}")

    def log(self, job_id: int, position: int | None = None) -> str:
        return self._page(f"/logs/{job_id}", failure=position) + "#reason"

    def here(self, **changes: object) -> str:
        """Return this page's address with other parameters. None removes one."""
        return "?" + _encode({**self.query, **changes})

    def _page(self, path: str, repo: str | None = None, **query: object) -> str:
        return f"{self.root}/{quote(repo or self.repo)}{path}?{_encode(query)}".rstrip("?")


def on_github(job_url: str | None, path: str) -> str | None:
    """Return an address in the repository that a job of GitHub Actions belongs to."""
    repo_url, is_actions_url, _ = (job_url or "").rpartition("/actions/runs/")
    return f"{repo_url}/{quote(path)}" if is_actions_url else None


def _encode(query: Mapping[str, object]) -> str:
    return urlencode({name: value for name, value in query.items() if value not in (None, "")})
