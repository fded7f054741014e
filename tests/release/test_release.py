"""What a release stored must open whole. make_fixtures.py says how the fixtures were made.

Each release's folder also has a `triage.yml`, and in `settings.json` what the release read from it.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.fake_github import FakeGitHub
from tests.release.scenario import LOGS, build_repository
from tests.server.processes import Server
from tests.support import run, run_json
from triage.core.settings import parse_settings

RELEASES = sorted(each.parent for each in Path(__file__).parent.glob("*/clusters.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release, db):
    """The release's database, of each kind, as its App left it when it was killed."""

    def dump(name):
        return gzip.decompress((release / f"{name}.sql.gz").read_bytes()).decode()

    if db.startswith("postgresql"):
        with psycopg.connect(db.replace("+psycopg", "")) as connection:
            connection.execute(dump("postgres"))
    else:
        for suffix in ("", "-inbox", "-queue"):
            with closing(sqlite3.connect(db + suffix)) as connection:
                connection.executescript(dump(f"triage.db{suffix}"))
    return db


@pytest.fixture
def log(tmp_path):
    def save(name):
        (path := tmp_path / f"{name}.log").write_text(LOGS[name])
        return path

    return save


def without_new_fields(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_new_fields(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_fields, new, old))
    return new


def clusters(db):
    return run_json("clusters", "--db", db, "--repo", "acme/tools")


def test_clusters_and_corrections_read_as_they_did(release, stored):
    old = json.loads((release / "clusters.json").read_text())
    assert without_new_fields(clusters(stored), old) == old


def test_reclassifying_changes_no_verdict_or_cluster(stored):
    def summary():
        found = clusters(stored)["clusters"]
        return [(each["name"], each["verdicts"], each["corrections"]) for each in found]

    before = summary()
    assert run("reclassify", "--db", stored).exit_code == 0
    assert summary() == before


def test_redacting_changes_nothing_that_is_no_secret(stored):
    before = clusters(stored)
    result = run("redact", "--db", stored)
    assert (result.exit_code, result.stdout[:15]) == (0, "Found no secret")
    assert clusters(stored) == before


def test_a_pruned_job_keeps_its_fingerprint(stored):
    before = clusters(stored)["clusters"][-1]
    assert "name resolution" in before["example"]["line"]
    assert run("reclassify", "--db", stored).exit_code == 0
    assert clusters(stored)["clusters"][-1]["fingerprints"] == before["fingerprints"]


@pytest.mark.parametrize(
    ("name", "verdict", "basis"),
    [
        ("flake", "flaky", "history"),
        ("assertion", "flaky", "correction"),
        ("broken", "real", "default"),
        ("licence", "real", "default"),
        ("pip", "infra", "rule"),
    ],
)
def test_a_new_failure_joins_its_stored_cluster(stored, log, name, verdict, basis):
    known = {each["name"] for each in clusters(stored)["clusters"]}
    job = ("--repo", "acme/tools", "--sha", "7" * 40, "--branch", "main", "--job", "test (3.12)")
    printed = run_json("ingest", log(name), "--db", stored, *job, "--time", "2026-03-08T00:00Z")
    (failure,) = printed["jobs"][0]["failures"]
    assert failure["cluster"] in known
    assert (failure["verdict"], failure["basis"]) == (verdict, basis)


@pytest.mark.slow
def test_pending_tasks_and_events_are_carried_out(stored, tmp_path):
    with FakeGitHub() as gh:
        pull = build_repository(gh)
        gh.take_deliveries()
        server = Server(gh, stored, tmp_path).start()
        try:
            server.wait_for(lambda: any("5 jobs failed" in each.body for each in pull.comments))
            server.wait_for(lambda: set(server.metric("queue_size")) == {0})
        finally:
            server.kill()
    done = [entry["task"] for entry in server.logged("task done")]
    assert done.count("job") >= 5
    assert {"sweep", "issues", "command"} <= set(done)
    assert sum("jobs failed" in each.body for each in pull.comments) == 1
    assert '"level": "error"' not in server.errors


def test_a_model_gives_the_verdicts_that_it_learned(release, log):
    printed = run_json("classify", log("licence"), log("broken"), "--model", release / "model.npz")
    verdicts = [(job["verdict"], job["failures"][0]["basis"]) for job in printed["jobs"]]
    assert verdicts == [("flaky", "model"), ("real", "default")]


def test_settings_read_as_they_did(release):
    old = json.loads((release / "settings.json").read_text())
    new = parse_settings((release / "triage.yml").read_text()).model_dump(mode="json")
    assert without_new_fields(new, old) == old
