import os

import pytest

from tests.server.processes import variables_for
from tests.server.runs import GREEN, LOAD, SHAPE, ci, days_ago, flake, log_of_tests
from tests.support import run, run_json

pytestmark = pytest.mark.slow


def test_it_loads_history_waits_out_limits_and_resumes(gh, db):
    os.environ.update(variables_for(gh, db))
    repo = gh.add_repo("acme/models")
    ci(repo, at=days_ago(40), test=log_of_tests({LOAD: "KeyError: 'old'"}))
    flake(repo, at=days_ago(9)), flake(repo, at=days_ago(8))
    broken = ci(repo, at=days_ago(2), test=log_of_tests({LOAD: SHAPE}))
    ci(repo, at=days_ago(1), test=GREEN)
    gh.faults.rate_limit(repo.installation, "GET", "*/logs", secondary=True)
    gh.faults.fail("GET", f"*/runs/{broken.id}/attempts/1/jobs", 403)

    first = run("sync", "acme/models", "--days", 30)
    assert first.exit_code == 2
    assert "rate limit" in first.stderr
    assert f"run {broken.id} was not read" in first.stderr
    assert "Read 5 new runs" in first.stdout

    downloads = len(gh.blobs.requests)
    assert "Read 1 new run " in run("sync", "acme/models").stdout
    assert len(gh.blobs.requests) == downloads + 1
    clusters = run_json("clusters", "--db", db)["clusters"]
    assert sorted(verdict for each in clusters for verdict in each["verdicts"]) == ["flaky", "real"]
    assert {each.path.rpartition("/")[2] for each in gh.calls("POST")} == {"access_tokens"}


def test_more_runs_than_github_lists_at_once(gh, tmp_path):
    os.environ["GH_TOKEN"] = gh.personal_token()
    repo = gh.add_repo("acme/models", installed=False)
    for number in range(1010):
        repo.start_run(at=days_ago(number / 100 + 1))
    oldest = ci(repo, at=days_ago(20), test=log_of_tests({LOAD: SHAPE}))
    assert "Read 1 new run " in run("sync", "acme/models").stdout
    assert gh.calls("GET", f"*/jobs/{oldest.job('test').id}/logs")
    gh.requests.clear()


def test_a_repository_that_the_app_is_not_on(gh):
    os.environ.update(variables_for(gh, "triage.db"))
    gh.add_repo("acme/models", installed=False)
    assert "the App is not installed on acme/models" in run("sync", "acme/models").stderr


def test_it_loads_the_commits_of_a_break(gh, db):
    os.environ.update(variables_for(gh, db))
    repo = gh.add_repo("acme/models")
    ci(repo, at=days_ago(2), test=GREEN)
    culprit = repo.commit(files=["tests/test_io.py"], message="=1 <b>|</b> (#9)", author="ann")
    ci(repo, at=days_ago(1), test=log_of_tests({LOAD: SHAPE}))
    run("sync", "acme/models"), run("sync", "acme/models")
    assert len(gh.calls("GET", "*/compare/*")) == 1

    suspects = run_json("show", LOAD, "--db", db)["suspects"]
    assert (suspects["total_commits"], suspects["culprit"]) == (2, suspects["commits"][0])
    assert suspects["culprit"] == {
        "sha": culprit,
        "title": "=1 <b>|</b>",
        "pr": 9,
        "author": "ann",
        "related_changes": ["tests/test_io.py"],
    }
    assert f"Likely culprit: {culprit[:7]}" in run("show", LOAD, "--db", db).stdout
    for form, text in {
        "markdown": f"Likely culprit: `{culprit[:7]}` `=1 <b>\\|</b>` (PR `#9`) by `ann`.",
        "html": f"Likely culprit: {culprit[:7]} =1 &lt;b&gt;|&lt;/b&gt;",
        "csv": f",{culprit},",
        "json": f'"culprit": {{"sha": "{culprit}"',
    }.items():
        assert text in run("report", "--db", db, "--format", form).stdout
