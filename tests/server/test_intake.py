import hmac
import json
from http.client import HTTPConnection

import pytest

from tests.server.runs import GREEN, LOAD, SHAPE, ci, comment_on, finish, first_line, log_of_tests
from tests.support import github_log, step
from triage.server.endpoint import signature

RED = log_of_tests({LOAD: SHAPE})
CANCELLED = github_log([*step("pytest"), "##[error]The operation was canceled."])
LOST = "The self-hosted runner lost communication with the server. Verify the machine is running."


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


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ({"conclusion": "failure", "annotations": [LOST]}, "1 job was not tested"),
        (
            {
                "conclusion": "cancelled",
                "log": CANCELLED,
                "annotations": ["The job has exceeded the maximum execution time of 45m0s"],
            },
            "1 failure could not be explained",
        ),
        ({"conclusion": "failure", "log": RED, "log_misses": 2}, "1 new failure"),
    ],
    ids=["lost runner", "time-out", "late log"],
)
def test_a_job_without_a_telling_log(app, repo, ending, expected):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    run.add_job("test").finish(**ending)
    run.finish()
    app.settle()
    app.wait_for(lambda: pull.comments)
    assert expected in first_line(pull)


def test_an_expired_log_excuses_nothing(app, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=RED).job("test").log_expired = True
    app.settle()
    assert "could not be explained" in first_line(pull)
    assert "its log has expired" in comment_on(pull)


def test_a_superseded_run_is_silent(app, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    note = "Canceling since a higher priority waiting request for CI-1 exists"
    run.add_job("test").finish("cancelled", log=CANCELLED, annotations=[note])
    run.finish()
    app.settle()
    assert pull.comments == []


def test_jobs_past_the_first_page_are_read(app, gh, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    for number in range(101):
        run.add_job(f"docs ({number})").finish("skipped")
    finish(run.add_job("test"), RED)
    run.finish()
    app.settle([each for each in gh.take_deliveries() if each.event != "workflow_job"])
    assert "1 new failure" in first_line(pull)


def test_a_sweep_finds_what_no_webhook_told(own_gh, serve):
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
