"""`triage sync --from-workflow`, and the checks on artifacts that it shares with the action."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.cli.run.passes import grant, one_pass
from tests.cli.run.test_pass import settle_as_app
from tests.fake_github.state.artifacts import zipped
from tests.past import Past, red
from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    SHAPE,
    ci,
    comment_on,
    log_of_error,
    log_of_tests,
    rerun,
)
from tests.support import run, run_json
from triage.store import schema
from triage.store.database import Database
from triage.store.sole_use import open_for_sole_use

pytestmark = pytest.mark.slow

NAME = "ci-triage-database"


@pytest.fixture(scope="module")
def content(migrated_sqlite, tmp_path_factory):
    file = shutil.copy(migrated_sqlite, tmp_path_factory.mktemp("saved") / "triage.db")
    with Past(str(file)) as past:
        past.add(red(), "a1", day=1)
    return file.read_bytes()


@pytest.fixture
def repo(gh):
    os.environ["GH_TOKEN"] = gh.personal_token(read_only=True)
    return gh.add_repo("acme/models", installed=False)


@pytest.fixture
def store(repo, content):
    def add(target=None, workflow="Triage", event="schedule", files=None):
        made = repo.start_run(target, workflow=workflow, event=event).finish()
        return made.add_artifact(NAME, files or {"triage.db": content})

    return add


def fetch(*arguments, status=0):
    result = run("sync", "acme/models", "--from-workflow", *arguments)
    assert result.exit_code == status, result.output
    return result.output


def test_the_newest_copy_serves_the_local_commands(gh, store):
    _, newest, expired = store(), store(event="workflow_run"), store()
    expired.expired = True
    assert f"(artifact {newest.id}) into" in fetch()
    assert len(run_json("clusters", "--db", "triage.db")["clusters"]) == 1
    assert {each.method for each in gh.requests} == {"GET"}


def test_only_the_workflows_own_runs_on_the_default_branch_count(gh, repo, store):
    own = store()
    repo.commit("topic")
    fork = repo.open_pr("eve", fork=True, branch="main")
    planted = {
        store(fork, event="pull_request"): "is a fork's",
        store(fork, event="workflow_run"): "is a fork's",
        store("topic", event="workflow_dispatch"): "is not on the branch main",
        store(
            workflow="Preview", event="workflow_run"
        ): "is not one of .github/workflows/triage.yml",
        store(event="pull_request_target"): "was started by pull_request_target",
        store(event="push"): "was started by push",
    }
    output = fetch()
    assert f"(artifact {own.id}) into" in output
    for artifact, reason in planted.items():
        assert f"artifact {artifact.id} is ignored: its run {reason}" in output
        assert not artifact.downloads


def test_many_forks_artifacts_neither_hide_the_copy_nor_cost_a_request_each(gh, repo, store):
    fork = repo.open_pr("eve", fork=True, branch="main")
    for number in range(250):
        if number == 125:
            own = store()
        store(fork, event="pull_request", files={"triage.db": "x"})
    assert f"(artifact {own.id}) into" in fetch()
    assert len(gh.requests) == 6


def flipped(data, start):
    return (
        data[:start] + bytes(byte ^ 0x55 for byte in data[start : start + 40]) + data[start + 40 :]
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: {"triage.db": b""},
        lambda data: {"triage.db": data[: len(data) // 2]},
        lambda data: {"triage.db": flipped(data, 8192)},
        lambda data: {"other.db": data},
        lambda data: zipped({"triage.db": data})[:-30],
        lambda data: flipped(zipped({"triage.db": data}), 2000),
    ],
)
def test_a_damaged_copy_gives_way_to_the_one_before(store, content, damage):
    whole, damaged = store(), store(files=damage(content))
    output = fetch()
    assert f"(artifact {damaged.id}) is damaged" in output
    assert f"(artifact {whole.id}) into" in output


def test_a_newer_releases_copy_is_refused_and_not_taken_for_damaged(store, content):
    Path("newer.db").write_bytes(content)
    with closing(sqlite3.connect("newer.db")) as connection, connection:
        connection.execute("UPDATE triage_version SET version_num = '9999'")
    store(), store(files={"triage.db": Path("newer.db").read_bytes()})
    assert "written by a newer triage" in fetch(status=2)
    assert not Path("triage.db").exists()


def test_a_failed_download_is_tried_again(gh, store):
    store(), (newest := store())
    gh.faults.fail("GET", "/blobs/*")
    assert f"(artifact {newest.id}) into" in fetch()


def test_an_existing_file_is_replaced_only_when_asked_and_free(store, migrated_sqlite):
    store()
    shutil.copy(migrated_sqlite, "triage.db")
    Path("notes.txt").write_text("mine " * 100)
    assert "--replace" in fetch(status=2)
    assert "not a database" in fetch("--db", "notes.txt", "--replace", status=2)
    with open_for_sole_use("triage.db"):
        assert "is in use" in fetch("--replace", status=2)
    assert run_json("clusters", "--db", "triage.db")["clusters"] == []
    fetch("--replace")
    assert len(run_json("clusters", "--db", "triage.db")["clusters"]) == 1


def test_the_app_goes_on_from_it_in_postgres(gh, repo, store, postgres):
    ci(repo, test=GREEN), ci(repo, test=log_of_error(KEY))
    failed = ci(repo, pull := repo.open_pr(), test=log_of_tests({LOAD: SHAPE}))
    grant(repo), one_pass("--repo", repo.full_name)
    store(files={"triage.db": Path("triage.db").read_bytes()})
    fetch("--db", postgres)
    assert rows_of(postgres) == rows_of("triage.db")
    assert "holds history already" in fetch("--db", postgres, "--replace", status=2)

    gh.install(repo)
    settle_as_app(gh, postgres)
    rerun(failed, test=GREEN)
    settle_as_app(gh, postgres)
    assert "passed on attempt 2" in comment_on(pull)
    assert len(repo.issues) == 1


def rows_of(db):
    with Database(db) as database, database.reading() as connection:
        tables = schema.metadata.sorted_tables
        return [sorted(map(repr, connection.execute(table.select()))) for table in tables]


def test_a_workflow_of_another_name(store):
    store(workflow="Bot")
    assert "triage.yml has stored no database" in fetch(status=2)
    assert not Path("triage.db").exists()
    fetch("--workflow", "bot.yml")


def test_options_that_do_not_fit_are_named(store):
    store()
    assert "--days cannot be used with --from-workflow" in fetch("--days", 3, status=2)
    assert "unable to open" in fetch("--db", "no/such/folder.db", status=2)
    assert "--replace needs --from-workflow" in run("sync", "acme/models", "--replace").output
