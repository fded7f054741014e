import json
import os

import pytest

from tests.past import green, red
from tests.support import run, run_json
from triage.store import jobs
from triage.store.database import Database

WORKFLOW = ".github/workflows/ci.yml"
PUSH = {
    "REPOSITORY": "acme/models",
    "EVENT_NAME": "push",
    "EVENT_PATH": "event.json",
    "SHA": "a" * 40,
    "REF": "refs/heads/trunk",
    "REF_NAME": "trunk",
    "JOB": "test",
    "RUN_ID": "900",
    "RUN_ATTEMPT": "1",
    "SERVER_URL": "https://example.test",
    "WORKFLOW_REF": f"acme/models/{WORKFLOW}@refs/heads/trunk",
}


@pytest.fixture(autouse=True)
def actions(tmp_path, monkeypatch):
    """Sets the variables of a push. Call it to change some, or to add to the event."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "TRIAGE_DB"))]:
        monkeypatch.delenv(name)
    (tmp_path / "red.log").write_text(red())
    (tmp_path / "green.log").write_text(green())
    (tmp_path / WORKFLOW).parent.mkdir(parents=True)
    (tmp_path / WORKFLOW).write_text(
        "on: push\njobs:\n  test: {runs-on: x}\n  each: {strategy: {matrix: {os: [a, b]}}}\n"
    )

    def change(event=(), **variables):
        payload = {"repository": {"default_branch": "trunk"}, **dict(event)}
        (tmp_path / "event.json").write_text(json.dumps(payload))
        for name, value in variables.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)

    change(**PUSH)
    return change


def recorded():
    with Database("triage.db") as database, database.reading() as connection:
        return jobs.load_context(connection, 1)


def verdicts():
    return [verdict for each in run_json("clusters")["clusters"] for verdict in each["verdicts"]]


def test_a_push_and_its_rerun_need_no_options(actions):
    run_json("ingest", "red.log")
    job, status = recorded(), run_json("status")
    assert (job.name, job.workflow, job.sha) == ("test", WORKFLOW, "a" * 40)
    assert job.url == "https://example.test/acme/models/actions/runs/900"
    assert (status["repo"], status["branch"], status["state"]) == ("acme/models", "trunk", "red")
    actions(RUN_ATTEMPT="2")
    run_json("ingest", "green.log")
    assert verdicts() == ["flaky"]


@pytest.mark.parametrize(
    ("head", "branch", "from_fork"),
    [
        ({"full_name": "acme/models"}, "trunk", False),
        ({"full_name": "outsider/models"}, "outsider:trunk", True),
        (None, "trunk", True),
    ],
)
def test_a_pull_request(actions, head, branch, from_fork):
    event = {"pull_request": {"head": {"repo": head}, "user": {"login": "author"}}}
    refs = {"REF": "refs/pull/12/merge", "HEAD_REF": "trunk", "BASE_REF": "rel-1"}
    actions(event, EVENT_NAME="pull_request", REF_NAME="12/merge", **refs)
    run_json("ingest", "red.log")
    job = recorded()
    assert (job.pr, job.author, job.base_branch) == (12, "author", "rel-1")
    assert (job.branch, job.from_fork) == (branch, from_fork)


def test_a_merge_queue_is_its_pull_request(actions):
    actions(EVENT_NAME="merge_group", REF_NAME="gh-readonly-queue/trunk/pr-7-beef")
    run_json("ingest", "red.log")
    assert (recorded().pr, recorded().base_sha) == (7, "beef")


@pytest.mark.parametrize("job_id", ["each", "of_a_called_workflow"])
def test_jobs_that_share_an_id_must_be_named(actions, job_id):
    actions(JOB=job_id)
    assert "give each its own --job" in run("ingest", "red.log").stderr
    run_json("ingest", "red.log", "--job", "each (a)")
    actions(RUN_ATTEMPT="2")
    run_json("ingest", "green.log", "--job", "each (b)")
    assert verdicts() == ["real"]


def test_without_a_checkout_a_second_job_of_that_id_is_refused(actions, tmp_path):
    (tmp_path / WORKFLOW).unlink()
    run_json("ingest", "green.log"), run_json("ingest", "green.log")
    result = run("ingest", "red.log", "--fail-on", "real")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "each job of a matrix its own --job" in result.stderr


def test_a_job_of_another_workflow_excuses_nothing(actions):
    run_json("ingest", "red.log")
    actions(WORKFLOW_REF="acme/models/.github/workflows/nightly.yml@trunk", RUN_ID="901")
    run_json("ingest", "green.log")
    assert verdicts() == ["real"]


@pytest.mark.parametrize("event", ["workflow_run", "pull_request_target", "issue_comment"])
def test_an_event_whose_sha_is_not_what_was_tested_needs_options(actions, event):
    actions(EVENT_NAME=event)
    assert f"on {event}, GITHUB_SHA is not the commit" in run("ingest", "red.log").stderr


def test_a_call_with_all_its_options_takes_nothing_from_the_workflow():
    run_json("ingest", "red.log", "--sha", "b", "--branch", "main", "--job", "lint")
    job = recorded()
    assert (job.workflow, job.run, job.url, run_json("status")["branch"]) == ("", "b", None, "main")


def test_the_workflow_says_nothing_of_another_repository():
    assert "Missing option '--job'" in run("ingest", "red.log", "--repo", "acme/other").stderr
