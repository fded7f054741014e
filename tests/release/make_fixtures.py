"""Write the fixtures of test_release.py with an installed release. Linux only.

    TRIAGE_TEST_COMMAND=path/to/its/triage .ci/with-postgres \\
        .venv/bin/python -m tests.release.make_fixtures tests/release/NAME

Make a new folder for each release that changes a stored format. Never remake an old one.
"""

import gzip
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.conftest import new_postgres
from tests.fake_github import FakeGitHub
from tests.release.scenario import LOGS, START, build_repository
from tests.server.processes import TRIAGE, Server, clean_environment

REPO = ("--repo", "acme/tools")


def triage(*arguments):
    command = [TRIAGE, *map(str, arguments)]
    return subprocess.run(
        command, env=clean_environment(), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def record_history(db):
    """Ingest jobs and correct some. Return what `triage clusters --json` then prints."""

    def ingest(log, sha, day):
        time = (START + timedelta(days=day)).isoformat()
        facts = ("--sha", sha * 40, "--branch", "main", "--job", "test (3.12)", "--time", time)
        printed = triage("ingest", f"{log}.log", "--db", db, *REPO, *facts, "--json")
        return [each["cluster"] for each in json.loads(printed)["jobs"][0]["failures"]]

    ingest("pip", "0", 0)
    triage("prune", "--db", db, "--days", "0")
    for day, sha in enumerate("12", 1):
        ingest("flake", sha, day)
        ingest("green", sha, day + 0.1)
    triage("merge", *ingest("oom", "3", 3), *ingest("licence", "4", 4), "--db", db)
    (labelled,) = ingest("assertion", "5", 5)
    time = (START + timedelta(days=5.5)).isoformat()
    triage("label", labelled, "flaky", "--db", db, "--by", "maintainer", "--time", time)
    ingest("broken", "6", 6)

    return json.loads(triage("clusters", "--db", db, *REPO, "--json"))


def kill_the_app_at_work(db):
    """Leave tasks that are running, tasks that are waiting, and an event that is not handled."""
    with FakeGitHub() as gh:
        build_repository(gh)
        *events, command = gh.take_deliveries()

        downloads = gh.faults.hold("GET", "*/logs", times=None)
        server = Server(gh, db, ".", TRIAGE_WORKER_ID="worker-1").start()
        try:
            server.deliver(events)
            server.wait_for(lambda: downloads.waiting >= 2)
            pid = server._process.pid
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                os.kill(int(child), signal.SIGSTOP)
            server.deliver([command])
        finally:
            server.kill()


def train_model(out):
    labels = [
        {"file": "licence.log", "verdict": "flaky"},
        {"file": "broken.log", "verdict": "real"},
    ]
    with Path("labels.jsonl").open("w") as file:
        for number, label in enumerate(labels * 10):
            Path(f"{number}.log").write_text(Path(label["file"]).read_text())
            print(json.dumps(label | {"file": f"{number}.log"}), file=file)
    triage("train", "--labels", "labels.jsonl", "--out", out)


def save_dump(path, sql):
    path.write_bytes(gzip.compress(sql.encode(), mtime=0))


def main(out):
    out.mkdir(exist_ok=True)
    for name, log in LOGS.items():
        Path(f"{name}.log").write_text(log)
    train_model(out / "model.npz")

    printed = record_history("triage.db")
    (out / "clusters.json").write_text(json.dumps(printed, indent=1) + "\n")
    kill_the_app_at_work("triage.db")
    for name in ("triage.db", "triage.db-inbox", "triage.db-queue"):
        with closing(sqlite3.connect(name)) as connection:
            save_dump(out / f"{name}.sql.gz", "\n".join(connection.iterdump()))

    with new_postgres() as url:
        assert record_history(url) == printed
        kill_the_app_at_work(url)
        command = ["pg_dump", "--inserts", "--no-owner", url.replace("+psycopg", "")]
        lines = subprocess.check_output(command, text=True).split("\n")
        # Lines that begin with a backslash are for psql, and the test does not use it.
        sql = "\n".join(line for line in lines if not line.startswith("\\"))
        save_dump(out / "postgres.sql.gz", sql)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(folder)
