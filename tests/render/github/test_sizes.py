"""GitHub refuses a body over 65,536 characters, and a check run's summary of as many bytes."""

import pytest

from classifiers.verdict import Attribution
from tests.render.github import posts
from triage.render.github import marker, replies
from triage.render.github.annotations import annotations_of
from triage.render.github.comment import render_body, render_comment
from triage.render.github.issue import render_issue
from triage.views.records import IssueLink

LIMIT = 65_536
TEXTS = {"short": "name", "four bytes each": "\N{FIRE}" * 600, "backticks": "`" * 600}
texts = pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)


@texts
@pytest.mark.slow
def test_a_comment_with_a_thousand_findings_of_every_attribution(text):
    pull_summary = posts.every_attribution(text, 1000)
    issues = {
        each.example.cluster: IssueLink(12, posts.URL, True)
        for each in pull_summary.listed_findings
    }
    body = render_comment(pull_summary, issues, text * 20)

    assert all(
        len(pull_summary.by_attribution[Attribution[kind.upper()]]) >= 1000
        for kind in posts.VERDICTS
    )
    assert len(body.encode()) < LIMIT
    assert len(render_body(pull_summary, issues, text * 20).encode()) < LIMIT
    assert body.startswith("### ❌ 1,002 new failures need your attention; 1,000 others could not")
    assert "#### New: " in body
    assert "**Not tested:**" in body
    for title in ("1,000 already broken", "1,000 flaky", "1,000 infra"):
        assert f"<summary>{title}" in body
    assert "more findings not shown" in body
    assert marker.of_comment(body) == marker.COMMENT
    assert len(annotations_of(pull_summary, ())) <= 50
    assert len(replies.which_finding(replies.choices_of(pull_summary), "real").encode()) < LIMIT


@texts
def test_a_comment_on_thousands_of_jobs(text):
    jobs = {f"{n}{text} ({n})": [posts.failure("infra", text)] for n in range(3000)}
    body = render_comment(posts.summary_of(jobs, [text]), {})
    assert len(body.encode()) < LIMIT
    assert "3,000 jobs were not tested" in body


@texts
@pytest.mark.parametrize("summary", [None, "baseline"])
@pytest.mark.slow
def test_an_issue_with_5000_clusters(text, summary):
    environment_change = posts.update(text)
    planned = posts.planned_issue(
        [posts.problem_details("broken", text, n, environment_change) for n in range(5000)], summary
    )
    issue = render_issue(planned, posts.URL, mention_owners=True)

    assert len(issue.body.encode()) < LIMIT
    assert len(issue.title) <= 256
    assert "5,000 different errors" in issue.body
    shown = issue.body.count(" · ID ")
    assert f"{5000 - shown:,} more failures not shown" in issue.body
    assert shown > 0
    # The group's own tag is what keeps a lost database from filing a twin.
    assert min(planned.tags, key=len) in marker.tags_of(issue.body)
