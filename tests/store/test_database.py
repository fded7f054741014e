import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from tests.past import Past, died, green, red
from triage.core.document import Document
from triage.store import app_schema, inputs, repositories, schema
from triage.store.database import VERSION_TABLE, Database, StoreError

KILLED_WHILE_RECORDING = """
import os, signal, sys
from tests.past import Past, red
from triage.history import record
record.update_after_recording = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
Past(sys.argv[1]).add(red(), "a", 1)
"""


def dump(database):
    with database.reading() as connection:
        tables = schema.metadata.sorted_tables
        return {table.name: connection.execute(select(table)).all() for table in tables}


def test_the_migrations_make_the_schema(past):
    with past.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, app_schema.metadata) == []


def test_recording_a_job_twice_changes_nothing(past):
    first = past.add(red(), "a", 1)
    before = dump(past)
    assert past.add(red(), "a", 1) == first
    assert dump(past) == before


@pytest.mark.slow
def test_a_kill_leaves_no_half_job(past, db):
    child = subprocess.run([sys.executable, "-c", KILLED_WHILE_RECORDING, db], check=False)
    assert child.returncode == -9
    assert not any(dump(past).values())
    assert past.verdict(past.add(red(), "a", 1)) == ("real", "default")


@pytest.mark.slow
def test_several_writers_on_a_new_database(db, tmp_path):
    (tmp_path / "red.log").write_text(red())
    (tmp_path / "green.log").write_text(green())

    def ingest(arguments):
        log, sha, attempt = arguments
        command = [sys.executable, "-m", "triage", "ingest", tmp_path / log, "--db", db]
        command += ["--repo", "a/b", "--branch", "main", "--job", "j", "--sha", sha]
        return subprocess.run([*command, "--attempt", attempt], capture_output=True, check=False)

    work = [(log, sha, n) for sha in "aab" for log, n in (("red.log", "1"), ("green.log", "2"))]
    with ThreadPoolExecutor(len(work)) as pool:
        assert [done.stderr for done in pool.map(ingest, work)] == [b""] * len(work)
    with Database(db) as database:
        stored = dump(database)
    assert (len(stored["jobs"]), len(stored["clusters"])) == (4, 1)
    assert [row.basis for row in stored["failures"]] == ["retry", "retry"]


@pytest.mark.slow
def test_runs_share_one_compact_list_of_their_tests(past):
    tests = [f"tests/test_ops.py::test_op[{n}]" for n in range(50_000)]
    past.add(green(tests), "a", 1)
    past.add(red({tests[0]: "KeyError: 'a'"}, tests[1:]), "b", 2)
    (only,) = dump(past)["test_sets"]
    assert (only.size, len(only.names) < 200_000) == (50_000, True)


def test_no_secret_is_stored(past):
    token = "hf_" + "aB3d" * 9
    job = past.add(f"HF_TOKEN={token}\n" + died(f"ValueError: bad token {token}"), "a", 1)
    with past.reading() as connection:
        log = b"".join(inputs.unpack(inputs.load(connection, job)).log.chunks()).decode()
    assert log.startswith("HF_TOKEN=***\n")
    assert token not in log + repr(dump(past))


def test_a_large_log_keeps_its_ends_its_failures_and_its_line_numbers(monkeypatch):
    monkeypatch.setattr(inputs, "HEAD_BYTES", 1000)
    monkeypatch.setattr(inputs, "TAIL_BYTES", 1000)
    lines = [f"line {n}\n".encode() for n in range(1, 5001)]
    log = Document("job.log", lambda: iter(lines))
    packed = inputs.pack(log, True, [2500])
    kept = b"".join(inputs.unpack([packed]).log.chunks()).splitlines(keepends=True)
    assert (packed.is_cut, len(kept)) == (True, 5000)
    assert [kept[n] == lines[n] for n in (0, 1000, 2400, 2499, 4000, 4999)] == [1, 0, 1, 1, 0, 1]


def test_deleting_a_repository_leaves_the_others(past):
    past.correct(past.add(red(passed=["t.py::a"]), "a", 1), "real", 2)
    past.add(red(), "a", 1, repo="acme/other")
    past.edit(repositories.delete_all_data)
    with past.reading() as connection:
        for table in (schema.jobs, schema.inputs, schema.failures, schema.repositories):
            assert connection.scalar(select(func.count()).select_from(table)) == 1


def test_unusable_databases_are_refused_by_name(tmp_path):
    text, foreign, newer = (str(tmp_path / name) for name in ("text", "foreign", "newer"))
    (tmp_path / "text").write_text("not a database, " * 100)
    sqlite3.connect(foreign).execute("CREATE TABLE notes (text)")
    with Past(newer) as database, database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    for location, message in [
        (text, "not a database"),
        (foreign, "some other program"),
        (newer, "newer triage"),
        (str(tmp_path / "missing"), "no such database"),
        ("mysql://localhost/a", "must be a file"),
    ]:
        with pytest.raises(StoreError, match=message):
            Database(location)
