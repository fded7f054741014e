import gc
import os
import shutil
import uuid
from contextlib import contextmanager

import pytest
from sqlalchemy import create_engine

from triage.store.database import Database, database_url

# Read now, since some fixtures clear the environment.
_POSTGRES = os.environ.get("TRIAGE_TEST_POSTGRES")
# As the command does. At the default, a tenth of the tests' time goes to the garbage collector.
gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    for item in items:
        database = item.callspec.params.get("db") if hasattr(item, "callspec") else None
        needs_postgres = database == "postgres" or "postgres" in item.fixturenames
        if needs_postgres or item.nodeid.startswith("tests/server/"):
            item.add_marker(pytest.mark.slow)


@contextmanager
def new_postgres(template=None):
    if not _POSTGRES:
        pytest.skip("no PostgreSQL: run `.ci/with-postgres make test`")
    url, name = database_url(_POSTGRES), f"test_{uuid.uuid4().hex}"
    source = database_url(template).database if template else "template1"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {source}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    with new_postgres() as url:
        yield url


@pytest.fixture(scope="session")
def migrated_postgres():
    with new_postgres() as url:
        with Database(url):
            pass
        yield url


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    with Database(str(path := tmp_path_factory.mktemp("template") / "triage.db"), create=True):
        pass
    return path


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """Where a new database may be made, of each kind. For `past` it is copied, which is quicker."""
    is_copied = "past" in request.fixturenames
    template = request.getfixturevalue(f"migrated_{request.param}") if is_copied else None
    if request.param == "postgres":
        with new_postgres(template) as url:
            yield url
    else:
        path = tmp_path / "triage.db"
        yield str(shutil.copy(template, path) if template else path)


@pytest.fixture
def past(db):
    from tests.past import Past

    with Past(db) as built:
        yield built
