"""The pages, in Chromium, over a history whose every text is hostile."""

import pytest

from tests.past import REPO, Past, at, green, red
from tests.render.report.conftest import browser  # noqa: F401
from tests.render.report.samples import MARKUP
from tests.server.dashboard.conftest import served
from tests.support import github_log, pytest_run, step
from triage.core.commits import BranchCommit, CommitRange
from triage.history import cluster_edits
from triage.store.commits import save_range

EVIL = " ".join(MARKUP[:4]) + " {{ 7 * 7 }} &amp;"
BROKEN = "tests/test_io.py::test_load[<script>ran=1</script>\"'&name=x#%2f/../]"
ERROR = f"ValueError: {EVIL} {'w' * 150}"
JOB, BRANCH = f"gpu {MARKUP[1]}", "release/<i>&offset=x#"
FLAKES = {"test_often": (3, 60), "test_dear": (2, 7200)}
GITHUB = "https://github.example/acme/models"
PAGES = ["branch", "other branch", "flaky", "test", "cluster", "log", "search", "recent", "missing"]
INJECTED = "script, main img, main style, h1 ~ h1, [onerror], [onfocus], [autofocus], [style]"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Past(str(tmp_path_factory.mktemp("dashboard") / "triage.db")) as past:
        facts = {"name": JOB, "workflow": MARKUP[0], "url": f"{GITHUB}/actions/runs/1/job/2"}
        for number in range(22):
            past.add(green([BROKEN]), f"c{number}", number / 10, **facts)
        for test, (times, seconds) in FLAKES.items():
            log = red({f"tests/test_net.py::{test}": f"TimeoutError: {test} {MARKUP[1]}"})
            for number in range(times):
                sha = f"c{number + 2 * times}"
                past.flake(sha, 1, log, name=test, duration=seconds)
        noise = [*(f"line {number}" for number in range(900)), *MARKUP, "\x1b[2J\u202eevil"]
        output = "\n".join([*noise, pytest_run({BROKEN: ERROR}), *noise[:300]])
        log = github_log(step("pytest", output, 1))
        past.add(log, "r1", 2, branch=BRANCH, **facts | {"url": "javascript:window.ran=1"})
        for number in range(1, 10):
            past.add(log, f"p{number}", 3 + number / 10, pr=number, author=MARKUP[1], **facts)
        job = past.add(log, "bad", 5, **facts)
        past.edit(cluster_edits.label, past.cluster(job), "real", MARKUP[0], at(6))
        commit = BranchCommit(sha="bad", title=EVIL, pr=12, author=MARKUP[2], files=("a.py",))
        past.edit(save_range, CommitRange("c21", "bad", "listed", 1, (commit,)), at(6))
        with served(past) as made:
            yield made


@pytest.fixture
def page(browser, site):  # noqa: F811
    """The first page. The test fails if anything else is loaded, or the browser complains."""
    opened, surprises = browser.new_page(viewport={"width": 1200, "height": 800}), []
    opened.on("request", lambda sent: sent.url.startswith(site.url) or surprises.append(sent.url))
    opened.on("console", lambda message: "404" in message.text or surprises.append(message.text))
    opened.goto(site.url)
    yield opened
    opened.close()
    assert surprises == []


def follow(page, name, within="body"):
    with page.expect_navigation():
        page.locator(within).get_by_role("link", name=name).first.click()


def go_to(page, name):
    """Reach a page by its links and forms, and return text that it must show as it is."""
    if name == "other branch":
        follow(page, BRANCH)
    elif name == "flaky":
        follow(page, "Flaky tests")
        page.wait_for_selector("#tests")
        return MARKUP[1]
    elif name in ("test", "cluster", "log"):
        follow(page, {"test": "test_load", "cluster": "Cluster", "log": "Log"}[name], ".break")
    elif name in ("search", "recent"):
        follow(page, "Search")
        if name == "search":
            page.fill("[name=q]", EVIL)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            assert page.input_value("[name=q]") == EVIL
    elif name == "missing":
        page.goto(f"{page.url}/test?name={MARKUP[0]}")
        return MARKUP[0]
    return EVIL


