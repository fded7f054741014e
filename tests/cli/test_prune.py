"""`triage prune` is the remedy for a full disk, so it has to work with little room."""

import os
import resource
import subprocess
from functools import partial
from pathlib import Path

import pytest
from sqlalchemy import func, select, update

from tests.past import red
from tests.server.processes import TRIAGE
from tests.support import run
from triage.store.database import Database
from triage.store.schema import inputs

MB = 1 << 20


def database_with_logs(folder, years):
    """Return the path of a database that has a stored log of 2 MB from each year."""
    db, log = str(folder / "ci.db"), folder / "job.log"
    log.write_text(red())
    for number, year in enumerate(years):
        job = ["--repo", "a/b", "--sha", number, "--branch", "main", "--job", "test"]
        assert run("ingest", log, "--db", db, *job, "--time", f"{year}-01-01").exit_code == 0
    with Database(db) as database, database.writing() as connection:
        connection.execute(update(inputs), {"data": os.urandom(2 * MB)})
    return db


def prune_with_room(db, largest_file):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (largest_file, largest_file))
    command = [TRIAGE, "prune", "--db", db]
    return subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, timeout=60)


@pytest.mark.slow
def test_prune_says_what_it_had_no_room_for(tmp_path):
    db = database_with_logs(tmp_path, [2020, 2100, 2100])
    stuck = prune_with_room(db, 1000)
    assert (stuck.returncode, "free about 10 MB" in stuck.stderr) == (2, True)
    done = prune_with_room(db, 3 * MB)
    assert (done.returncode, done.stdout[:15]) == (0, "Dropped 1 file ")
    assert "was not made smaller" in done.stderr
    with Database(db) as database, database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(inputs)) == 2


def test_prune_needs_less_room_than_it_frees(tmp_path):
    db = database_with_logs(tmp_path, [2020] * 8)
    # While another connection is open, the write-ahead log keeps the largest size that it had.
    with Database(db):
        assert "Dropped 8 files" in run("prune", "--db", db).stdout
        assert Path(f"{db}-wal").stat().st_size < 8 * MB


def test_a_second_prune_gives_back_the_space_that_the_first_could_not(tmp_path):
    db = database_with_logs(tmp_path, [2100])
    with Database(db) as database, database.writing() as connection:
        connection.execute(inputs.delete())
    assert "Dropped 0 files" in run("prune", "--db", db).stdout
    assert Path(db).stat().st_size < MB
