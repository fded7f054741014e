"""`triage redact` on databases that were written while no secret was recognised."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import insert, text

from tests.planted_secrets import Planter, stored_text, without_redaction
from tests.server.runs import LOAD, log_of_tests
from tests.support import run, run_json
from triage.store.app_schema import writes
from triage.store.database import Database
from triage.store.inbox import Inbox


def ingest(db, path, commit=1, job="test"):
    options = ("--repo", "acme/tools", "--sha", str(commit) * 40, "--branch", "main", "--job", job)
    return run_json("ingest", path, "--db", db, *options)["jobs"][0]


def redact(db, *options):
    result = run("redact", "--db", db, *options)
    assert result.exit_code == 0, result.output
    return result.output


def leaks(planter, db):
    tables = stored_text(db).items()
    return {name: found for name, values in tables if (found := planter.found_in(values))}


def files_of(db, folder):
    """Return the bytes of the database's files as text, with the space that no row uses."""
    if not db.startswith("postgresql"):
        return "".join(path.read_text("latin-1") for path in folder.glob("triage.db*"))
    query = text(
        "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
        "WHERE relkind IN ('r', 't', 'i') AND NOT relisshared"
    )
    with Database(db) as database, database.reading() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        return b"".join(connection.scalars(query)).decode("latin-1")


@pytest.fixture
def planter():
    return Planter(0)


@pytest.fixture
def leaking_log(planter, tmp_path):
    """Saves a log of the same failure, with another secret each time."""

    def save():
        error = f"RuntimeError: refused HF_TEST_TOKEN={planter.secret()}"
        (path := tmp_path / f"{len(planter.secrets)}.log").write_text(log_of_tests({LOAD: error}))
        return path

    return save


@pytest.mark.parametrize("seed", range(int(os.environ.get("SECRET_SEEDS", 2))))
@pytest.mark.slow
def test_no_planted_secret_stays_in_a_table_or_a_file(db, seed, tmp_path):
    planter = Planter(seed)
    with without_redaction():
        for path in planter.save_jobs(tmp_path):
            ingest(db, path, job=path.name)
    assert {"failures", "inputs", "signatures"} <= leaks(planter, db).keys()
    # While another connection is open, SQLite does not delete its write-ahead log.
    with Database(db):
        assert "edit history" in redact(db)
        assert leaks(planter, db) == {}
        assert planter.found_in(files_of(db, tmp_path)) == []
    assert redact(db).startswith("Found no secret")


def test_what_this_release_stored_needs_no_change(planter, tmp_path):
    db = tmp_path / "triage.db"
    for path in planter.save_jobs(tmp_path):
        ingest(db, path, job=path.name)
    assert redact(db, "--dry-run").startswith("Found no secret")


def test_a_dry_run_counts_the_rows_and_changes_none(db, leaking_log):
    with without_redaction():
        ingest(db, leaking_log())
    before = stored_text(db)
    counts = "2 rows: 1 in failures, 1 in inputs.\n"
    assert redact(db, "--dry-run").startswith(f"Would redact {counts}")
    assert stored_text(db) == before
    assert redact(db).startswith(f"Redacted {counts}")


def test_a_dry_run_does_not_upgrade_the_schema(tmp_path):
    with Database(db := str(tmp_path / "old.db"), create=True, migrate=False) as database:
        database.migrate("0002")
    assert "older schema" in run("redact", "--db", db, "--dry-run").stderr
    with Database(db, read_only=True) as database:
        assert database.version == "0002"


@pytest.mark.parametrize("job", ["test", "test (https://ci:hunter2@files.test)"])
def test_a_cluster_keeps_its_name_and_its_correction(db, leaking_log, job):
    with without_redaction():
        cluster = ingest(db, leaking_log(), 1, job)["failures"][0]["cluster"]
    assert run("label", cluster, "flaky", "--db", db).exit_code == 0
    redact(db)
    [later] = ingest(db, leaking_log(), 2, job)["failures"]
    assert (later["cluster"], later["verdict"], later["basis"]) == (cluster, "flaky", "correction")
    assert "hunter2" not in str(stored_text(db))


def test_failures_that_differed_only_in_a_secret_become_one_cluster(db, leaking_log):
    with without_redaction():
        first = ingest(db, leaking_log(), 1)["failures"][0]["cluster"]
        ingest(db, leaking_log(), 2)
    ingest(db, leaking_log(), 3)
    redact(db)
    assert [each["name"] for each in run_json("clusters", "--db", db)["clusters"]] == [first]


def test_the_same_log_is_still_not_recorded_twice(db, leaking_log):
    with without_redaction():
        ingest(db, log := leaking_log())
    redact(db)
    assert ingest(db, log)["warnings"] == []
    assert run_json("clusters", "--db", db)["clusters"][0]["verdicts"] == {"real": 1}


def test_waiting_and_handled_events_lose_their_secrets(db, planter, tmp_path):
    def event():
        return json.dumps({"comment": {"id": 7, "body": f"HF_TOKEN={planter.secret()}"}}).encode()

    with Database(db, create=True) as database:
        inbox, bodies = Inbox(database), []
        inbox.add("issue_comment", event())
        inbox.drain(lambda *_: None)
        inbox.add("issue_comment", event())
        inbox.add("issue_comment", b"{cut off")
        assert redact(db).startswith("Redacted 1 row: 1 in inbox.")
        assert planter.found_in(files_of(db, tmp_path)) == []
        inbox.drain(lambda _, __, body: bodies.append(body))
    assert bodies == [b'{"comment": {"id": 7, "body": "HF_TOKEN=***"}}', b"{cut off"]


def test_every_row_of_a_long_table_is_read(db, planter, tmp_path):
    errors = {f"{LOAD}[{n}]": f"KeyError: HF_TOKEN={planter.secret()}" for n in range(5)}
    (log := tmp_path / "job.log").write_text(log_of_tests(errors))
    with without_redaction():
        ingest(db, log)
    with Database(db) as database, database.writing() as connection:
        # This table has no primary key to page by.
        connection.execute(insert(writes), [{"installation": 1, "time": datetime.now(UTC)}] * 5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("triage.store.redaction._BATCH_SIZE", 2)
        assert "5 in failures" in redact(db)
    assert leaks(planter, db) == {}


def test_it_fails_if_a_reader_keeps_old_copies_alive(db, leaking_log, monkeypatch):
    monkeypatch.setattr("triage.store.database._BUSY_SECONDS", 0)
    with without_redaction():
        ingest(db, leaking_log())
    with Database(db) as database, database.reading() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.exec_driver_sql("SELECT * FROM failures").all()
        result = run("redact", "--db", db)
    assert result.exit_code == 2
    assert "another process" in result.stderr and "old copies are still" in result.stderr


def test_a_pruned_log_is_erased_from_free_pages(planter, tmp_path):
    db = str(tmp_path / "triage.db")
    with Database(db, create=True), closing(sqlite3.connect(db, isolation_level=None)) as old:
        # Whether SQLite overwrites what it deletes depends on how it was built.
        old.execute("PRAGMA secure_delete = OFF")
        old.execute("INSERT INTO inputs VALUES (1, 0, '', 1, 1, 0, ?)", [planter.secret() * 999])
        old.execute("DELETE FROM inputs")
    assert planter.found_in(files_of(db, tmp_path))
    assert redact(db).startswith("Found no secret")
    assert planter.found_in(files_of(db, tmp_path)) == []
