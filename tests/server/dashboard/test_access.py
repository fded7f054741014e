import signal

import pytest

from tests.past import Past, red
from tests.server.dashboard.conftest import Site
from tests.server.processes import Process
from tests.support import run

PATHS = ["/", "/style.css", "/acme/models", "/acme/models/logs/1", "/acme/none", "/nothing"]
PASSWORD = "pässword:with colon"
SIGNED_IN = (b"anyone", PASSWORD.encode())


def test_on_loopback_only_a_loopback_host_is_answered(past, open_site):
    past.add(red(), "a", 1)
    site = open_site()
    for host in ("localhost", "LOCALHOST:9", "127.0.0.1:8700", "[::1]", "[::1]:8700"):
        assert site.get("/acme/models", headers={"Host": host}).status_code == 200
    others = ["evil.test:8700", "localhost.evil.test", "127.0.0.1.evil.test", "localhost:1@e.test"]
    for host in (*others, ""):
        assert {site.get(path, headers={"Host": host}).status_code for path in PATHS} == {403}


def test_a_password_guards_every_path(past, open_site):
    past.add(red(), "a", 1)
    site = open_site(PASSWORD)
    for wrong in ("", "Basic", "Basic Og==", "Basic !", "Basic é", "Basic YTpi", "Bearer x"):
        answers = [site.get(path, headers={"Authorization": wrong}) for path in PATHS]
        assert {each.status_code for each in answers} == {401}
    assert answers[0].headers["WWW-Authenticate"].startswith("Basic ")
    assert "no answer" in site.get("/acme/models/logs/1", auth=SIGNED_IN).text


def test_every_answer_forbids_scripts_frames_and_caching(past, open_site):
    past.add(red(), "a", 1)
    site = open_site()
    for headers in (site.get(path).headers for path in PATHS):
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';") and "frame-ancestors 'none'" in policy
        assert "script" not in policy and "unsafe" not in policy
        assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "ci.example.test"])
def test_another_address_is_refused_without_a_password(host, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_DASHBOARD_PASSWORD", " ")
    # The database is missing, so nothing would listen even if the check failed.
    result = run("dashboard", "--db", tmp_path / "none.db", "--host", host)
    assert (result.exit_code, "set TRIAGE_DASHBOARD_PASSWORD" in result.stderr) == (2, True)


def test_the_command_prints_its_address_and_stops_on_ctrl_c(own_gh, started, tmp_path):
    with Past(str(tmp_path / "ci.db")) as past:
        past.add(red(), "a", 1)
    started.append(process := Process(own_gh, past.label, tmp_path, "dashboard", "--port", "0"))
    url = process.start().wait_for(lambda: process.output).split()[1]
    assert url.startswith("http://127.0.0.1:")
    assert "is red since" in Site(url).get("").text
    assert (process.signal(signal.SIGINT), process.errors) == (0, "")


def test_inside_serve_it_is_off_without_a_password(app):
    assert Site(app.url).get("/dashboard/").status_code == 404


def test_inside_serve_only_the_dashboard_needs_the_password(serve, tmp_path):
    with Past(str(tmp_path / "triage.db")) as past:
        past.add(red(), "a", 1)
    site = Site(serve(TRIAGE_DASHBOARD_PASSWORD=PASSWORD).url)
    assert [site.get(path).status_code for path in ("/healthz", "/dashboard/")] == [200, 401]
    page = site.get("/dashboard", auth=SIGNED_IN).text
    assert 'href="/dashboard/style.css"' in page
    assert 'href="/dashboard/acme/models/logs/1#reason"' in page
    proxied = site.get("/dashboard/acme/models", auth=SIGNED_IN, headers={"Host": "ci.test"})
    assert proxied.status_code == 200
