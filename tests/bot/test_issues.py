import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    NO_DRIVER,
    NO_NETWORK,
    RACE,
    SAVE,
    SHAPE,
    ci,
    days_ago,
    first_line,
    flake,
    log_of_error,
    log_of_tests,
)
from tests.support import github_log, pytest_run, step

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})
NOUNS = ("Shape", "Cache", "Token", "Layer", "Batch")


def distinct_failures(number):
    tests = {f"tests/test_{noun}.py::test_{noun}": f"{noun}Error: bad {noun}" for noun in NOUNS}
    failed = dict(list(tests.items())[:number])
    return github_log(step("pytest -v", pytest_run(failed, list(tests)[number:]), min(number, 1)))


def test_the_life_of_an_issue(app, repo):
    repo.add_file(".github/CODEOWNERS", "* @acme/everyone\ntests/test_io.py @acme/io\n")
    green, red = ci(repo, test=GREEN), ci(repo, test=RED)
    app.settle()
    [issue] = repo.issues
    assert issue.title.startswith("Broken on main: test_load: RuntimeError")
    assert f"last green {green.head_sha[:7]}, first red {red.head_sha[:7]}" in issue.body
    assert "**Owners:** @acme/io\n" in issue.body
    assert issue.labels == ["ci-triage"]

    ci(repo, test=RED)
    ci(repo, workflow="Docs", docs=GREEN)
    ci(repo, test=NO_NETWORK)
    app.settle()
    assert (issue.state, "2 times" in issue.body) == ("open", True)

    ci(repo, test=GREEN)
    app.settle()
    assert (issue.state, issue.state_reason) == ("closed", "completed")

    ci(repo, sha=red.head_sha, event="workflow_dispatch", test=RED)
    app.settle()
    assert issue.state == "closed"

    ci(repo, test=RED)
    app.settle()
    assert issue.state == "open"
    assert (repo.issues, issue.comments) == ([issue], [])


@pytest.mark.parametrize("reason", ["not_planned", "duplicate", None])
def test_a_dismissed_or_deleted_issue_is_left_alone(app, repo, reason):
    ci(repo, test=RED)
    app.settle()
    [issue] = repo.issues
    if reason:
        issue.close(reason)
    issue.deleted, body = not reason, issue.body
    for _ in range(2):
        ci(repo, test=RED)
        app.settle()
    assert repo.issues == [issue] * bool(reason)
    assert (issue.state, issue.body) == ("closed" if reason else "open", body)


def test_each_watched_branch_has_its_own_state(app, repo):
    for branch in ("main", "release/2.1", "rel-1.19", "experiment"):
        repo.commit(branch)
        ci(repo, branch, test=RED)
    ci(repo, test=GREEN)
    app.settle()
    open_ones = sorted(each.title.partition(":")[0] for each in repo.issues if each.state == "open")
    assert open_ones == ["Broken on rel-1.19", "Broken on release/2.1"]


def test_nothing_is_filed_for_a_pull_request_a_forks_secret_or_a_generic_line(app, repo):
    no_token = log_of_error(
        "huggingface_hub.errors.GatedRepoError: 401 Client Error. Cannot access gated repo for url"
    )
    for author in ("one", "two", "three"):
        ci(repo, repo.open_pr(author, fork=True), gpu=no_token)
        ci(repo, repo.open_pr(author), test=RED)
    ci(repo, test=github_log(step("./ci.sh", "", 1)))
    app.settle()
    assert repo.issues == []


def test_a_flake_is_filed_on_two_commits_and_closed_by_a_streak(app, repo):
    flake(repo)
    app.settle()
    assert [each for each in repo.issues if each.state == "open"] == []
    flake(repo)
    app.settle()
    [issue] = [each for each in repo.issues if each.title.startswith("Flaky: test_race")]
    # Two failures in five tries, with two added: (1 - 2/5)^10 is the first power under 1%.
    assert "closes after 10 passes" in issue.body

    for _ in range(8):
        ci(repo, test=GREEN)
    app.settle()
    assert issue.state == "open"
    ci(repo, test=GREEN)
    app.settle()
    assert issue.state == "closed"

    pull = repo.open_pr()
    ci(repo, pull, test=log_of_tests({RACE: LOCK}))
    app.settle()
    assert "1 new failure" in first_line(pull)


