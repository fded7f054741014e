import gzip
import json
import subprocess

import pytest

from tests.fake_github.messages import Response
from tests.fake_github.server import LoopbackServer
from tests.server.processes import TRIAGE, clean_environment, variables_for
from tests.server.runs import KEY, LOAD, SHAPE, ci, log_of_error, log_of_tests

RED = log_of_tests({LOAD: SHAPE})


@pytest.mark.parametrize(
    ("command", "change", "message"),
    [
        ("serve", {"TRIAGE_WEBHOOK_SECRET": " "}, "TRIAGE_WEBHOOK_SECRET is not set"),
        ("serve", {"TRIAGE_PRIVATE_KEY": "ssh-rsa AAAA"}, "not the RSA .pem file"),
        ("serve", {"TRIAGE_PRIVATE_KEY_FILE": "gone.pem"}, "gone.pem: No such file"),
        ("serve", {"TRIAGE_DB": "nowhere/triage.db"}, "unable to open database file"),
        ("worker", {}, "more workers need PostgreSQL"),
    ],
)
def test_it_refuses_to_start(own_gh, tmp_path, command, change, message):
    done = subprocess.run(
        [TRIAGE, command, *["--port", "0"] * (command == "serve")],
        env=clean_environment() | variables_for(own_gh, "triage.db") | change,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr


def test_a_dry_run_shows_what_the_next_real_run_posts(own_gh, serve):
    repo = own_gh.add_repo("acme/models")
    dry = serve("--dry-run").settle()
    pull = repo.open_pr()
    ci(repo, test=log_of_error(KEY)), ci(repo, pull, test=RED)
    dry.settle().kill()
    assert "would POST /repos/acme/models/issues/1/comments" in dry.output
    assert dry.output.count("Broken on main") == 1
    assert {each.path.rpartition("/")[2] for each in own_gh.calls("POST")} == {"access_tokens"}
    assert not own_gh.calls("PATCH")

    real = serve()
    ci(repo, pull, workflow="Lint", style=log_of_error(KEY))
    real.settle()
    assert (len(pull.comments), len(repo.issues), len(repo.check_runs)) == (1, 1, 1)


def test_metrics_and_logs(app, repo):
    ci(repo, repo.open_pr(), test=RED)
    app.settle()
    assert app.metric('jobs{verdict="real"}') == [1]
    assert app.metric('queue_age_seconds{queue="read"}') == [0]
    [budget] = app.metric(f'api_budget{{installation="{repo.installation.id}"}}')
    assert 4900 < budget < 5000
    assert app.metric("workers") == [1]
    lines = [json.loads(line) for line in app.errors.split("\n")[:-1]]
    assert all({"time", "level", "event"} <= line.keys() for line in lines)
    assert SHAPE not in app.errors


def test_sentry_hears_of_errors_traces_and_schedules_but_no_text(own_gh, serve):
    received = []

    def receive(request):
        is_packed = request.content.startswith(b"\x1f\x8b")
        received.append(
            (gzip.decompress(request.content) if is_packed else request.content).decode()
        )
        return Response(200, {})

    sentry = LoopbackServer(receive)
    try:
        repo = own_gh.add_repo("acme/models")
        server = serve(SENTRY_DSN=sentry.url.replace("//", "//key@") + "/1").settle()
        pull = repo.open_pr()
        own_gh.faults.fail("POST", "*/comments", 422, times=None)
        ci(repo, pull, test=RED)
        server.deliver()
        for expected in ('"type":"GitHubError"', '"monitor_slug":"triage-tick"', '"name":"job"'):
            server.wait_for(lambda text=expected: text in "".join(received))
    finally:
        sentry.close()
    everything = "".join(received)
    hidden = ["mat1", "Server Error", own_gh.app.webhook_secret, "PRIVATE KEY", *own_gh.tokens]
    assert [text for text in hidden if text in everything] == []
