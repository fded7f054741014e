"""A new user's way, through the installed command. CI repeats it with the wheel."""

import html
import re
import stat
import subprocess

import requests

from tests.server.processes import TRIAGE, Server, clean_environment
from tests.server.runs import LOAD, SHAPE, ci, first_line, log_of_tests


def confirm_in_a_browser(url):
    """The fake GitHub confirms the form at once, and sends the browser back."""
    assert requests.get(url.partition("?")[0] + "?code=x&state=guess").status_code == 403
    page = requests.get(url).text
    action, manifest = (
        html.unescape(re.search(f'{name}="(.*?)"', page)[1]) for name in ("action", "value")
    )
    assert requests.post(action, {"manifest": manifest}).status_code == 200


def test_setup_serve_and_doctor(own_gh, started, tmp_path):
    options = {"cwd": tmp_path, "env": clean_environment(), "stdout": subprocess.PIPE, "text": True}
    flags = ["--webhook-url", "https://triage.example", "--github-url", own_gh.api_url]
    with subprocess.Popen(
        [TRIAGE, "setup", *flags, "--reruns", "--no-browser"], **options
    ) as setup:
        try:
            setup.stdout.readline()
            confirm_in_a_browser(setup.stdout.readline().strip())
            assert "Start it: triage serve\n" in setup.communicate(timeout=30)[0]
        finally:
            setup.kill()
    assert stat.S_IMODE((tmp_path / "triage.env").stat().st_mode) == 0o600
    assert own_gh.app.webhook_url == "https://triage.example/webhook"
    assert own_gh.app.permissions["actions"] == "write"

    started.append(server := Server(own_gh, tmp_path / "triage.db", tmp_path))
    server.variables = {}
    repo = own_gh.add_repo("acme/models")
    ci(repo, pull := repo.open_pr(), test=log_of_tests({LOAD: SHAPE}))
    server.start().settle()
    assert "1 new failure" in first_line(pull)
    doctor = subprocess.run([TRIAGE, "doctor"], **options)
    assert doctor.returncode == 0, doctor.stdout
