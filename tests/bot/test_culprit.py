import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.bot.test_schedules import schedule
from tests.server.runs import GREEN, LOAD, SHAPE, ci, days_ago, flake, log_of_tests
from triage.bot.sync import commits as commit_import
from triage.store import commits, repositories

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def commit_requests(gh, repo):
    patterns = (f"/repos/{repo.full_name}/{each}/*" for each in ("compare", "commits"))
    return [request for pattern in patterns for request in gh.calls("GET", pattern)]


def test_the_issue_names_the_culprit_and_its_commits_are_fetched_once(app, gh, repo):
    flake(repo)
    app.settle()
    assert commit_requests(gh, repo) == []

    ci(repo, test=GREEN)
    repo.commit(files=["server.py"], message="Ask `@acme/all` about #7, https://x.test (#8)")
    culprit = repo.commit(files=["tests/test_io.py"], message="Load lazily (#9)", author="ann")
    ci(repo, sha=culprit, test=RED)
    app.settle()
    [issue] = repo.issues
    assert f"Likely culprit: `{culprit[:7]}` `Load lazily` (PR `#9`) by `ann`." in issue.body
    listed = [line for line in issue.body.splitlines() if line.startswith("- [`")]
    assert ["Load lazily" in line for line in listed] == [True, False]
    outside_code = re.sub(r"(`+).+?\1", "", issue.body)
    assert not re.search(r"@|#\d|x\.test", outside_code)
    assert len(commit_requests(gh, repo)) == 3

    ci(repo, test=RED)
    app.settle()
    assert "Likely culprit" in issue.body
    assert len(commit_requests(gh, repo)) == 3


@pytest.mark.parametrize("status", [403, 502])
def test_the_issue_is_filed_without_commits_and_gets_them_later(app, gh, repo, status, monkeypatch):
    gh.faults.fail("GET", "*/compare/*", status)
    ci(repo, test=GREEN), ci(repo, sha=repo.commit(files=["server.py"]), test=RED)
    app.settle()
    ci(repo, test=RED)
    app.settle()
    [issue] = repo.issues
    assert ("last green" in issue.body, "culprit" in issue.body) == (True, False)
    assert len(commit_requests(gh, repo)) == len(app.logged("commits not read")) == 1

    monkeypatch.setattr(commit_import, "_RETRY_AFTER", timedelta())
    ci(repo, test=RED)
    app.settle()
    assert "It is the only commit since the last pass" in issue.body


def test_the_report_gets_its_commits_although_issues_are_off(app, gh, new_repo):
    repo = new_repo(installed_at=days_ago(20))
    repo.add_file(".github/triage.yml", f"issues: false\n{schedule(2)}")
    ci(repo, at=days_ago(5), test=GREEN)
    ci(repo, at=days_ago(4), sha=repo.commit(files=["server.py"]), test=RED)
    gh.take_deliveries()
    [report] = app.tick().wait_for(lambda: repo.issues)
    assert "Likely culprit" in report.body


def test_a_force_push_gets_a_note(app, repo):
    base = repo.commit()
    ci(repo, test=GREEN)
    repo.force_push(base)
    ci(repo, test=RED)
    app.settle()
    assert "because the branch was force-pushed" in repo.issues[0].body


@pytest.mark.parametrize("how", ["pruned", "uninstalled"])
def test_commits_are_deleted(app, repo, how):
    green, red = ci(repo, test=GREEN).head_sha, ci(repo, test=RED).head_sha
    app.settle()
    with app.context.database.writing() as connection:
        [stored] = repositories.find(connection, repo.full_name)
        commits.prune(connection, stored, datetime.now(UTC) - timedelta(days=1))
        assert commits.get_range(connection, stored, green, red).status == "listed"
        if how == "pruned":
            commits.prune(connection, stored, datetime.now(UTC))
        else:
            repositories.delete_all_data(connection, stored)
        assert commits.get_range(connection, stored, green, red).status == "unknown"
        assert commits.get_commit(connection, stored, red) is None
