"""The action's `mode: bot`, through its real steps: what it does when something goes wrong."""

import pytest

from tests.action.workflow import DATABASE, Workflow
from tests.fake_github.payloads import actions
from tests.server.conftest import checked_github
from tests.server.runs import LOAD, SHAPE, ci, log_of_tests

pytestmark = pytest.mark.slow


@pytest.fixture
def workflow(tmp_path):
    with checked_github() as gh:
        yield Workflow(gh.add_repo("acme/models", installed=False), tmp_path)


@pytest.fixture
def store(workflow, migrated_sqlite):
    def add(content=None):
        run = workflow.repo.start_run(workflow="Triage", event="schedule").finish()
        return run.add_artifact(DATABASE, {"triage.db": content or migrated_sqlite.read_bytes()})

    return add


def test_a_damaged_copy_is_set_aside_and_the_spare_is_used(workflow, store):
    _, spare, damaged = store(), store(), store("not a database")
    result = workflow.start()
    assert f"(artifact {damaged.id}) is damaged, and was set aside" in result.log
    saved, set_aside = result.run.artifacts
    assert workflow.databases == [spare, saved]
    assert set_aside.name == "ci-triage-damaged-database"
    assert f"{damaged.id}.zip".encode() in set_aside.content


def test_nothing_is_deleted_unless_the_new_copy_is_stored(workflow, store):
    stored = [store(), store(), store()]
    workflow.runner.failing_uploads.add(DATABASE)
    workflow.start(status=1)
    assert workflow.databases == stored


def test_a_copy_that_cannot_be_fetched_now_is_not_replaced_by_a_new_one(workflow, store):
    stored = [store(), store()]
    workflow.gh.faults.rate_limit(None, "GET", "*/zip", seconds=3000)
    result = workflow.start(status=2)
    assert "::error title=ci-triage::cannot restore the database: GitHub's rate" in result.log
    assert (workflow.databases, result.steps["pass"]["outcome"]) == (stored, "skipped")


def test_missing_permissions_are_named_and_the_database_is_kept(workflow, store):
    store(), store()
    ci(workflow.repo, workflow.repo.open_pr(), test=log_of_tests({LOAD: SHAPE}))
    workflow.job["permissions"] = {"actions": "read", "checks": "read", "contents": "read"}
    log = workflow.start(status=2).log
    assert "`actions: write`" in log
    assert "`pull-requests: write`" in log
    assert len(workflow.databases) == 3


def test_a_dry_run_posts_and_stores_nothing(workflow):
    run = ci(workflow.repo, pull := workflow.repo.open_pr(), test=log_of_tests({LOAD: SHAPE}))
    result = workflow.after(run, inputs={"options": " --dry-run\n--max-requests 100"})
    assert "1 new failure" in result.log
    assert "would make 1 change" in result.summary
    assert (pull.comments, workflow.databases) == ([], [])


@pytest.mark.parametrize(
    ("event", "branch"), [("pull_request_target", "main"), ("workflow_dispatch", "topic")]
)
def test_it_refuses_a_run_whose_database_would_never_be_restored(workflow, event, branch):
    workflow.repo.commit("topic")
    result = workflow.start(event, branch=branch, status=2)
    assert "mode: bot runs only on the branch main" in result.log
    assert workflow.databases == []


def test_no_runner_starts_for_talk_for_a_skipped_run_or_for_its_own(workflow):
    repo = workflow.repo
    assert workflow.on_comment(repo.open_pr().comment("ann", "Try `/triage rerun`")) is None
    assert workflow.after(repo.start_run().finish("skipped")) is None
    own = actions.run(repo.start_run(workflow="Triage").finish().latest)
    assert workflow.start("workflow_run", workflow_run=own) is None
