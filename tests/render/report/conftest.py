import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from triage.render.report import render_report


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        give_up = pytest.fail if os.environ.get("TRIAGE_TEST_CHROMIUM") else pytest.skip
        give_up("no Chromium on PATH: run .ci/install-chromium")
    with sync_playwright() as playwright:
        # No name resolves, so not even the browser's own look-ups leave the machine.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
        launched = playwright.chromium.launch(executable_path=program, args=flags)
        yield launched
        launched.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from a file. The test fails if the page loads anything else or complains."""
    pages, surprises = [], []

    def open_page(report, width=1280, edit=lambda html: html, **options):
        file = tmp_path / f"report-{len(pages)}.html"
        file.write_text(edit(render_report(report, "html")), encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        pages.append(page)
        page.on("request", lambda sent: sent.url == file.as_uri() or surprises.append(sent.url))
        page.on("console", lambda message: surprises.append(message.text))
        page.on("pageerror", lambda error: surprises.append(error.message))
        page.goto(file.as_uri())
        return page

    open_page.surprises = surprises
    yield open_page
    for page in pages:
        page.close()
    assert surprises == []
