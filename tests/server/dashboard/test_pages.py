"""What the pages say when there is nothing to show, or the address is wrong."""

import threading

import pytest

from tests.past import TEST, died, green, red
from tests.server.dashboard.conftest import served
from tests.support import run
from triage.server.dashboard.background import BackgroundResults
from triage.store.database import Database


def counted(site):
    while "Counting flaky tests" in (text := site.get("/acme/models/flaky").text):
        pass
    return text


def test_empty_pages_say_what_to_do(past, open_site):
    site = open_site()
    assert "triage sync OWNER/NAME" in site.get("/").text
    past.add(green(), "a", 1)
    assert "record green jobs and re-runs" in counted(site)
    for path, text in {
        "?branch=release": "triage sync acme/models",
        "?offset=20": "Go to the latest commits",
        "/search": "No failure is recorded yet",
        "/search?q=segfault": "paste the whole traceback",
    }.items():
        assert text in site.get(f"/acme/models{path}").text


def test_a_break_with_no_culprit_does_not_hide_that_of_a_later_one(tmp_path):
    run("demo", "--out", tmp_path)
    with Database(str(tmp_path / "demo.db")) as database, served(database) as site:
        header = site.get("/sample/models").text.partition('id="grid"')[0]
    assert "is red since at least" in header
    assert "Likely culprit of what fails since" in header
    assert "Read export options from the config" in header


def test_wrong_addresses_name_the_fault(past, open_site):
    cluster = past.cluster(past.add(red(), "a", 1))
    site = open_site()
    for path, (status, text) in {
        "?offset=-1": (400, "whole number"),
        "?offset=²": (400, "whole number"),
        f"/logs/{10**30}": (400, "whole number"),
        "/flaky?sort=size": (400, "must be one of"),
        f"/logs/{10**17}": (404, "no such failure"),
        "/logs/1?failure=999999999": (404, "no such failure"),
        "/logs/1?offset=999999999": (200, "The log ends before"),
        "/clusters/ffff%00": (404, "not the id of one cluster"),
        f"/clusters/{cluster}?offset=99&pulls=99&jobs=99&runs=99&related=99": (200, "First page"),
        "/test": (404, "name"),
        "/test?name=%00%ff": (404, "no stored failure"),
        "/nothing": (404, "no page has this address"),
        "%00x": (404, "no repository"),
    }.items():
        answer = site.get(f"/acme/models{path}")
        assert (path, answer.status_code, text in answer.text) == (path, status, True)
    assert site.get(f"/acme/models/clusters/{cluster}", "POST").status_code == 405
    too_much = site.get("/acme/models/search", "POST", data={"pasted": "x" * (4 << 20)})
    assert (too_much.status_code, "up to 4 MB" in too_much.text) == (413, True)


def test_a_page_shows_only_its_own_repository(past, open_site):
    past.add(green(), "a", 1)
    job = past.add(red(), "a", 1, repo="acme/other")
    site = open_site()
    assert 'href="/acme/other"' in site.get("/").text
    for path in (f"/logs/{job}", f"/test?name={TEST}"):
        statuses = [site.get(f"/acme/{repo}{path}").status_code for repo in ("other", "models")]
        assert statuses == [200, 404]


def test_a_correction_shows_although_nothing_else_refreshed_the_verdicts(past, open_site):
    job = past.add(died("KeyError: 'a'"), "a", 1)
    site = open_site()
    past.correct(job, "infra", 2)
    while "may still change" in (text := site.get("/acme/models").text):
        pass
    assert "only from flaky tests or infra" in text


def test_slow_work_is_done_once_and_the_old_result_serves_meanwhile():
    may_finish, answers = threading.Semaphore(0), [1, OSError("down"), 2]

    def work(_):
        may_finish.acquire()
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    def finish():
        may_finish.release()
        while (found := results.get("repo"))[1]:
            pass
        return found[0]

    results = BackgroundResults(work, max_age=3600)
    assert results.get("repo") == results.get("repo") == (None, True)
    assert finish() == 1
    assert results.get("repo") == (1, False)
    results._max_age = 0
    assert results.get("repo") == (1, True)
    results._max_age = 3600
    with pytest.raises(OSError, match="down"):
        finish()
    assert answers == [2]
