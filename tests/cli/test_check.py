import os

import pytest

from tests.cli.checkouts import GIT, make_checkout
from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    NO_DRIVER,
    SAVE,
    SHAPE,
    ci,
    days_ago,
    finish,
    log_of_tests,
    rerun,
)
from tests.support import run, run_json
from triage.core.failure import InputError
from triage.github.urls import GitHubLink, parse_link

RED = log_of_tests({LOAD: SHAPE})
DB = ("--db", "history.db")


@pytest.fixture
def repo(gh):
    os.environ["GH_TOKEN"] = gh.personal_token(read_only=True)
    yield gh.add_repo("acme/models", installed=False)
    assert {each.method for each in gh.requests} <= {"GET"}


def verdicts(url):
    return {job["name"]: job["verdict"] for job in run_json("check", url)["jobs"]}


@pytest.mark.parametrize(
    ("path", "numbers"),
    [
        ("pull/12/files#diff", (12, None, None, None)),
        ("actions/runs/34/attempts/2", (None, 34, 2, None)),
        ("actions/runs/34/job/56?pr=12#step:4:10", (None, 34, None, 56)),
        ("runs/56", (None, None, None, 56)),
    ],
)
def test_links(path, numbers):
    assert parse_link(f"github.com/a/b.c/{path}") == GitHubLink(
        "https://api.github.com", "a/b.c", *numbers
    )


@pytest.mark.parametrize("text", ["job.log", "https://github.com/a/b", "https://[/a/b/pull/1"])
def test_text_that_is_no_link_is_refused(text):
    with pytest.raises(InputError, match="is not the address of a run"):
        parse_link(text)


@pytest.mark.slow
def test_a_pull_request_with_its_base(repo):
    ci(repo, test=log_of_tests({SAVE: KEY}), gpu=GREEN)
    pull = repo.open_pr("outsider", fork=True)
    ci(repo, pull, test=log_of_tests({LOAD: SHAPE, SAVE: KEY}), gpu=NO_DRIVER)
    ci(repo, pull, workflow="Lint", style=GREEN)
    url = f"{repo.html_url}/pull/{pull.number}"
    assert verdicts(url) == {"test": "real", "gpu": "infra", "style": "passed"}
    answer = run("check", url).stdout.splitlines()[0]
    assert answer == "1 real failure needs your attention; others: 1 already broken, 1 infra."
    assert "are not caused by this PR" in run("check", url, "--format", "markdown").stdout
    assert run("check", url, "--fail-on", "real").exit_code == 1


@pytest.mark.slow
def test_the_quarantine_file_counts_as_in_the_comment(repo):
    file = ".github/quarantine.yml"
    text = f"tests:\n- {{test: '{LOAD}', reason: slow disk, until: 2999-01-01}}\n"
    pull = repo.open_pr(files={file: text})
    ci(repo, pull, test=RED)
    url = f"{repo.html_url}/pull/{pull.number}"
    comment = run("check", url, "--format", "markdown").stdout
    assert "1 new failure needs your attention; this PR quarantines 1 test" in comment
    repo.add_file(file, text)
    assert "1 failure is quarantined" in run("check", url, "--format", "markdown").stdout
    result = run("check", url, "--fail-on", "real")
    assert result.exit_code == 1 and "quarantined" in result.stdout.splitlines()[0]
    assert run_json("check", url)["jobs"][0]["failures"][0]["quarantined"]
    repo.add_file(file, "tests: [a]")
    assert f"On the default branch, {file}: entry 1" in run("check", url).stderr


@pytest.mark.slow
def test_a_run_an_attempt_and_a_job(repo):
    made = rerun(ci(repo, test=RED, gpu=NO_DRIVER, docs=GREEN), test=GREEN, gpu=GREEN)
    first = made.attempts[0].jobs
    assert verdicts(made.html_url) == {"test": "flaky", "gpu": "passed", "docs": "passed"}
    assert verdicts(f"{made.html_url}/attempts/1") == {
        "test": "flaky",
        "gpu": "infra",
        "docs": "passed",
    }
    assert verdicts(first[1].html_url) == {"gpu": "infra"}


@pytest.mark.slow
def test_the_login_of_gh_is_used_where_there_is_no_token(gh, repo, tmp_path):
    made, token = ci(repo, test=RED), os.environ.pop("GH_TOKEN")
    assert "set GH_TOKEN, or `gh auth login`" in run("check", made.html_url).stderr
    (tmp_path / "gh").write_text(f"#!/bin/sh\necho {token}\n")
    (tmp_path / "gh").chmod(0o755)
    assert verdicts(made.html_url) == {"test": "real"}


