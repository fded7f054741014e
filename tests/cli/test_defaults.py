"""How commands find their database and repository."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.cli.checkouts import GIT, make_checkout
from tests.past import TEST, green, red
from tests.server.runs import GREEN, ci
from tests.support import run, run_json

JOB = "--sha", "abc", "--branch", "main", "--job", "tests"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "TRIAGE_DB"))]:
        monkeypatch.delenv(name)
    (tmp_path / "red.log").write_text(red())
    (tmp_path / "green.log").write_text(green())
    return tmp_path


def ingest(*options, log="red.log", repo="acme/models"):
    return run_json("ingest", log, "--repo", repo, *JOB, *options)


def test_the_order_of_places(folder, monkeypatch):
    ingest(repo="acme/default")
    assert run_json("status")["repo"] == "acme/default"
    (folder / "triage.env").write_text("TRIAGE_DB=file.db\n")
    ingest(repo="acme/file")
    assert run_json("status")["repo"] == "acme/file"
    monkeypatch.setenv("TRIAGE_DB", "variable.db")
    ingest(repo="acme/variable")
    assert run_json("status")["repo"] == "acme/variable"
    assert run_json("status", "--db", "triage.db")["repo"] == "acme/default"


def test_a_subfolder_uses_the_database_at_the_root_of_the_checkout(folder, monkeypatch):
    (folder / ".git").mkdir()
    (folder / "src").mkdir()
    monkeypatch.chdir("src")
    assert f"{folder / 'triage.db'}: no such database" in run("clusters").stderr
    (folder / "triage.env").write_text("TRIAGE_DB=ci.db")
    ingest(log="../red.log")
    assert [path.relative_to(folder) for path in folder.rglob("*.db")] == [Path("ci.db")]


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbfTRIAGE_DB = "my ci.db" # History\r\n',
        "export TRIAGE_DB='my ci.db'\r\n".encode("utf-16"),
    ],
)
def test_an_env_file_as_windows_saves_it(folder, content):
    (folder / "triage.env").write_bytes(content)
    ingest()
    assert (folder / "my ci.db").exists()


@pytest.mark.parametrize(
    "value", ["postgresql://me:secret@127.0.0.1:1/ci", "sqlite:///ci.db", r"\\127.0.0.1\ci\ci.db"]
)
def test_an_env_file_can_name_only_a_local_path(folder, value):
    (folder / "triage.env").write_text(f"TRIAGE_DB={value}\n")
    result = run("ingest", "red.log", "--repo", "acme/models", *JOB)
    assert (result.exit_code, list(folder.glob("*.db"))) == (2, [])
    assert "is not a local path" in result.stderr
    assert "secret" not in result.stderr
    assert ingest("--db", "given.db")["jobs"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names are always Unicode")
@pytest.mark.parametrize("command", ["status", "doctor"])
def test_a_path_that_the_locale_cannot_encode_gets_a_clear_error(folder, command):
    (folder / "triage.env").write_text("TRIAGE_DB=donn\u00e9es.db\n", encoding="utf-8")
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "TRIAGE_GITHUB_URL": "http://127.0.0.1:9"}
    arguments = [sys.executable, "-m", "triage", command]
    result = subprocess.run(
        arguments, env=os.environ | ascii_locale, capture_output=True, text=True, check=False
    )
    assert result.returncode == 2
    assert "triage.env has characters that the locale's encoding (ascii) lacks" in result.stderr


def test_classify_uses_no_history_that_it_is_not_given(folder):
    for sha in ("one", "two"):
        ingest("--sha", sha), ingest("--sha", sha, log="green.log")
    (folder / "triage.env").write_text("TRIAGE_DB=triage.db\n")
    assert run_json("classify", "red.log")["jobs"][0]["verdict"] == "real"
    assert run_json("classify", "red.log", "--db", "triage.db")["jobs"][0]["verdict"] == "flaky"


@pytest.mark.slow
def test_the_git_remote_chooses_among_repositories():
    assert "give --repo OWNER/NAME" in run("ingest", "red.log", *JOB).stderr
    ingest(repo="acme/other")
    make_checkout(origin="git@github.com:me/fork.git", upstream="git@github.com:Acme/Models.git")
    run_json("ingest", "red.log", *JOB)
    assert run_json("status")["repo"] == run_json("show", TEST)["repo"] == "acme/models"
    assert run_json("status", "--repo", "acme/other")["repo"] == "acme/other"
    assert run("label", TEST, "flaky").exit_code == 0
    verdicts = {each["repo"]: [*each["verdicts"]] for each in run_json("clusters")["clusters"]}
    assert verdicts == {"acme/models": ["flaky"], "acme/other": ["real"]}


@pytest.mark.slow
def test_sync_in_a_checkout_takes_only_the_database_from_an_env_file(gh, folder):
    os.environ["GH_TOKEN"] = gh.personal_token(read_only=True)
    repo = gh.add_repo("acme/models", installed=False)
    ci(repo, test=GREEN)
    (folder / "git").symlink_to(GIT)
    make_checkout(origin=repo.html_url)
    (folder / "triage.env").write_text("TRIAGE_DB=ci.db\nTRIAGE_APP_ID=1\nPLANTED=1\n")
    assert run("sync").stdout == f"Read 1 new run of acme/models into {folder / 'ci.db'}.\n"
    assert run_json("check", "main")["jobs"][0]["verdict"] == "passed"
    assert run_json("status")["state"] == "green"
    assert "PLANTED" not in os.environ


def test_since_takes_an_age():
    ingest("--time", (datetime.now(UTC) - timedelta(days=8)).isoformat())
    ages = {"7d": 0, "9d": 1, "1w": 0, "2W": 1, "190h": 0, "200h": 1, "2000-01-01": 1}
    assert {age: len(run_json("clusters", "--since", age)["clusters"]) for age in ages} == ages
    for text in ("7", "7m", "-7d", "99999999999d"):
        assert "is not a time such as 12h, 7d" in run("clusters", "--since", text).stderr


@pytest.mark.parametrize(
    "command",
    [
        ("label", "test_load", "flaky"),
        ("merge", "test_load", "test_save"),
        ("merge", "test_save", "test_load"),
        ("split", "test_load", "--test", TEST),
        ("rerun", "test_load"),
        ("reclassify", "--cluster", "test_load"),
    ],
)
def test_a_command_that_writes_takes_a_test_only_while_it_has_one_cluster(folder, command):
    failed = {TEST: "KeyError: 'a'", "t.py::test_too": "ValueError: negative size"}
    (folder / "first.log").write_text(red(failed | {"t.py::test_save": "OSError: gone"}))
    ingest(log="first.log")
    run("merge", "test_load", "test_too")
    ingest("--db", "two.db", log="first.log"), ingest("--db", "two.db", "--sha", "def")
    assert run(*command).exit_code == 0
    before = run_json("clusters", "--db", "two.db")
    refused = run(*command, "--db", "two.db")
    assert "test_load may mean 2 clusters, so nothing was changed" in refused.stderr
    assert (refused.exit_code, run_json("clusters", "--db", "two.db")) == (2, before)
