"""The terminal, the step summary and the PR comment agree on whether the change is to blame."""

from dataclasses import replace

import pytest

from classifiers.verdict import Reason
from tests.past import died, green
from tests.render.github import posts
from triage.cli.output import exit_status
from triage.render.github.comment import render_comment
from triage.render.markdown import render_markdown
from triage.render.terminal import Terminal

MAY_BE_THIS_PR = "1 failure may be caused by this PR"


def terminal(summary):
    return Terminal(colour=False).render(summary.classification)


def opening_lines(summary):
    texts = terminal(summary), render_markdown(summary.classification), render_comment(summary, {})
    return [text.partition("\n")[0] for text in texts]


def with_reason(diagnosis, code):
    diagnosis.verdict = replace(diagnosis.verdict, reasons=(Reason.of(code, branch="main"),))
    return diagnosis


def test_a_first_out_of_memory_error_may_be_the_pull_requests_and_still_exits_as_infra(past):
    past.add(green(), "base", 1)
    result = past.job(past.add(died(), "head", 2, pr=7, base_sha="base"))
    summary = posts.summary_of({"tests": result.failures})

    assert opening_lines(summary) == [
        f"{MAY_BE_THIS_PR}.",
        f"## {MAY_BE_THIS_PR}.",
        f"### ⚠️ {MAY_BE_THIS_PR}; 1 job was not tested",
    ]
    assert [exit_status(summary.classification, each) for each in ("real", "infra")] == [0, 1]


@pytest.mark.parametrize(
    ("attribution", "code"),
    [
        ("flaky", "flake-in-changed-test"),
        ("infra", "changed-environment"),
        ("doubtful", "first-oom"),
    ],
)
def test_a_reason_to_suspect_the_change_counts_in_any_job_of_a_finding(attribution, code):
    suspected = with_reason(posts.failure(attribution), code)
    summary = posts.summary_of({"linux": [posts.failure(attribution)], "macos": [suspected]})
    assert all(MAY_BE_THIS_PR in line for line in opening_lines(summary))


def test_a_models_guess_is_no_excuse_in_any_format():
    guess = posts.failure("doubtful")
    assert guess.verdict.is_guess and not guess.verdict.suspects_change
    summary = posts.summary_of({"tests": [guess]})
    assert all(MAY_BE_THIS_PR in line for line in opening_lines(summary))


def test_the_terminal_shows_the_failure_that_the_change_may_have_caused():
    suspected = with_reason(posts.failure("infra", document=None), "first-oom")
    text = terminal(posts.summary_of({"linux": [posts.failure("infra")], "macos": [suspected]}))
    assert "where       macos" in text
    assert "this PR may be what needs more memory" in text


def test_every_attribution_is_counted():
    summary = posts.summary_of({each: [posts.failure(each)] for each in posts.VERDICTS})
    in_terminal, _, in_comment = opening_lines(summary)
    assert in_terminal == (
        "1 real failure needs your attention; 1 failure could not be explained; "
        "1 failure may be caused by this PR; 1 failure is probably not caused by this PR; "
        "others: 1 already broken, 1 infra, 1 flaky."
    )
    assert in_comment == (
        "### ❌ 1 new failure needs your attention; 1 other could not be explained; "
        "1 other may be caused by this PR; 1 other is probably not caused by this PR; "
        "3 others are not caused by this PR; 2 jobs were not tested"
    )
