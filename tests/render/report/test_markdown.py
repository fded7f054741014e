"""The Markdown, as cmark-gfm, the parser that GitHub uses, reads it."""

import re
from dataclasses import replace
from html import unescape

import cmarkgfm
import pytest

from tests.render.report import samples
from triage.render.report import render_report
from triage.render.report.wording import title

ISSUE_LIMIT = 65_536
# What the App may add: a marker, and a line on the issue that this one replaces.
ROOM = 2_000
CODE = re.compile(r"<code>(.*?)</code>", re.DOTALL)


def on_github(report):
    return cmarkgfm.github_flavored_markdown_to_html(render_report(report, "markdown"))


@pytest.mark.parametrize("text", samples.MARKUP)
def test_markup_mentions_and_links_stay_inside_code(text):
    page, harmless = on_github(samples.everywhere([text])), on_github(samples.everywhere(["x"]))
    assert CODE.sub("", page) == CODE.sub("", harmless)
    assert " ".join(text.split()) in map(unescape, CODE.findall(page))


@pytest.mark.parametrize("url", ["javascript:ran()", "https://a.test/) @octocat", "//evil.test"])
def test_only_plain_web_addresses_are_linked(url):
    page = on_github(samples.everywhere(["x"], url))
    assert "<a " not in page
    assert "@" not in page


@pytest.mark.slow
@pytest.mark.parametrize("filler", ["x", "`", "|", "\U0001f600"])
def test_thousands_of_long_rows_fit_in_an_issue(filler):
    names = [f"{number}{filler * 500}" for number in range(3000)]
    text = render_report(samples.everywhere(names, f"https://a.test/{'u' * 390}"), "markdown")
    assert len(text) < ISSUE_LIMIT - ROOM
    assert text.count("more not shown") == 6


@pytest.mark.slow
def test_the_costliest_are_kept_and_the_rest_counted():
    tests = [samples.flaky(f"test_{number}") for number in range(5000)]
    text = render_report(samples.report(flaky=tests), "markdown")
    assert re.findall(r"\| `test_(\d+)`", text) == list(map(str, range(25)))
    assert "4,975 more not shown" in text


def test_a_flaky_tests_row():
    test = samples.flaky("test_a", 40, 400, owners=["@acme/io"], status="worse")
    assert (
        "| `test_a` | **proven** by a re-run | 2 h, 1 PR | **40 of 400 runs** (10%) "
        f"| **worse**, was 2.5% | cuda | `@acme/io` | [#7]({test.example.issue.url}) |"
    ) in render_report(samples.report(flaky=[test]), "markdown")


def test_the_week_is_set_against_the_one_before():
    text = render_report(samples.report(), "markdown")
    assert "| Red jobs | ▲ **28** (40% of 70 jobs) | 12 |" in text
    assert "| … of which infra | 7 (25%) | 3 (25%) |" in text
    assert "| Runner time lost | **4.5 h** (3 h flaky, 1.5 h infra) | 4.5 h |" in text


def test_the_default_branch_its_trend_and_fixed_breaks():
    report = samples.with_branch(samples.report(fixed=[samples.fixed("test_a")]))
    text = render_report(report, "markdown")
    assert "1 break was fixed. The default branch was green 90% of the time, and has been" in text
    assert "red since Sat 14 Mar." in text
    assert "| Default branch green | ▲ **90%** (turned red 4 times; red for 16.8 h) | 75% |" in text
    assert "| Time to repair | ▼ **2 h** (median of 3 repairs; the longest took 6.5 h) |" in text
    assert "| Week to | 24 Jan | 31 Jan |" in text
    assert "| Default branch green | - | - | - | 75% | 75% | 75% | 75% | 90% |" in text
    assert "| Mon 9 Mar at `ccccccc` on `main` | Tue 10 Mar at `ddddddd` | 36 h, 2 PRs |" in text


def test_a_week_with_only_pull_requests_says_nothing_of_the_branch():
    assert "efault branch" not in render_report(samples.report(), "markdown")


def test_a_first_week_is_compared_with_nothing():
    text = render_report(samples.report(previous=samples.empty().week), "markdown")
    assert "| PRs held up | **7** (of 9, by a flake or infra) | no data |" in text
    assert "▲" not in text


@pytest.mark.parametrize("form", ["markdown", "html"])
@pytest.mark.parametrize("rate_of", ["runs", "jobs"])
def test_a_rate_says_what_it_is_a_share_of(form, rate_of):
    text = render_report(samples.report(flaky=[samples.flaky("t", rate_of=rate_of)]), form)
    assert f"4 of 40 {rate_of}" in text
    assert ("do not name the tests that passed" in text) == (rate_of == "jobs")


def test_what_to_fix_first():
    report = replace(
        samples.everywhere(["gpu-2"]),
        broken=[*map(samples.broken, "abc"), samples.broken("never", last_good=None)],
        flaky=[samples.flaky("d"), samples.flaky("gone", status="fixed")],
    )
    text = render_report(report, "markdown")
    listed = re.findall(r"^\d\. \*\*(.*?)\*\* `(.*?)`", text, re.MULTILINE)
    assert listed == [("Broken test", "a"), ("Sick runner", "gpu-2"), ("Flaky", "d")]
    assert "with 2 other tests" in text


def test_the_title_names_the_first_and_the_last_day():
    assert title(samples.report()) == "Weekly CI report: 2026-03-08 to 2026-03-14"
