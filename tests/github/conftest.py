import pytest

from tests.fake_github import FakeGitHub
from triage.github.app import GitHubApp
from triage.github.repository import RepositoryClient


@pytest.fixture
def gh():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def repo(gh):
    return gh.add_repo("acme/models")


@pytest.fixture
def app(gh):
    return GitHubApp(gh.api_url, str(gh.app.id), gh.app.private_key)


@pytest.fixture
def client(gh, app, repo):
    """A client that has its installation token already, with no request recorded yet."""
    api = app.as_installation(repo.installation.id)
    api.credentials.token()
    gh.requests.clear()
    return RepositoryClient(api, repo.full_name)
