"""Repositories, pull requests, issues and checks. The `gh` fixture validates all traffic."""

from datetime import timedelta

import pytest

from tests.fake_github.clients import error_status, send, token_for


def test_contents_branches_and_comparisons(repo, api):
    first = repo.add_file(".github/triage.yml", "on main")
    repo.add_file(".github/triage.yml", "on release", ref="release/1")
    assert api.get_contents(".github/triage.yml").decoded_content == b"on main"
    assert api.get_contents(".github/triage.yml", "release/1").decoded_content == b"on release"
    assert [each.name for each in api.get_contents(".github")] == ["triage.yml"]
    assert error_status(api.get_contents, "CODEOWNERS") == 404
    assert [each.name for each in api.get_branches()] == ["main", "release/1"]
    second = repo.commit()
    assert api.get_branch("main").commit.sha == second
    pairs = [(first, second), (second, first), (second, "main"), ("main", "release/1")]
    statuses = [api.compare(*pair).status for pair in pairs]
    assert statuses == ["ahead", "behind", "identical", "diverged"]


def test_permissions_are_coarser_than_roles(repo, api):
    repo.set_permission("author", "maintain")
    users = ("maintainer", "author", "outsider")
    assert [api.get_collaborator_permission(user) for user in users] == ["admin", "write", "read"]


def test_pull_requests(repo, api):
    own, fork = repo.open_pr(), repo.open_pr("outsider", ["a.py"], fork=True, branch="main")
    sha = fork.push(["b.py"])
    assert [each.head.sha for each in api.get_pulls(head="outsider:main")] == [sha]
    assert [each.filename for each in api.get_pull(fork.number).get_files()] == ["a.py", "b.py"]
    assert list(api.get_commit(sha).get_pulls()) == []
    merged = own.merge()
    assert api.get_pull(own.number).merge_commit_sha == merged
    assert [each.number for each in api.get_commit(merged).get_pulls()] == [own.number]
    assert [each.number for each in api.get_pulls()] == [fork.number]
    assert [each.number for each in api.get_pulls("all", "updated", "desc")] == [1, 2]


def test_paging_and_the_cap_on_files(repo):
    pr = repo.open_pr(files=[f"{number}.py" for number in range(3001)])
    url, token = f"{repo.url}/pulls/{pr.number}/files", token_for(repo)
    queries = ("", "per_page=500", "per_page=100&page=31")
    pages = [send("GET", f"{url}?{query}", token) for query in queries]
    assert [len(page.json) for page in pages] == [30, 100, 0]
    assert f'<{url}?page=2>; rel="next", <{url}?page=100>; rel="last"' == pages[0].headers["Link"]


def test_issue_lists_include_pull_requests(gh, repo, api):
    repo.open_pr()
    made = api.create_issue("Flaky", "body", labels=["ci", "flaky"])
    repo.open_issue("outsider", "Old", labels=["ci"]).close("not_planned")

    def numbers(query):
        listed = send("GET", f"{repo.url}/issues?{query}", token_for(repo)).json
        return [each["number"] for each in listed]

    assert [each.number for each in api.get_issues()] == [2, 1]
    assert numbers("state=all&labels=CI&direction=asc") == [2, 3]
    assert numbers("state=all&labels=ci,flaky") == numbers("creator=ci-triage%5Bbot%5D") == [2]
    assert list(api.get_issues(since=gh.clock.now() + timedelta(days=1))) == []
    assert (made.user.type, made.raw_data["performed_via_github_app"]["id"]) == ("Bot", gh.app.id)


def test_a_state_reason_counts_only_when_the_state_changes(api):
    issue = api.create_issue("Flaky")
    issue.edit(state="closed", state_reason="not_planned")
    issue.edit(state="closed", state_reason="completed", body="new")
    assert (issue.state_reason, issue.body) == ("not_planned", "new")
    issue.edit(state="open")
    assert api.get_issue(1).state_reason == "reopened"


def test_labels(repo, api):
    api.create_label("ci", "00ff00")
    bad = [("CI", "00ff00"), ("other", "#00ff00"), ("x" * 51, "00ff00")]
    assert [error_status(api.create_label, *each) for each in bad] == [422] * 3
    issue = api.create_issue("Flaky", labels=["old"])
    issue.edit(labels=["ci"])
    issue.add_to_labels("new")
    assert repo.issues[0].labels == ["ci", "new"]
    assert (api.get_label("ci").color, len(list(api.get_labels()))) == ("00ff00", 3)


def test_comments_and_reactions(gh, repo, api):
    pr = repo.open_pr()
    for number in range(30):
        pr.comment("author", str(number))
    issue = api.get_issue(pr.number)
    comment = issue.create_comment("first")
    comment.edit("second")
    assert comment.create_reaction("eyes").id == comment.create_reaction("eyes").id
    assert [each.content for each in comment.get_reactions()] == ["eyes"]
    assert [each.body for each in issue.get_comments()][-2:] == ["29", "second"]
    assert issue.get_comment(comment.id).user.login == gh.app.bot
    pr.comments[-1].delete()
    assert error_status(comment.edit, "third") == 404


def test_size_limits_and_locked_deleted_or_disabled_issues(repo, api):
    issue = api.create_issue("t" * 256, "é" * 65_536)
    assert error_status(api.create_issue, "t" * 257) == 422
    assert (
        error_status(issue.edit, body="b" * 65_537)
        == error_status(issue.create_comment, "b" * 65_537)
        == 422
    )
    repo.issues[0].locked = True
    assert error_status(issue.create_comment, "b") == 403
    repo.issues[0].deleted = True
    assert error_status(issue.edit, body="b") == 410
    repo.has_issues = False
    assert error_status(api.create_issue, "t") == 410


def test_check_runs_accumulate_annotations(gh, repo, api):
    sha = repo.open_pr(fork=True).head_sha
    note = {
        "path": "a.py",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "failure",
        "message": "m",
    }
    output = {"title": "t", "summary": "s", "annotations": [note] * 2}
    check = api.create_check_run("triage", sha, conclusion="neutral", output=output)
    check.edit(output=output)
    assert error_status(check.edit, output=output | {"annotations": [note] * 51}) == 422
    assert error_status(check.edit, output=output | {"summary": "s" * 65_536}) == 422
    assert error_status(api.create_check_run, "triage", "0" * 40) == 422
    api.create_check_run("other", sha)
    (listed,) = api.get_commit(sha).get_check_runs(check_name="triage")
    assert (listed.status, listed.output.annotations_count) == ("completed", 4)
    assert listed.app.id == gh.app.id


def test_the_openapi_check_lists_gaps_and_fails_on_a_wrong_shape(gh, api):
    api.get_branch("main")
    assert gh.check_against_openapi() == ["GET /repos/{owner}/{repo}/branches/{branch}"]
    del gh.calls("GET", "/repos/acme/models")[0].response.body["owner"]
    with pytest.raises(AssertionError, match="'owner' is a required property"):
        gh.check_against_openapi()
    gh.requests.clear()
