"""An issue whose marker lists version-1 fingerprints is found again."""

import pytest

from tests.release.test_fingerprints import GREEN, assertion, version_1
from tests.server.runs import ci

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("database_is_lost", [False, True])
def test_no_duplicate_is_filed(app, repo, new_bot, database_is_lost):
    with version_1():
        ci(repo, test=GREEN), ci(repo, test=assertion("votes"))
        app.settle()
    [issue] = repo.issues
    ci(repo, test=assertion("votes"))
    bot = new_bot().tick() if database_is_lost else app
    bot.settle().wait_for(lambda: "2 times" in issue.body)
    assert len(repo.issues) == 1
