from itertools import count

import pytest

from tests.past import ERROR, TEST, died, green, red
from tests.support import run, run_json

INGEST = ["ingest", "-", "--repo", "a/b", "--sha", "a", "--branch", "main", "--job", "j"]


@pytest.fixture
def ingest(db, tmp_path):
    numbers = count()

    def record(log, *more, sha="a1b2c3d"):
        path = tmp_path / f"{next(numbers)}.log"
        path.write_text(log)
        job = ["--repo", "acme/models", "--sha", sha, "--branch", "main", "--job", "tests (cuda)"]
        return run_json("ingest", path, "--db", db, *job, *more)["jobs"][0]

    return record


def cluster_of(job):
    return job["failures"][0]["cluster"]


def test_new_content_is_the_next_attempt(ingest):
    assert ingest(red())["verdict"] == "real"
    assert ingest(green())["verdict"] == "passed"
    again = ingest(red())
    assert again["failures"][0]["reasons"] == [
        "It failed, then passed on attempt 2 with the same code."
    ]


def test_other_content_for_a_recorded_attempt_is_reported_and_not_stored(ingest):
    ingest(red(), "--attempt", 1)
    again = ingest(green(), "--attempt", 1)
    assert (again["verdict"], "other content" in again["warnings"][0]) == ("real", True)


def test_a_log_and_a_junit_file_are_one_job(ingest, tmp_path):
    junit = tmp_path / "junit.xml"
    junit.write_text('<testsuite><testcase name="t"><failure message="no"/></testcase></testsuite>')
    job = ingest(green(), junit, "--conclusion", "success")
    assert (job["verdict"], job["swallowed"]) == ("real", True)


def test_a_refused_path_records_nothing(db, tmp_path):
    (tmp_path / "job.log").write_text(green())
    job = ["--repo", "a/b", "--sha", "a", "--branch", "main", "--job", "j", "--db", db]
    assert run("ingest", tmp_path / "job.log", tmp_path / "missing.xml", *job).exit_code == 2
    assert "no repository a/b" in run("clusters", "--db", db, "--repo", "a/b").stderr


def test_clusters_and_show(ingest, db):
    ingest(green(), "--time", "2026-03-01", sha="a")
    cluster = cluster_of(ingest(red(), "--time", "2026-03-02", sha="b"))
    ingest(green(), "--time", "2026-03-03", sha="b")
    ingest(died(), "--time", "2026-03-04", sha="c")
    ingest(red(), "--time", "2026-03-05", "--url", "https://ci.acme.dev/5", sha="d")
    assert ERROR in run("clusters", "--db", db).stdout.splitlines()[1]
    assert len(run_json("clusters", "--db", db, "--verdict", "infra")["clusters"]) == 1
    for name in (cluster[:6], "test_load"):
        shown = run_json("show", name, "--db", db)
        assert (shown["first_seen"][:10], shown["last_seen"][:10]) == ("2026-03-02", "2026-03-05")
        assert (shown["tests"], shown["platforms"]) == ({TEST: 2}, ["cuda"])
        assert shown["results"]["tests (cuda)"][3] == "not-run"
        assert ".f.?X  tests (cuda)" in run("show", name, "--db", db).stdout


def test_label_records_who_and_can_be_undone(ingest, db):
    cluster = cluster_of(ingest(red()))
    assert run("label", cluster, "flaky", "--db", db, "--by", "maintainer").exit_code == 0
    assert run_json("show", cluster, "--db", db)["example"]["basis"] == "correction"
    assert "is flaky, not real" in run("label", cluster, "real", "--undo", "--db", db).stderr
    assert run("label", cluster, "--undo", "--db", db, "--by", "owner").exit_code == 0
    shown = run_json("show", cluster, "--db", db)
    (correction,) = shown["corrections"]
    assert (correction["by"], correction["undone_by"]) == ("maintainer", "owner")
    assert shown["example"]["verdict"] == "real"


def test_fixed_is_shown_and_can_be_undone(ingest, db):
    cluster = cluster_of(ingest(red()))
    run("label", cluster, "fixed", "--db", db, "--time", "2026-03-02")
    assert "marked fixed  2026-03-02" in run("show", cluster, "--db", db).stdout
    run("label", cluster, "fixed", "--db", db, "--undo")
    assert run_json("show", cluster, "--db", db)["fixed_at"] is None


def test_merge_and_split(ingest, db):
    one, other = cluster_of(ingest(red())), cluster_of(ingest(died("KeyError: 'a'"), sha="b"))
    run("merge", one, other, "--db", db)
    assert run_json("show", other, "--db", db)["count"] == 2
    run("split", one, "--test", "test_load", "--db", db)
    assert [each["count"] for each in run_json("clusters", "--db", db)["clusters"]] == [1, 1]


@pytest.mark.slow
def test_a_split_takes_back_a_merge_with_its_id(ingest, db):
    one, other = cluster_of(ingest(red())), cluster_of(ingest(died("KeyError: 'a'"), sha="b"))
    run("merge", other, one, "--db", db)
    assert f"to cluster {one}" in run("split", other, "--test", "test_load", "--db", db).stdout
    assert run_json("show", one, "--db", db)["tests"] == {TEST: 1}


def test_a_ref_names_its_branch(ingest):
    ingest(red(), "--branch", "refs/heads/main")
    assert ingest(red(), "--pr", 1, "--branch", "topic", sha="b")["failures"][0]["preexisting"]


def test_recent_results_show_a_jobs_worst_verdict(ingest, db):
    other = "tests/test_io.py::test_save"
    cluster = cluster_of(ingest(red({TEST: ERROR, other: ERROR})))
    ingest(red({TEST: ERROR}, passed=[other]))
    assert "XX  tests (cuda)" in run("show", cluster, "--db", db).stdout


def test_reclassify_shows_old_against_new_and_prune_keeps_verdicts(ingest, db, tmp_path):
    ingest(red(), "--time", "2020-01-01")
    (tmp_path / "rules.yaml").write_text("- {id: x, cause: network, patterns: no answer}")
    assert "Dropped 1 file" in run("prune", "--db", db).stdout
    options = ["--db", db, "--rules", tmp_path / "rules.yaml"]
    assert "real: test  infra: network" in run("reclassify", *options, "--dry-run").stdout
    (change,) = run_json("reclassify", *options)["changes"]
    assert (change["test"], change["new"]["verdict"]) == (TEST, "infra")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["label", "ffffff", "real"], "there is no cluster ffffff"),
        (["show", "test_nothing"], "no test of that name"),
        (["clusters", "--since", "yesterday"], "is not a time"),
        (["clusters", "--repo", "models"], "OWNER/NAME"),
        ([*INGEST, "--merged"], "goes with --pr"),
        ([*INGEST, "--duration", "nan"], "not a number"),
    ],
)
def test_mistakes_are_named(ingest, db, arguments, message):
    ingest(red())
    result = run(*arguments, "--db", db)
    assert (result.exit_code, message in result.stderr) == (2, True)
