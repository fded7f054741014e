import hmac
import json
from http.client import HTTPConnection

from tests.server.runs import GREEN, LOAD, SHAPE, ci, comment_on, finish, first_line, log_of_tests
from triage.server.endpoint import signature

RED = log_of_tests({LOAD: SHAPE})


def post(app, body, event="workflow_job", secret=None, signed=True):
    digest = hmac.new((secret or app.gh.app.webhook_secret).encode(), body, "sha256").hexdigest()
    headers = (
        {"X-GitHub-Event": event} | {"X-Hub-Signature-256": f"sha256={digest}"} if signed else {}
    )
    connection = HTTPConnection("127.0.0.1", app.port)
    connection.request("POST", "/webhook", body, headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_the_signature_is_that_of_githubs_example():
    assert signature(b"It's a Secret to Everybody", b"Hello, World!") == (
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    )


def test_only_signed_json_is_taken(app):
    assert post(app, b"{}", signed=False) == 401
    assert post(app, b"{}", secret="another") == 401
    assert post(app, b"payload=%7B%7D") == 400
    assert post(app, b"{}", event="ping") == 200


def test_a_malformed_event_stalls_nothing(own_gh, serve):
    repo, server = own_gh.add_repo("acme/models"), serve()
    for body in (
        b"{",
        b"{}",
        json.dumps({"repository": {"id": 1 << 70}, "installation": {"id": 1}}).encode(),
    ):
        assert post(server, body) == 202
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    server.settle()
    assert len(server.logged("event dropped")) == 3
    assert "1 new failure" in first_line(pull)


def test_a_sweep_finds_runs_whose_events_were_lost(own_gh, serve):
    repo = own_gh.add_repo("acme/models")
    ci(repo, test=GREEN)
    server = serve(TRIAGE_SWEEP_SECONDS="1").settle()
    pull = repo.open_pr()
    run = ci(repo, pull, test=RED)
    server.wait_for(lambda: pull.comments)
    run.rerun()
    finish(run.job("test"), GREEN)
    run.finish()
    server.wait_for(lambda: "passed on attempt 2" in comment_on(pull))
