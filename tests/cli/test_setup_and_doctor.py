import os
import re
from pathlib import Path

import pytest
import requests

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
    assert (gh.app.permissions["actions"], gh.app.permissions["members"]) == ("read", "read")
    assert gh.app.can_be_installed_on("acme")
    assert result.stderr == ""
    assert gh.app.webhook_secret not in result.output
    assert "not installed anywhere / Install it at" in failures()
    assert "does not exist yet / Start `triage serve`" in failures()


def test_setup_says_first_that_a_persons_app_is_not_for_organizations(gh, monkeypatch):
    pages = []

    def read_and_confirm(url):
        pages.append(requests.get(url).text)
        confirm_in_a_browser(url)

    monkeypatch.setattr("webbrowser.open", read_and_confirm)
    result = run("setup", "--webhook-url", HOOK)
    assert (result.exit_code, gh.app.can_be_installed_on("acme")) == (0, False)
    assert "no organization can install it" in result.output.partition("Open this address")[0]
    assert "no organization can install it" in pages[0]
    assert "submit()" not in pages[0]


def test_doctor_notes_that_teams_are_not_notified_and_does_not_fail_for_it(gh):
    os.environ.update(variables_for(gh, "triage.db"))
    installation = gh.add_repo("acme/models").installation
    before = failures()
    assert "members" not in run("doctor").stdout
    for grantee, remedy in [(installation, "An owner must accept"), (gh.app, "Add it under")]:
        grantee.permissions.pop("members", None)
        note = f"note  .*acme .*members: read.*teams .* not notified\n +{remedy}"
        assert re.search(note, run("doctor").stdout)
        assert failures() == before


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
