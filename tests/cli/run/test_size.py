"""`triage run` keeps its database small, and deletes nothing that is still shown."""

import os
import random
from pathlib import Path

import pytest
from sqlalchemy import func, select

from tests.cli.run.passes import one_pass
from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    SHAPE,
    ci,
    days_ago,
    first_line,
    log_of_error,
    log_of_tests,
    rerun,
)
from tests.support import github_log, run, run_json, step
from triage.store import schema, size_limit
from triage.store.database import Database

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def stored(table):
    with Database("triage.db") as database, database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def large_log(seed, lines):
    """Each line takes over 20 bytes when compressed."""
    noise = random.Random(seed)
    text = "\n".join(noise.randbytes(20).hex(" ", 2) for _ in range(lines))
    return github_log(step("make", text, 0)) + RED


def test_logs_are_kept_for_a_week_and_while_they_fit(repo):
    # Otherwise all are kept for some minutes, as the fake is an Enterprise Server.
    repo.add_file(".github/triage.yml", "report: false\nartifacts: false")
    ci(repo, at=days_ago(8), test=RED)
    for seed in range(4):
        ci(repo, test=large_log(seed, lines=4000))
    one_pass()
    assert (stored(schema.jobs), stored(schema.inputs)) == (5, 4)
    one_pass("--max-megabytes", 1)
    assert (stored(schema.jobs), stored(schema.inputs)) == (5, 1)
    assert Path("triage.db").stat().st_size < 1_000_000


def test_the_log_of_a_run_in_progress_stays_for_its_artifacts(repo):
    slow = repo.start_run(at=days_ago(0.5))
    slow.add_job("test").finish("failure", log=large_log(1, lines=10_000))
    slow.add_job("docs")
    one_pass("--max-megabytes", 1)
    assert stored(schema.inputs) == 1


def test_a_database_that_holds_history_is_not_trimmed_unasked(gh, repo):
    os.environ["TRIAGE_GITHUB_URL"] = gh.api_url
    ci(repo, at=days_ago(20), test=RED)
    run("sync", repo.full_name, "--db", "triage.db")
    one_pass(), one_pass()
    assert stored(schema.inputs) == 1


def test_old_history_goes_except_what_an_open_pull_request_shows(gh, repo, monkeypatch):
    os.environ["TRIAGE_GITHUB_URL"] = gh.api_url
    ci(repo, at=days_ago(60), test=log_of_error(KEY))
    ci(repo, at=days_ago(59), test=GREEN)
    rerun(ci(repo, at=days_ago(20), test=log_of_error(LOCK)), test=GREEN)
    old = ci(repo, pull := repo.open_pr(), at=days_ago(50), test=RED)
    run("sync", repo.full_name, "--db", "triage.db", "--days", 90)
    pull.comment("maintainer", "/triage real")
    one_pass("--max-megabytes", 1)
    assert (stored(schema.jobs), stored(schema.clusters)) == (5, 3)

    monkeypatch.setattr(size_limit, "_SHARE_OF_HISTORY", 0)
    one_pass()
    assert (stored(schema.jobs), stored(schema.signatures)) == (3, 2)
    assert len(run_json("clusters", "--db", "triage.db")["clusters"]) == 2
    pull.comment("maintainer", "/triage real")
    one_pass()
    assert old.head_sha[:7] in pull.comments[1].body
    assert "1 new failure" in first_line(pull)
    ci(repo, test=log_of_error(KEY))
    assert "Open the issue Broken on main" in one_pass()


def test_a_green_job_keeps_its_packages_if_a_failure_is_compared_with_it(repo, monkeypatch):
    def run_with(version, days, log):
        installed = github_log(step("pip install .", f"Successfully installed torch-{version}"))
        return ci(
            repo, at=days_ago(days), event="schedule", test=installed + log, sha=repo.commit()
        )

    monkeypatch.setattr(size_limit, "_SHARE_OF_HISTORY", 0)
    run_with("2.1", 22, GREEN), run_with("2.2", 21, GREEN), run_with("2.3", 20, RED)
    run_with("2.4", 19, GREEN), run_with("2.5", 3, GREEN), run_with("2.6", 2, GREEN)
    one_pass()
    with Database("triage.db") as database, database.reading() as connection:
        packages = connection.scalars(select(schema.jobs.c.packages).order_by(schema.jobs.c.time))
        assert [each.get("torch") for each in packages] == [None, "2.2", "2.3", None, "2.5", "2.6"]
