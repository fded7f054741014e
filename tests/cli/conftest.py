import os
from unittest import mock

import pytest

from tests.server.conftest import checked_github
from tests.server.processes import clean_environment


@pytest.fixture
def gh(monkeypatch, tmp_path):
    """A fake GitHub, and an environment that leads to no other."""
    monkeypatch.chdir(tmp_path)
    with checked_github() as fake:
        own = {"TRIAGE_GITHUB_URL": fake.api_url, "PATH": str(tmp_path)}
        with mock.patch.dict(os.environ, clean_environment() | own, clear=True):
            yield fake
