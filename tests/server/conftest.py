"""Most tests share one `triage serve`, each with an installation of its own.

Those that stop it or need other settings take `own_gh` and `serve`.
"""

import itertools
from contextlib import contextmanager

import pytest

from tests.fake_github import FakeGitHub, openapi
from tests.server.processes import Process, Server

_OWNERS = (f"acme{number}" for number in itertools.count(1))


@contextmanager
def checked_github(**options):
    with FakeGitHub(**options) as fake:
        yield fake
    assert not fake.blobs.leaked_tokens
    if openapi.SUBSET.exists():
        fake.check_against_openapi()


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    with checked_github(permissions={"actions": "write"}) as fake:
        server = Server(fake, folder / "triage.db", folder)
        try:
            yield server.start()
        finally:
            server.kill()


@pytest.fixture
def app(shared_server):
    start = len(shared_server.errors)
    yield shared_server
    shared_server.gh.faults.clear()
    shared_server.gh.uninstall()
    shared_server.settle()
    print(own := shared_server.errors[start:])
    assert [line for line in own.splitlines() if '"level": "error"' in line] == []


@pytest.fixture
def gh(app):
    return app.gh


@pytest.fixture
def new_repo(gh):
    return lambda **options: gh.add_repo(f"{next(_OWNERS)}/models", **options)


@pytest.fixture
def repo(app, new_repo):
    made = new_repo()
    app.settle()
    return made


@pytest.fixture
def own_gh():
    with checked_github() as fake:
        yield fake


@pytest.fixture
def started(own_gh):
    processes = []
    yield processes
    for each in processes:
        each.kill()
        print(each.errors)


@pytest.fixture
def serve(own_gh, tmp_path, started):
    def start(*options, db=tmp_path / "triage.db", **variables):
        started.append(server := Server(own_gh, db, tmp_path, *options, **variables))
        return server.start()

    return start


@pytest.fixture
def add_worker(own_gh, tmp_path, started):
    def start(db):
        started.append(worker := Process(own_gh, db, tmp_path, "worker"))
        worker.start().wait_for(lambda: worker.logged("worker started"))
        return worker

    return start
