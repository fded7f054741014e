"""`classify --db` and `reclassify --dry-run` only read, and answer as if they had written."""

import os
import random
import shutil
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from tests.history.test_order import some_history
from tests.past import REPO, Past, at, classifier, died, red
from tests.support import run, run_json
from triage.core.context import JobContext
from triage.history.ingest import IngestOptions, classify_with_history, ingest
from triage.render.as_json import render_json
from triage.store import database, repositories
from triage.store.database import Database


@pytest.fixture
def classify(db, past, tmp_path):
    """Records a known flake, and returns a function that gives the verdict of its return."""
    for day in (1, 2, 3):
        past.flake(f"c{day}", day)
    (log := tmp_path / "job.log").write_text(red())
    facts = ["--job", "tests", "--branch", "main", "--sha", "abcdef1"]
    return lambda: run_json("classify", log, "--db", db, *facts)["jobs"][0]["failures"][0]


@pytest.fixture
def while_another_writes(past, monkeypatch):
    """Holds the lock from here on. A second writer would fail at once."""
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0)
    monkeypatch.setenv("PGOPTIONS", "-c lock_timeout=100")
    with past.writing() as connection:
        repositories.lock(connection, REPO)
        yield


def test_classify_needs_no_lock(classify, while_another_writes):
    assert classify()["cluster"]


def test_a_dry_run_needs_no_lock(db, classify, while_another_writes):
    result = run("reclassify", "--db", db, "--dry-run")
    assert (result.exit_code, "6 jobs" in result.output) == (0, True)


def test_classify_on_a_database_that_cannot_be_written(db, past, classify, monkeypatch, request):
    expected = classify()
    past.engine.dispose()
    monkeypatch.setenv("PGOPTIONS", "-c default_transaction_read_only=on")
    if not past.is_sqlite:
        assert classify() == expected
        return
    path = Path(db)
    path.chmod(0o444)

    # Root may write whatever the mode says, so SQLite is told to refuse.
    @event.listens_for(Engine, "connect")
    def refuse_writes(connection, _):
        connection.execute("PRAGMA query_only = ON")

    request.addfinalizer(lambda: event.remove(Engine, "connect", refuse_writes))
    monkeypatch.setattr(os, "access", lambda _, mode, **__: not mode & os.W_OK)
    before = path.read_bytes(), sorted(path.parent.iterdir())
    assert classify() == expected
    assert (path.read_bytes(), sorted(path.parent.iterdir())) == before


@pytest.mark.parametrize("seed", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_classify_gives_what_ingest_then_does(tmp_path, migrated_sqlite, seed):
    db, log = str(shutil.copy(migrated_sqlite, tmp_path)), tmp_path / "job.log"
    bases = set()
    with Past(db) as past, Database(db, read_only=True) as reader:
        past.add(died(), "first", -1)
        for facts in some_history(random.Random(seed)):
            log.write_text(facts.pop("log"))
            time = at(facts.pop("day") + facts["attempt"] / 1000)
            branch = f"topic-{facts['pr']}" if "pr" in facts else "main"
            context = JobContext(branch=branch, time=time, run=facts["sha"], **facts)
            arguments = [str(log)], IngestOptions(REPO), context, classifier()
            previewed, recorded = (
                classify_with_history(reader, *arguments),
                ingest(past, *arguments),
            )
            assert render_json(previewed, explain=True) == render_json(recorded, explain=True)
            bases |= {each.verdict.basis for each in recorded.jobs[0].failures}
    assert len(bases) >= 3
