import pytest

from triage.github import payloads


@pytest.fixture
def webhooks(gh, repo):
    """The latest payload of each kind, from a pull request with a failed run."""
    run = repo.start_run(repo.open_pr())
    run.add_job("test").finish("failure")
    run.finish()
    return {each.event: each.payload.get(each.event) for each in gh.take_deliveries()}


def test_a_webhook_gives_the_same_record_as_the_api_without_a_request(gh, client, webhooks):
    run = payloads.run_from_webhook(webhooks["workflow_run"])
    job = payloads.job_from_webhook(webhooks["workflow_job"])
    pull = payloads.pull_from_webhook(webhooks["pull_request"])
    assert gh.requests == []
    assert (run, job, pull) == (client.run(run.id), client.job(job.id), client.pull(pull.number))


def test_nulls_in_a_run(webhooks):
    payload = webhooks["workflow_run"]
    nulls = {"head_repository": None, "pull_requests": [None, *payload["pull_requests"]]}
    run = payloads.run_from_webhook(payload | nulls)
    assert (run.fork_owner, run.candidates) == ("ghost", (1,))
    assert payloads.run_from_webhook(payload | {"pull_requests": None}).candidates == ()


@pytest.mark.parametrize("field", ["id", "run_id", "name", "status"])
def test_a_job_without_a_required_field_is_rejected(webhooks, field):
    del webhooks["workflow_job"][field]
    with pytest.raises(ValueError, match="lacks a required field"):
        payloads.job_from_webhook(webhooks["workflow_job"])


def test_a_job_with_null_labels_has_none(webhooks):
    assert payloads.job_from_webhook(webhooks["workflow_job"] | {"labels": None}).labels == ()


def test_a_pull_request_of_a_deleted_user_and_fork(webhooks):
    payload = webhooks["pull_request"]
    head = payload["head"] | {"repo": None, "user": None}
    pull = payloads.pull_from_webhook(payload | {"user": None, "head": head})
    assert (pull.author, pull.head) == (None, head["sha"])
