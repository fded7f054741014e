from tests.server.runs import LOAD, SHAPE, ci, log_of_tests

RED = log_of_tests({LOAD: SHAPE})


def issue_with_owners(app, repo, codeowners):
    repo.add_file(".github/CODEOWNERS", codeowners)
    ci(repo, test=RED)
    [issue] = app.settle().wait_for(lambda: repo.issues)
    return issue


def test_the_owners_are_notified_despite_a_mistyped_line(app, repo):
    issue = issue_with_owners(app, repo, "docs/[api @acme/docs\n/tests/ @acme/io @ada # not @bo\n")
    assert issue.notified == {"@acme/io", "@ada"}


def test_without_the_members_permission_a_team_is_only_named(app, new_repo):
    repo = new_repo()
    repo.installation.permissions.pop("members", None)
    issue = issue_with_owners(app.settle(), repo, "/tests/ @acme/io @ada\n")
    assert "**Owners:** @acme/io, @ada\n" in issue.body
    assert issue.notified == {"@ada"}