@pytest.mark.slow
def test_a_host_that_only_the_link_names_gets_no_token(gh, repo):
    del os.environ["TRIAGE_GITHUB_URL"]
    result = run("check", ci(repo, test=RED).html_url)
    assert (result.exit_code, gh.requests) == (2, [])
    assert f"set TRIAGE_GITHUB_URL={gh.api_url}" in result.stderr


@pytest.mark.slow
def test_refusals_name_their_cause(gh, repo):
    assert "no repository acme/gone" in run("check", f"{gh.web_url}/acme/gone/pull/1").stderr
    assert "404 to GET /repos/acme/models/pulls/9" in run("check", f"{repo.html_url}/pull/9").stderr
    os.environ["GH_TOKEN"] = "stale"
    assert "401" in run("check", f"{repo.html_url}/pull/9").stderr


@pytest.mark.slow
def test_a_job_that_is_allowed_to_fail(repo):
    started = repo.start_run(repo.open_pr())
    finish(started.add_job("nightly", continue_on_error=True), RED)
    finish(started.add_job("test"), GREEN)
    url = started.finish().html_url
    jobs = [(job["verdict"], job["allowed_to_fail"]) for job in run_json("check", url)["jobs"]]
    assert jobs == [("real", True), ("passed", False)]
    text = run("check", url).stdout
    assert text.startswith("1 failure is in a job that is allowed to fail.\n")
    assert "REAL test (allowed to fail)" in text


@pytest.mark.slow
def test_the_link_of_a_test_reporters_check_run_stands_for_its_run(repo):
    started = repo.start_run(repo.open_pr())
    finish(started.add_job("test"), RED)
    report = started.add_check_run("Test report", "failure")
    assert verdicts(started.finish().html_url) == verdicts(report.html_url) == {"test": "real"}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["check", "sync"])
def test_reruns_of_an_old_commit_do_not_make_it_the_base(repo, command):
    old = ci(repo, at=days_ago(0.004), test=RED)
    ci(repo, at=days_ago(0.0035), test=GREEN)
    rerun(rerun(old, test=RED), test=RED)
    assert run(command, old.html_url if command == "check" else "acme/models", *DB).exit_code == 0
    url = ci(repo, repo.open_pr(), test=RED).html_url
    [job] = run_json("check", url, *DB)["jobs"]
    assert [failure["preexisting"] for failure in job["failures"]] == [False]


@pytest.mark.slow
def test_a_branch_or_a_commit_by_url_or_by_name(repo):
    ci(repo, test=GREEN)
    old = repo.resolve()
    ci(repo, test=RED)
    pull = repo.open_pr(branch="fix/load")
    ci(repo, pull, gpu=NO_DRIVER)
    for path in ("tree/main", "tree/main/src/app.py", "commits/main/"):
        assert verdicts(f"{repo.html_url}/{path}") == {"test": "real"}
    assert verdicts(f"{repo.html_url}/tree/fix/load") == {"gpu": "infra"}
    assert verdicts(f"{repo.html_url}/commit/{old.sha}#diff-1") == {"test": "passed"}
    os.environ["GITHUB_REPOSITORY"] = "acme/models"
    assert verdicts("main") == {"test": "real"}
    assert verdicts("fix/load") == {"gpu": "infra"}
    assert verdicts(old.sha[:8]) == {"test": "passed"}
    assert "acme/models has no branch, tag or commit nowhere" in run("check", "nowhere").stderr
    assert "is not a URL, a pull request's number" in run("check", "../../user").stderr


@pytest.mark.slow
def test_a_number_is_a_pull_request_of_the_checkouts_repository(gh, repo, tmp_path):
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    assert "give a URL, or --repo OWNER/NAME" in run("check", pull.number).stderr
    assert run_json("check", pull.number, "--repo", "acme/models")["jobs"][0]["verdict"] == "real"
    (tmp_path / "git").symlink_to(GIT)
    make_checkout(origin=f"{gh.web_url}/me/fork.git", upstream=f"{repo.html_url}.git")
    assert verdicts(pull.number) == verdicts(f"#{pull.number}") == {"test": "real"}
    # A remote is no more trusted with the token than a link is.
    del os.environ["TRIAGE_GITHUB_URL"]
    assert f"set TRIAGE_GITHUB_URL={gh.api_url}" in run("check", pull.number).stderr
