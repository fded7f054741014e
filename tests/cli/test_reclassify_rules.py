import pytest
from sqlalchemy import text

from tests.past import died
from tests.support import run, run_json
from triage.store.database import Database

RULES = """\
- id: licence
  cause: runner
  patterns: 'licence server refused token=[a-z]{8,40}|licence server is down'
"""


@pytest.fixture(autouse=True)
def history(db, tmp_path, monkeypatch):
    """Two jobs with one error. Only `ruled` was recorded with the rule, whose file is then gone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIAGE_DB", db)
    (tmp_path / "job.log").write_text(died("RuntimeError: licence server is down"))
    (tmp_path / "rules.yaml").write_text(RULES)
    job = "ingest", "job.log", "--repo", "acme/models", "--sha", "a", "--branch", "main", "--job"
    run_json(*job, "ruled", "--rules", "rules.yaml"), run_json(*job, "plain")
    (tmp_path / "rules.yaml").rename("moved.yaml")


def changes(*options):
    found = run_json("reclassify", *options)["changes"]
    return {each["job"]: each["new"]["verdict"] for each in found}


def test_each_job_keeps_its_own_rules_until_others_are_given():
    assert changes("--dry-run") == changes() == {}
    assert changes("--rules", "moved.yaml") == {"plain": "infra"}
    assert changes() == {}
    assert changes("--no-rules", "--dry-run") == {"ruled": "real", "plain": "real"}
    assert changes() == {}
    assert changes("--no-rules") == {"ruled": "real", "plain": "real"}
    assert changes() == {}
    assert run("reclassify", "--no-rules", "--rules", "moved.yaml").exit_code == 2


def test_the_rules_outlive_pruning_and_redacting():
    assert run("prune", "--days", "0").exit_code == 0
    assert "Found no secret" in run("redact").stdout
    assert changes() == {}


def test_a_job_whose_rules_were_never_stored_is_left_alone(db):
    with Database(db) as database, database.writing() as connection:
        connection.execute(text("UPDATE jobs SET rule_set = NULL"))
    result = run_json("reclassify")
    assert (result["jobs"], result["jobs_without_rules"], result["changes"]) == (1, 1, [])
    assert "Left 1 job unchanged" in run("reclassify").stdout
    assert changes("--no-rules") == {"ruled": "real"}
