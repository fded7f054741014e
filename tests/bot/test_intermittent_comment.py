"""What the App does when a pull request hits a failure that comes and goes on main."""

import pytest

from tests.server.runs import GREEN, LOCK, RACE, ci, comment_on, finish, log_of_tests

pytestmark = pytest.mark.slow

RED = log_of_tests({RACE: LOCK})


def test_it_has_its_own_section_and_one_rerun_whose_pass_is_proof(app, repo):
    repo.add_file(".github/triage.yml", "rerun: true")
    for log in [GREEN, RED, GREEN, RED, GREEN]:
        ci(repo, test=log)
    app.settle()
    unrelated, related = repo.open_pr(files=["README.md"]), repo.open_pr(files=["app/engine.py"])
    runs = [ci(repo, pull, test=RED) for pull in (unrelated, related)]
    app.settle()
    assert [len(run.attempts) for run in runs] == [2, 1]

    assert "#### Probably not this change: " in comment_on(unrelated)
    assert "in 2 of 5 runs" in comment_on(unrelated)
    assert "New" not in comment_on(unrelated)
    assert "#### New: " in comment_on(related)
    assert "It fails in `app/engine.py:40`, which this PR changes." in comment_on(related)

    finish(runs[0].job("test"), GREEN)
    runs[0].finish()
    app.settle()
    assert "passed on attempt 2 with the same code" in comment_on(unrelated)
