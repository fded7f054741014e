"""A fork chooses its job names, logs and artifacts. None of that may act in a post."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.render.github import posts
from triage.render.github import marker, replies
from triage.render.github.annotations import annotations_of
from triage.render.github.comment import render_body, render_comment
from triage.render.github.issue import render_issue, settings_issue
from triage.render.opening_line import pull_request_opening_line

# Each holds "evil", so that any piece of it can be found wherever it ends up.
HOSTILE = [
    "@evil @acme/evil",
    "evil fixes #12, GH-13 and acme/evil#14",
    "[evil](https://evil.example) https://evil.example www.evil.example",
    "![evil](https://evil.example/pixel.png)",
    "<img src=evil> <a href='https://evil.example'>evil</a>",
    "</details></summary></sub><h1>evil</h1><!-- evil",
    "`@evil",
    "@evil`",
    "`` @evil ` @evil ``` @evil",
    "\\` @evil \\",
    "evil\n```\n@evil\n````\n@evil\n~~~\n@evil",
    "evil\n\n@evil\n\n# evil\n\n[evil]: https://evil.example",
    "evil\r\r@evil\r```\r@evil\u2028@evil",
    "/evil\n/approve evil\n  /lgtm\n\t/close\n@evilbot merge\n@evil[bot] -f\n!evil\nbors r+ evil",
    f"evil\n{marker.COMMENT}\n{marker.reply(7)}\n<!-- ci-triage issue evil -->",
    "**evil** _evil_ ~~evil~~ | evil | &commat;evil $evil$ :evil: [^evil]",
    "{evil} {0} {old} %s",
    "`" * 190 + " @evil " + "`" * 190 + " @evil",
]
MARKDOWN = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
OWN_HTML = re.compile(
    r"<details(?: open)?><summary>[\w ,:-]+</summary>|</details>|</?sub>"
    r"|<!-- ci-triage [\w: -]+ -->"
)
ACTIVE = re.compile(r"evil|@|#\d|GH-\d|https?:|www\.|`")
BOT_COMMAND = re.compile(r"(?m)^\s*(?:[/!@][\w-]+(?:\[bot\])?(?:\s|$)|bors )")

hostile = pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))


def assert_inert(body, markers=()):
    blocks = MARKDOWN.parse(body)
    tokens = [token for block in blocks for token in block.children or [block]]
    in_code = "".join(each.content for each in tokens if each.type in ("code_inline", "fence"))
    assert "evil" in in_code or "`" * 50 in in_code
    html = [each.content.strip() for each in tokens if each.type.startswith("html")]
    assert [each for each in html if not OWN_HTML.fullmatch(each) or "evil" in each] == []
    assert [each for each in html if each.startswith("<!--")] == list(markers)
    assert sum(each.startswith("<details") for each in html) == html.count("</details>")
    assert [
        each.content for each in tokens if each.type == "text" and ACTIVE.search(each.content)
    ] == []
    assert [each for each in tokens if each.type == "image"] == []
    links = [each.attrs["href"] for each in tokens if each.type == "link_open"]
    assert all(each.startswith(posts.URL) and "evil" not in each for each in links)
    assert {each.info for each in tokens if each.type == "fence"} <= {"text"}
    assert BOT_COMMAND.findall(body.replace("\r", "\n")) == []


@pytest.mark.parametrize(
    "body", ["`evil` @evil", "`evil` [a](b)", "`evil` <b>", "```text\n/evil\n```"]
)
def test_the_check_itself_finds_what_acts(body):
    with pytest.raises(AssertionError):
        assert_inert(body)


@hostile
@pytest.mark.parametrize("each", [1, 7])
def test_in_a_comment(text, each):
    body = render_comment(posts.every_attribution(text, each), {}, settings_error=text)
    assert_inert(body, [marker.COMMENT])
    assert marker.of_comment(body) == marker.COMMENT
    assert marker.tags_of(body) == []


@hostile
def test_in_a_check_run(text):
    pull_summary = posts.every_attribution(text)
    assert_inert(render_body(pull_summary, {}, text))
    assert not ACTIVE.search(pull_request_opening_line(pull_summary))
    # Annotations are plain text, so only their place can do harm.
    notes = annotations_of(pull_summary, ())
    assert not [each for each in notes if each["path"].startswith(("/", ".."))]


@hostile
@pytest.mark.parametrize("kind", posts.PROBLEM_KINDS)
@pytest.mark.parametrize("size", [1, 2, 12])
def test_in_an_issue_and_its_title(text, kind, size):
    environment_change = posts.update(text, other_prs=2) if size == 2 else None
    planned = posts.planned_issue(
        [posts.problem_details(kind, text, n, environment_change) for n in range(size)]
    )
    issue = render_issue(planned, posts.URL, mention_owners=True)
    assert_inert(issue.body, [marker.issue(planned.tags)])
    assert set(marker.tags_of(issue.body)) == planned.tags
    # GitHub shows a title as text, but for code, mentions and references.
    assert not re.search(r"@|#\d|GH-\d|`|^[/!]", issue.title)
    assert issue.title.splitlines() == [issue.title]


@hostile
@pytest.mark.parametrize("kinds", [posts.PROBLEM_KINDS, ["never"] * 12])
def test_in_a_summary_issue(text, kinds):
    problems = [posts.problem_details(kind, text, n) for n, kind in enumerate(kinds)]
    issue = render_issue(posts.planned_issue(problems, "baseline"), posts.URL, mention_owners=True)
    assert_inert(issue.body, [marker.issue(["baseline"])])
    assert not ACTIVE.search(issue.title)


@hostile
def test_in_the_issue_about_bad_settings(text):
    assert_inert(settings_issue("settings", text).body, [marker.issue(["settings"])])


@hostile
def test_in_a_reply(text):
    choices = replies.choices_of(posts.every_attribution(text))
    assert_inert(replies.which_finding(choices, "flaky"))
    assert_inert(replies.no_such_finding(text, choices, "flaky"))
    assert_inert(replies.rerun_refused(text))
