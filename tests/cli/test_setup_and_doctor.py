import os
import re
from pathlib import Path

import pytest

from tests.fake_github.messages import Response
from tests.fake_github.server import LoopbackServer
from tests.server.processes import variables_for
from tests.server.test_first_day import confirm_in_a_browser
from tests.support import run

pytestmark = pytest.mark.slow

HOOK = "https://triage.example/webhook"


def failures():
    result = run("doctor")
    found = re.findall(r"FAIL  (.*)\n +(.*)", result.stdout)
    assert result.exit_code == int(bool(found)), result.output
    return "\n".join(map(" / ".join, found))


def test_an_organizations_app(gh, monkeypatch):
    monkeypatch.setattr("webbrowser.open", confirm_in_a_browser)
    result = run("setup", "--webhook-url", HOOK, "--org", "acme", "--name", "Acme CI")
    assert "Created acme-ci" in result.stdout
    assert gh.calls("POST", "/organizations/acme/settings/apps/new")
    assert gh.app.permissions["actions"] == "read"
    assert gh.app.webhook_secret not in result.output
    assert "not installed anywhere / Install it at" in failures()
    assert "does not exist yet / Start `triage serve`" in failures()


def test_credentials_are_never_overwritten(gh):
    Path("triage.env").write_text("mine")
    result = run("setup", "--webhook-url", HOOK, "--no-browser")
    assert (result.exit_code, Path("triage.env").read_text()) == (2, "mine")


def test_a_failed_setup_leaves_no_file(gh, monkeypatch):
    monkeypatch.setattr("webbrowser.open", confirm_in_a_browser)
    gh.faults.fail("POST", "*/conversions", 404)
    assert run("setup", "--webhook-url", HOOK).exit_code == 2
    assert not Path("triage.env").exists()


def test_doctor_names_what_is_lacking(gh):
    assert "credentials: TRIAGE_APP_ID is not set" in failures()
    os.environ.update(variables_for(gh, "triage.db") | {"TRIAGE_APP_ID": "1"})
    assert "401" in failures()

    os.environ["TRIAGE_APP_ID"] = str(gh.app.id)
    del gh.add_repo("acme/models").installation.permissions["checks"]
    assert "acme has not granted checks: write / An owner must accept" in failures()
    gh.app.permissions["issues"] = "read"
    gh.app.events.remove("workflow_job")
    assert "the App lacks issues: write, the event workflow_job" in failures()
    Path("triage.db").write_text("not a database" * 100)
    assert "file is not a database" in failures()


@pytest.mark.parametrize(
    ("status", "remedy"), [(401, "SECRET differs"), (502, "Start `triage serve`")]
)
def test_doctor_reads_githubs_last_delivery(gh, status, remedy):
    os.environ.update(variables_for(gh, "triage.db"))
    gh.add_repo("acme/models")
    receiver = LoopbackServer(lambda _: Response(status))
    gh.deliver(receiver.url)
    receiver.close()
    assert re.search(f"answered with {status} / .*{remedy}", failures())
