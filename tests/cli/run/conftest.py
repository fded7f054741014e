import os
import shutil

import pytest

from tests.cli.run.passes import grant
from triage.bot.single_pass import run as single_pass


@pytest.fixture
def repo(gh, migrated_sqlite, monkeypatch):
    made = gh.add_repo("acme/models", installed=False)
    made.add_file(".github/triage.yml", "report: false")
    os.environ["GITHUB_API_URL"] = os.environ.pop("TRIAGE_GITHUB_URL")
    os.environ["GITHUB_REPOSITORY"] = made.full_name
    os.environ["GITHUB_WORKFLOW_REF"] = "acme/models/.github/workflows/triage.yml@refs/heads/main"
    grant(made)
    shutil.copy(migrated_sqlite, "triage.db")
    monkeypatch.setattr(single_pass, "MAX_WAIT_SECONDS", 0)
    return made