def test_infra_that_recurs_and_a_runner_that_keeps_failing(app, repo):
    for number in range(3):
        assert repo.issues == []
        ci(repo, runner=f"GitHub Actions {number}", docs=NO_NETWORK)
        ci(repo, runner="gpu-box-7", workflow="GPU", gpu=NO_DRIVER)
        app.settle()
    network, runner = sorted(each.title for each in repo.issues)
    assert network.startswith("Infra, network")
    assert runner == "Runner gpu-box-7 keeps failing: driver"


def test_clusters_that_begin_together_share_an_issue(app, repo):
    ci(repo, test=GREEN), ci(repo, test=distinct_failures(5))
    app.settle()
    [issue] = repo.issues
    assert all(f"{noun}Error" in issue.body for noun in NOUNS)
    ci(repo, test=distinct_failures(1))
    app.settle()
    assert (issue.state, "CacheError" in issue.body) == ("open", False)
    assert repo.issues == [issue]


def test_issues_over_the_daily_cap_share_one(app, repo):
    repo.add_file(".github/triage.yml", "issues: {per_day: 1, labels: [ci, bug]}")
    ci(repo, test=distinct_failures(3))
    app.settle()
    own, overflow = repo.issues
    assert own.labels == ["ci", "bug"]
    assert overflow.body.count("- Broken on `main`") == 2
    ci(repo, test=distinct_failures(0))
    app.settle()
    assert [each.state for each in repo.issues] == ["closed", "closed"]


def test_history_posts_only_a_baseline(app, gh, new_repo):
    repo = new_repo(installed=False)
    repo.add_file(".github/triage.yml", "report: false")
    pull = repo.open_pr()
    ci(repo, at=days_ago(5), test=GREEN)
    ci(repo, at=days_ago(4), test=log_of_tests({LOAD: SHAPE, SAVE: KEY}))
    ci(repo, pull, at=days_ago(3), test=log_of_error(LOCK))
    gh.install(repo, at=days_ago(1))
    app.settle()
    [baseline] = repo.issues
    assert (SHAPE in baseline.body, KEY in baseline.body, pull.comments) == (True, True, [])

    ci(repo, test=log_of_tests({LOAD: SHAPE, RACE: LOCK}))
    app.settle()
    assert [each.title[:25] for each in repo.issues[1:]] == ["Broken on main: test_race"]
    assert KEY not in baseline.body


def test_a_repository_without_a_tracker_still_gets_comments(app, repo):
    repo.has_issues = False
    pull = repo.open_pr()
    ci(repo, test=RED), ci(repo, pull, test=RED)
    app.settle()
    app.wait_for(lambda: "not caused by this PR" in first_line(pull))


def test_a_lost_database_files_no_duplicates(app, gh, repo, new_bot):
    pull = repo.open_pr()
    ci(repo, test=RED), ci(repo, pull, test=log_of_error(KEY))
    app.settle()
    assert (len(repo.issues), len(pull.comments)) == (1, 1)

    ci(repo, test=RED), ci(repo, pull, workflow="Lint", style=log_of_error(LOCK))
    second = new_bot().tick().settle()
    second.wait_for(lambda: "2 times" in repo.issues[0].body and "2 new" in first_line(pull))
    assert (len(repo.issues), len(pull.comments), len(repo.check_runs)) == (1, 1, 1)
    assert not gh.calls("GET", "/search/*")


def test_a_late_first_start_does_not_replay_the_past(app, new_repo):
    repo = new_repo(installed_at=days_ago(25))
    repo.add_file(".github/triage.yml", "rerun: true\nreport: false")
    stale = ci(repo, at=days_ago(21), workflow="Docs", docs=NO_NETWORK)
    ci(repo, pull := repo.open_pr(), at=days_ago(20), test=RED)
    ci(repo, at=days_ago(9), test=RED), ci(repo, at=days_ago(8), test=GREEN)
    app.settle(app.gh.take_deliveries()[:1])
    assert (repo.issues, pull.comments, len(stale.attempts)) == ([], [], 1)
