import json

import pytest
from sqlalchemy import select

from tests.past import ERROR, REPO, TEST, at, green, red
from tests.support import run
from triage.store.schema import metadata


@pytest.fixture
def gate(db):
    def classify(log, *options):
        context = ("--db", db, "--time", at(5).isoformat())
        return run("classify", "-", "--fail-on", "real", *context, *options, stdin=log)

    return classify


def everything(past):
    with past.reading() as connection:
        return [connection.execute(select(table)).all() for table in metadata.sorted_tables]


@pytest.mark.slow
def test_a_known_flake_passes_and_a_new_failure_of_its_test_does_not(past, gate):
    past.flake("a", 1)
    assert gate(red()).exit_code == 1
    past.flake("b", 2)
    before = everything(past)
    assert gate(red()).exit_code == gate(red(), "--repo", REPO, "--pr", 7).exit_code == 0
    assert gate(red({TEST: "KeyError: 'axis'"})).exit_code == 1
    assert gate(red({TEST: ERROR, "tests/test_io.py::test_save": ERROR})).exit_code == 1
    assert gate(red(), "--changed-file", "tests/test_io.py").exit_code == 1
    assert everything(past) == before


def test_a_step_that_is_known_to_have_failed_does_not_pass_by_its_log(past, gate):
    past.add(green(), "a", 1)
    assert gate(green(), "--fail-on", "infra").exit_code == 0
    assert gate(green(), "--fail-on", "infra", "--conclusion", "failure").exit_code == 1


@pytest.mark.slow
def test_flakes_on_open_pull_requests_do_not_excuse_an_unknown_one(past, gate):
    past.flake("a", 1, pr=7, author="ann")
    past.flake("b", 2, pr=7, author="ann")
    assert gate(red()).exit_code == gate(red(), "--pr", 7, "--author", "ann").exit_code == 1
    assert gate(red(), "--branch", "topic-7").exit_code == 1
    assert gate(red(), "--pr", 8, "--author", "bob").exit_code == 0


def test_it_says_what_moved_and_on_which_legs(past, gate):
    for name in ("t (3.11-nightly)", "t (3.12-nightly)", "t (3.12)"):
        past.add(green(installed="torch-2.8"), "a", 1, name=name)
    past.add(red(installed="torch-2.9"), "b", 2, name="t (3.11-nightly)")
    past.add(green(installed="torch-2.8"), "b", 2, name="t (3.12)")
    log = f"Complete job name: t (3.12-nightly)\n{red(installed='torch-2.9')}"
    result = gate(log, "--sha", "b", "--branch", "main", "--json")
    (failure,) = json.loads(result.stdout)["jobs"][0]["failures"]
    assert (result.exit_code, failure["verdict"], failure["only_on"]) == (1, "real", "*-nightly")
    assert failure["what_changed"]["summary"] == "torch 2.8 -> 2.9; nothing else moved."


def test_only_the_option_brings_history_in(past, db, monkeypatch):
    past.flake("a", 1)
    past.flake("b", 2)
    monkeypatch.setenv("TRIAGE_DB", db)
    monkeypatch.setattr("triage.store.database.Database", None)
    assert run("classify", "-", "--fail-on", "real", stdin=red()).exit_code == 1
    assert "--pr needs --db" in run("classify", "-", "--pr", 1, stdin=red()).stderr


def test_wrong_usage_fails_the_step(past, gate, tmp_path):
    past.add(green(), "a", 1)
    for options, said in (
        (("--repo", "acme/other"), "no repository acme/other"),
        (("--db", tmp_path / "missing.db"), "no such database"),
        (("--db", ""), "--db is empty"),
        (("--baseline", "green.log"), "--db or --baseline"),
    ):
        result = gate(green(), *options)
        assert result.exit_code == 2 and said in result.stderr
    assert not (tmp_path / "missing.db").exists()


def test_a_branch_may_be_given_as_a_ref(past, gate):
    past.flake("a", 1, pr=7, author="ann")
    past.flake("b", 2, pr=7, author="ann")
    assert gate(red(), "--branch", "main").exit_code == 0
    assert gate(red(), "--branch", "refs/heads/main").exit_code == 0


def test_a_label_applies_to_a_job_whose_name_is_unknown(past, gate, db, tmp_path):
    past.correct(past.add(red(), "a", 1), "flaky", 2)
    assert gate(red()).exit_code == gate(red(), "--job", "tests").exit_code == 0
    assert gate(red(), "--job", "other").exit_code == 1
    assert gate(red({"tests/test_io.py::test_save": ERROR})).exit_code == 1
    (tmp_path / "test.log").write_text(red())
    options = ("--db", db, "--time", at(5).isoformat(), "--fail-on", "real")
    assert run("classify", tmp_path / "test.log", *options).exit_code == 0


def test_it_agrees_with_the_quarantine_list(past, gate, db):
    past.flake("a", 1, pr=7, author="ann")
    past.flake("b", 2, pr=8, author="bob")
    assert TEST in run("quarantine", "--db", db, "--until", at(5).isoformat()).stdout
    assert gate(red()).exit_code == 0
    for result, said in (
        (gate(red(), "--pr", 7), "too few of those flakes"),
        (gate(red(), "--pr", 9, "--author", "ann"), "too few of those flakes"),
        (gate(red({TEST: "KeyError: 'axis'"})), "flaky, but with another error"),
    ):
        assert result.exit_code == 1 and said in result.stdout
        assert "Nothing shows" not in result.stdout


def test_it_names_an_entry_of_the_quarantine_file(past, gate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    past.add(green(), "a", 1)
    run("quarantine", "add", TEST, "--reason", "slow disk", "--until", "2999-01-01")
    result = gate(red())
    assert result.exit_code == 1 and "until 2999-01-01: slow disk" in result.stdout
    assert "Nothing shows" not in result.stdout
