"""A field that GitHub leaves out is read as null: it costs no request, and raises nothing."""

import json

import pytest

from tests.fake_github import dispatch
from triage.github import payloads
from triage.github.activity import comments_on
from triage.github.commits import fetch_range

OPTIONAL = {
    *("previous_filename", "state_reason", "run_started_at", "run_attempt", "runner_name"),
    *("slug", "owner", "merged_at", "closed_at", "body", "suspended_at", "archived", "author"),
}


def without(names, data):
    def strip(item):
        return {name: value for name, value in item.items() if name not in names}

    return json.loads(json.dumps(data), object_hook=strip)


def test_each_read_costs_the_same_without_optional_fields(gh, app, repo, client, monkeypatch):
    pull = repo.open_pr("outsider", fork=True)
    started = repo.start_run(pull)
    job = started.add_job("test")
    job.finish("failure")
    comment = pull.comment("reviewer", "Why?")
    repo.open_issue("reviewer", "Broken").close()
    old, new = repo.resolve().sha, repo.commit(files={"a.py": "1"})
    run = client.run(started.id)
    client.write("POST", "check-runs", {"name": "ci-triage", "head_sha": run.sha})
    reads = [
        (lambda: client.run(run.id).fork_owner, "ghost"),
        (lambda: [each.attempt for each in client.runs()], [1]),
        (lambda: [each.runner for each in client.jobs(run)], [None]),
        (lambda: client.job(job.id).runner, None),
        (lambda: [each.is_merged for each in client.pulls_from_branch(run)], [False]),
        (lambda: [(c.id, c.body) for c in comments_on(client, pull.number)], [(comment.id, "")]),
        (lambda: [each.state_reason for each in client.issues_by("reviewer", None)], [None]),
        (lambda: client.find_check_run("ci-triage[bot]", run.sha, "ci-triage"), None),
        (lambda: [each.is_archived for each in app.repositories(repo.installation.id)], [False]),
        (lambda: [each.is_suspended for each in app.installations()], [False]),
        (lambda: fetch_range(client, old, new, lambda _: None).commits[0].author, None),
    ]

    def cost(read):
        gh.requests.clear()
        return read(), len(gh.requests)

    usual = [cost(read)[1] for read, _ in reads]
    respond = dispatch.respond

    def respond_with_less(gh, request):
        del request.headers["If-None-Match"]
        response = respond(gh, request)
        response.body = without(OPTIONAL, response.body)
        return response

    monkeypatch.setattr(dispatch, "respond", respond_with_less)
    for (read, expected), requests in zip(reads, usual, strict=True):
        assert cost(read) == (expected, requests)


@pytest.mark.parametrize("missing", ["owner", "head_repository"])
def test_a_webhook_of_a_deleted_fork(gh, repo, missing):
    repo.start_run(repo.open_pr("outsider", fork=True))
    payload = next(each.payload for each in gh.take_deliveries() if each.event == "workflow_run")
    run = payloads.run_from_webhook(without({missing}, payload["workflow_run"]))
    assert run.fork_owner == "ghost"
