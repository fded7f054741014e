import pytest

from tests.server.runs import KEY, LOAD, SHAPE, ci, comment_on, first_line, log_of_tests

pytestmark = pytest.mark.slow

FILE = ".github/quarantine.yml"
RED = log_of_tests({LOAD: SHAPE})


def entry(until="2999-01-01"):
    return f"tests:\n- {{test: '{LOAD}', reason: 'ask @ann', until: {until}}}\n"


def test_the_comment_follows_the_default_branch(app, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    app.settle()
    for text, heading, said in (
        (entry(), "1 failure is quarantined", "quarantined until 2999-01-01: `ask @ann`"),
        (entry("2020-01-01"), "1 new failure", "#### New"),
        ("tests: [a]", "1 new failure", "On the default branch, .github/quarantine.yml: entry 1"),
    ):
        repo.add_file(FILE, text)
        app.settle()
        assert heading in first_line(pull) and said in comment_on(pull)


@pytest.mark.parametrize("error", [SHAPE, KEY])
def test_another_test_does_not_hide_behind_a_quarantined_one(app, repo, error):
    repo.add_file(FILE, entry())
    pull = repo.open_pr()
    ci(repo, pull, test=log_of_tests({LOAD: SHAPE, f"{LOAD}_all": error}))
    app.settle()
    assert "1 new failure needs your attention; 1 other is quarantined" in first_line(pull)


def test_a_pull_request_cannot_quarantine_its_own_break_unseen(app, repo):
    repo.add_file(FILE, entry("2020-01-01"))
    red, green = repo.open_pr(files={FILE: entry()}), repo.open_pr(files={FILE: entry()})
    unchanged = repo.open_pr(files={FILE: entry("2020-01-01") + "# A comment.\n"})
    ci(repo, red, test=RED)
    for pull in (green, unchanged):
        ci(repo, pull, test=log_of_tests({}))
    app.settle()
    assert "1 new failure needs your attention; this PR quarantines 1 test" in first_line(red)
    assert "This PR quarantines 1 test" in first_line(green)
    assert f"`{LOAD}` until 2999-01-01, for any failure" in comment_on(green)
    assert unchanged.comments == []