@pytest.mark.parametrize("name", PAGES)
def test_text_stays_text_and_fits_a_phone(page, name):
    shown = go_to(page, name)
    assert shown in page.inner_text("main")
    assert page.locator(INJECTED).count() == 0
    assert "\u202e" not in page.content()
    targets = page.eval_on_selector_all("a", "links => links.map(each => each.href)")
    assert all(each.startswith(("http://127.0.0.1:", f"{GITHUB}/")) for each in targets)
    for width in (1200, 340):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_every_link_of_the_main_pages_leads_somewhere(page, site):
    targets = set()
    for name in ("branch", "flaky", "test", "cluster", "recent"):
        page.goto(site.url)
        go_to(page, name)
        found = page.eval_on_selector_all("a", "links => links.map(each => each.href)")
        targets |= {each.removeprefix(site.url) for each in found if each.startswith(site.url)}
    assert len(targets) > 30
    assert [path for path in targets if site.get(path).status_code != 200] == []


def test_the_grid_and_its_pages(page):
    assert f"main of {REPO} is red" in page.inner_text(".lead")
    assert page.get_by_role("link", name="PR #12").get_attribute("href") == f"{GITHUB}/pull/12"
    cells = page.locator(".matrix tbody tr").first.locator(".cell")
    assert (cells.count(), cells.last.get_attribute("aria-label")) == (20, "bad: failed")
    follow(page, "Older commits")
    assert page.locator(".matrix thead code").all_inner_texts() == ["c0", "c1", "c2"]
    follow(page, "Newer commits")
    assert cells.count() == 20


def test_flaky_tests_are_sorted_and_filtered_by_the_address(page):
    def names():
        return [each.rpartition("::")[2] for each in page.locator(".name").all_text_contents()]

    go_to(page, "flaky")
    assert names() == ["test_dear", "test_often"]
    assert "4 h" in page.inner_text("[data-label=Cost] >> nth=0")
    follow(page, "Cost"), follow(page, "Cost")
    assert names() == ["test_often", "test_dear"]
    assert page.get_attribute("[aria-sort]", "aria-sort") == "ascending"
    for words, trend, found in [("DEAR proven", "new", ["test_dear"]), ("", "worse", [])]:
        page.fill("main [name=q]", words), page.select_option("[name=trend]", trend)
        with page.expect_navigation():
            page.get_by_role("button", name="Filter").click()
        assert (names(), "sort=cost" in page.url) == (found, True)
    assert "No flaky test matches" in page.inner_text("#tests")


def test_a_cluster_has_its_pulls_corrections_and_culprit(page):
    go_to(page, "cluster")
    assert "Likely culprit: bad" in page.inner_text("#culprit")
    assert f"by {MARKUP[0]}" in page.inner_text("#corrections")
    assert page.locator("#failures tbody tr").count() == 11
    assert page.locator(".strip > span").all_inner_texts() == ["main", "PRs", "elsewhere"]
    follow(page, "Next", "#pulls")
    assert page.locator("#pulls li b").all_inner_texts() == ["PR #1"]


def test_a_log_opens_at_its_reason_and_pages_without_a_gap(page):
    def numbers():
        return list(map(int, page.locator(".lines a").all_text_contents()))

    go_to(page, "log")
    assert page.inner_text("#reason mark") == f"E   {ERROR}"
    assert 100 < page.locator("#reason").bounding_box()["y"] < 700
    around = numbers()
    follow(page, "Later lines")
    assert numbers()[0] == around[-1] + 1
    follow(page, "Reason at line"), follow(page, "Earlier lines")
    assert numbers()[-1] == around[0] - 1


def test_a_pasted_log_finds_its_cluster(page):
    go_to(page, "recent")
    page.click("summary")
    page.fill("textarea", pytest_run({BROKEN: ERROR}))
    with page.expect_navigation():
        page.get_by_role("button", name="Find this failure").click()
    assert "the same failure" in page.inner_text("#matches li >> nth=0")


def test_the_keyboard_reaches_the_log_of_a_red_cell(page):
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator(".cell:focus").count():
            break
    assert page.eval_on_selector(":focus", "each => getComputedStyle(each).outlineStyle") == "solid"
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.locator("#reason").is_visible()


def test_dark_mode(page):
    def background():
        return page.eval_on_selector("body", "each => getComputedStyle(each).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert (light, background()) == ("rgb(245, 246, 248)", "rgb(15, 18, 23)")
