import sqlite3
from contextlib import closing

import pytest

from tests.server.runs import (
    KEY,
    LOAD,
    SHAPE,
    ci,
    comment_on,
    first_line,
    log_of_error,
    log_of_tests,
)

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})
FILE = ".github/triage.yml"
OWN_RULE = """
ignore_jobs: ["docs*"]
rules:
  - id: licence-server
    cause: network
    patterns: ["licence server did not answer"]
    advice: Ask the lab to restart it.
"""


def test_each_output_can_be_switched_off(app, repo):
    repo.add_file(FILE, "comment: false\nissues: false\n")
    app.settle()
    pull = repo.open_pr()
    ci(repo, test=RED), ci(repo, pull, test=log_of_error(KEY))
    app.settle()
    assert (pull.comments, repo.issues, len(repo.check_runs)) == ([], [], 1)

    repo.add_file(FILE, "check_run: false\n")
    app.settle()
    other = repo.open_pr()
    ci(repo, other, test=log_of_error(KEY))
    app.settle()
    assert (len(other.comments), len(repo.issues), len(repo.check_runs)) == (1, 1, 1)


def test_a_pull_request_cannot_change_the_settings(app, repo):
    pull = repo.open_pr(files={FILE: "comment: false"})
    ci(repo, pull, test=RED)
    app.settle()
    assert "1 new failure" in first_line(pull)


def test_a_bad_file_is_reported_and_the_last_good_one_stays(app, repo):
    repo.add_file(FILE, OWN_RULE)
    app.settle()
    repo.add_file(FILE, "coment: false")
    app.settle()
    [issue] = repo.issues
    assert "there is no setting `coment`" in issue.body

    pull = repo.open_pr()
    ci(repo, pull, test=log_of_error("OSError: the licence server did not answer"), docs=RED)
    app.settle()
    assert "Ask the lab to restart it." in comment_on(pull)
    assert "Not read, by the settings: `docs`" in comment_on(pull)
    assert "there is no setting `coment`" in comment_on(pull)

    repo.add_file(FILE, OWN_RULE)
    app.settle()
    assert issue.state == "closed"


def rows(app):
    with closing(sqlite3.connect(app.db)) as connection:
        tables = connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall()
        counts = {
            t: connection.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for (t,) in tables
        }
    own = ("triage_version", "workers", "sqlite_sequence")
    return {table: count for table, count in counts.items() if count and table not in own}


def test_uninstalling_deletes_that_installations_data(app, gh, repo, new_repo):
    kept, sibling = new_repo(), gh.add_repo(f"{repo.owner}/docs")
    for each in (repo, kept, sibling):
        ci(each, test=RED), ci(each, each.open_pr(), test=log_of_error(KEY))
    events = gh.take_deliveries()
    app.settle(events)
    assert rows(app)["jobs"] == 6

    gh.uninstall(sibling)
    app.settle()
    assert rows(app)["jobs"] == 4
    gh.uninstall(repo.installation)
    app.settle()
    assert rows(app)["jobs"] == 2
    gh.uninstall()
    app.settle()
    app.settle(events)
    app.wait_for(lambda: rows(app) == {})


def test_a_renamed_repository_keeps_its_history(app, gh, repo):
    ci(repo, test=RED)
    app.settle()
    del gh.repos[repo.full_name]
    repo.name, repo.full_name = "renamed", f"{repo.owner}/renamed"
    gh.repos[repo.full_name] = repo
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    app.settle()
    app.wait_for(lambda: pull.comments and "not caused by this PR" in first_line(pull))


def test_a_name_that_passes_to_a_new_repository_costs_the_old_one_nothing(app, gh, repo):
    ci(repo, test=RED)
    app.settle()
    name, before = repo.full_name, rows(app)["jobs"]
    repo.name, repo.full_name = "old", f"{repo.owner}/old"
    gh.repos[repo.full_name] = gh.repos.pop(name)
    successor = gh.add_repo(name)
    gh.take_deliveries()
    ci(successor, pull := successor.open_pr(), test=RED)
    app.settle()
    app.wait_for(lambda: pull.comments)
    assert (rows(app)["jobs"], "1 new failure" in first_line(pull)) == (before + 1, True)
