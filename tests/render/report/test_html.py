"""The page, in Chromium."""

import re
from dataclasses import replace

import pytest

from tests.render.report import samples

pytestmark = pytest.mark.slow

REPORT = replace(
    samples.everywhere(["gpu-2"]),
    flaky=[
        samples.flaky("test_10", 40, 400, hours=9.0, owners=["@acme/io"]),
        samples.flaky("test_9", 30, 100, hours=10.0, status="worse"),
        samples.flaky("test_once", 1, 2, hours=0.5, status="new", jobs=["nightly"]),
    ],
    broken=[samples.broken("test_export")],
)
RANKED = ["test_10", "test_9", "test_once"]
ELEMENTS = """() => [...document.querySelectorAll("*:not(wbr)")]
    .map((each) => [each.tagName, ...each.getAttributeNames()])"""


def names(page, section="flaky"):
    return page.locator(f"#{section} tbody tr:visible .name").all_text_contents()


def sort(page, heading):
    page.locator("#flaky").get_by_role("button", name=heading).click()
    return names(page)


@pytest.mark.parametrize("width", [1280, 360])
def test_sorting(show, width):
    page = show(REPORT, width)
    assert names(page) == RANKED
    assert sort(page, "Cost") == ["test_9", "test_10", "test_once"]
    assert sort(page, "Cost") == ["test_once", "test_10", "test_9"]
    assert sort(page, "Cost") == RANKED
    assert sort(page, "Test") == ["test_9", "test_10", "test_once"]
    assert sort(page, "Trend") == ["test_once", "test_9", "test_10"]
    # 1 in 2 stays below 40 in 400.
    assert sort(page, "Rate") == ["test_9", "test_10", "test_once"]
    assert page.locator("[aria-sort]").all_text_contents() == ["Rate"]


def test_filtering(show):
    page = show(REPORT)
    for words, found in [("@ACME/io cuda", ["test_10"]), ("nightly", ["test_once"]), ("(", [])]:
        page.fill("#search", words)
        assert names(page) == names(page, "grid") == found
        assert page.locator("#flaky .no-match").is_visible() == (not found)
    page.fill("#search", "")
    assert names(page) == RANKED
    page.select_option("#status", "worse")
    assert names(page) == ["test_9"]


def test_the_grid_and_the_chart_show_each_day(show):
    page = show(REPORT)
    cells = page.locator("#grid tbody tr").first.locator("td")
    assert cells.all_text_contents() == [""] * 9 + ["40"] + [""] * 4
    assert cells.nth(9).get_attribute("title") == "Tue 10 Mar: 400 runs, 40 flaky, 0 failed"
    assert page.locator("#chart .day").count() == 14
    one, two = (page.locator(f".stack .{e}").first.bounding_box() for e in ("real", "flaky"))
    assert two["height"] == pytest.approx(2 * one["height"], abs=1)


def test_intervals_show_only_when_asked_for(show):
    page = show(REPORT, java_script_enabled=False)
    interval = page.get_by_text("95% interval: 7.2% to 13%")
    assert not interval.is_visible()
    page.locator("#flaky").get_by_label("Show confidence intervals").check()
    assert interval.is_visible()


def test_more_green_is_better_and_the_trend_is_to_scale(show):
    page = show(REPORT)
    assert page.locator(".improved").all_text_contents() == ["▲ from 75%", "▼ from 42 h"]
    bars = [each.bounding_box()["height"] for each in page.locator("#trend i.green").all()]
    assert len(bars) == 5
    assert bars[-1] / bars[0] == pytest.approx(90 / 75, abs=0.02)


def luminance(colour):
    parts = [int(each) / 255 for each in re.findall(r"\d+", colour)[:3]]
    red, green, blue = (c / 12.92 if c < 0.04 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_readable_in_both_schemes(show, scheme):
    page = show(REPORT, color_scheme=scheme)

    def light(selector, name):
        read = f"(each) => getComputedStyle(each).{name}"
        return luminance(page.locator(selector).first.evaluate(read)) + 0.05

    card = light(".card", "backgroundColor")
    assert (card < 0.2) == (light("body", "backgroundColor") < 0.2) == (scheme == "dark")
    for selector in (".name", ".muted", "#flaky a", ".worsened", ".badge.new", "#search"):
        text = light(selector, "color")
        assert max(text / card, card / text) >= 4.5, selector


@pytest.mark.parametrize("width", [320, 390, 861, 1280])
def test_nothing_scrolls_sideways(show, width):
    page = show(samples.everywhere(["w" * 500, "tests/test_io.py::test_load"]), width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    badges = [each.bounding_box()["height"] for each in page.locator(".badge").all()]
    assert max(badges) < 25


def test_markup_stays_text(show):
    page = show(samples.everywhere(samples.MARKUP), bypass_csp=True)
    harmless = show(samples.everywhere([f"x{n}" for n in range(len(samples.MARKUP))]))
    assert page.evaluate(ELEMENTS) == harmless.evaluate(ELEMENTS)
    assert names(page, "broken") == [text.replace("\r", "\n") for text in samples.MARKUP]
    page.fill("#search", samples.MARKUP[0])
    assert names(page, "broken") == samples.MARKUP[:1]
    assert page.evaluate("window.ran") is None


def test_a_script_address_is_not_linked(show):
    page = show(samples.everywhere(["x"], "javascript:window.ran = 1"))
    assert page.locator("a:not([href^='#'])").count() == 0


def test_the_page_refuses_any_script_but_its_own(show):
    page = show(REPORT, edit=lambda html: html.replace("<main>", f"<main>{samples.MARKUP[0]}"))
    assert page.evaluate("window.ran") is None
    assert page.locator("#search").is_visible()
    assert "Content Security Policy" in show.surprises.pop()


def test_it_reads_without_scripts(show):
    page = show(REPORT, java_script_enabled=False)
    assert names(page) == RANKED
    assert not page.locator("#search").is_visible()


def test_a_long_list_is_cut_and_says_so(show):
    page = show(samples.report(flaky=[samples.flaky(f"test_{n}") for n in range(2000)]))
    assert len(names(page)) == 300
    assert page.get_by_text("1,700 more not shown").is_visible()


def test_an_empty_week(show):
    page = show(samples.empty())
    assert page.get_by_text("No jobs were recorded this week.").is_visible()
    assert page.locator("table").count() == 0
