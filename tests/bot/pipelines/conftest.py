import pytest

from tests.server.runs import days_ago


@pytest.fixture
def old_repo(app, new_repo):
    """Installed two weeks ago, for scenarios that take several days."""

    def make(settings=""):
        repo = new_repo(installed=False)
        repo.add_file(".github/triage.yml", f"report: false\n{settings}")
        app.gh.install(repo, at=days_ago(14))
        app.settle()
        return repo

    return make
