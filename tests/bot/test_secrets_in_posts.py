import pytest

from tests.planted_secrets import Planter, stored_text, without_redaction
from tests.server.runs import ci, comment_on, log_of_tests
from tests.support import run

pytestmark = pytest.mark.slow


def test_no_planted_secret_is_posted(app, repo):
    planter, pull = Planter(100), repo.open_pr()
    ci(repo, test=planter.pytest_log(), script=planter.script_log())
    ci(repo, pull, test=planter.pytest_log(), script=planter.script_log())
    app.settle()
    posts = [f"{each.title}\n{each.body}" for each in repo.issues]
    posts += [comment_on(pull), *map(repr, map(vars, repo.check_runs))]
    assert repo.issues and "RuntimeError" in comment_on(pull)
    assert planter.found_in("\n".join([*posts, app.log, *stored_text(app.db).values()])) == []


def test_an_issue_goes_on_and_loses_its_secret_after_the_database_is_redacted(app, repo):
    planter = Planter(0)

    def fail():
        error = f"RuntimeError: refused HF_TEST_TOKEN={planter.secret()}"
        ci(repo, test=log_of_tests({"tests/test_io.py::test_load": error}))
        app.settle()

    with without_redaction():
        fail()
    [issue] = repo.issues
    assert planter.found_in(issue.body)
    assert run("redact", "--db", app.db).exit_code == 0
    fail()
    assert (repo.issues, issue.state, "2 times" in issue.body) == ([issue], "open", True)
    assert planter.found_in("\n".join([issue.body, *stored_text(app.db).values()])) == []
