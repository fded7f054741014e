"""The tests share one fake GitHub. Each has its own database and installations."""

import itertools
import logging
import shutil
from contextlib import ExitStack

import pytest

from tests.bot.in_process import InProcessBot
from tests.server.conftest import checked_github
from triage.github.app import GitHubApp
from triage.store.database import Database

_NUMBERS = itertools.count(1)


@pytest.fixture(scope="session")
def shared_github():
    with checked_github(permissions={"actions": "write"}) as fake:
        yield fake, GitHubApp(fake.api_url, str(fake.app.id), fake.app.private_key)


@pytest.fixture
def gh(shared_github):
    fake, _ = shared_github
    yield fake
    fake.faults.clear()
    fake.uninstall()
    fake.take_deliveries()


@pytest.fixture
def new_bot(gh, shared_github, migrated_sqlite, tmp_path, caplog):
    """Makes a bot with an empty database, by default logged in as the App."""
    caplog.set_level(logging.INFO, "triage")
    with ExitStack() as stack:

        def make(client=shared_github[1]):
            path = shutil.copy(migrated_sqlite, tmp_path / f"triage{next(_NUMBERS)}.db")
            return InProcessBot(gh, client, stack.enter_context(Database(str(path))), caplog)

        yield make


@pytest.fixture
def app(new_bot):
    """A bot that must log no error."""
    made = new_bot()
    yield made
    assert [line for line in made.log.splitlines() if '"level": "error"' in line] == []


@pytest.fixture
def new_repo(gh):
    return lambda **options: gh.add_repo(f"acme{next(_NUMBERS)}/models", **options)


@pytest.fixture
def repo(app, new_repo):
    made = new_repo()
    app.settle()
    return made
