"""GitHub may answer a write with an error, and still carry it out some time later."""

import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    SHAPE,
    break_main_and_a_pull_request,
    ci,
    counts,
    first_line,
    log_of_error,
    log_of_tests,
)

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def test_a_write_that_lands_seconds_late_is_not_repeated(app, gh, repo):
    faults = [gh.faults.write_late("POST", f"*/{x}") for x in ("comments", "issues", "check-runs")]
    break_main_and_a_pull_request(repo)
    app.settle()
    for _ in range(3):
        app.skip(seconds=10)
        gh.faults.finish_late_writes()
        app.skip(seconds=25)
    assert counts(repo) == ([1], 1, [1])
    assert [fault.hits for fault in faults] == [1, 1, 1]


def test_a_late_edit_does_not_outlast_a_newer_text(app, gh, repo):
    ci(repo, pull := repo.open_pr(), test=RED)
    app.settle()
    pull.comment("maintainer", "/triage real")
    app.settle()
    gh.faults.write_late("PATCH", "*/comments/*")
    pull.comment("maintainer", "/triage flaky")
    app.settle()
    pull.comment("maintainer", "/triage real")
    app.settle()
    gh.faults.finish_late_writes()
    app.skip(seconds=35)
    assert "1 new failure" in first_line(pull)


def test_a_sweep_deletes_our_duplicate_comments_and_no_others(app, gh, repo):
    gh.faults.write_late("POST", "*/comments")
    ci(repo, pull := repo.open_pr(), test=RED)
    app.settle().wait_for(lambda: pull.comments)
    gh.faults.write_late("POST", "*/comments")
    command = pull.comment("maintainer", "/triage nonsense")
    app.settle().wait_for(lambda: command.reactions)
    pull.comment("author", pull.comments[0].body)
    kept = list(pull.comments)
    gh.faults.finish_late_writes()
    assert len(pull.comments) == len(kept) + 2
    app.tick()
    assert pull.comments == kept


def test_a_duplicate_issue_is_closed_and_does_not_keep_the_other_from_reopening(app, gh, repo):
    gh.faults.write_late("POST", "*/issues")
    ci(repo, test=log_of_error(KEY))
    app.settle().wait_for(lambda: repo.issues)
    gh.faults.finish_late_writes()
    app.settle()
    kept, duplicate = repo.issues
    assert (kept.state, duplicate.state) == ("open", "closed")
    assert duplicate.body.startswith(f"Duplicate of #{kept.number}")

    ci(repo, test=GREEN)
    app.settle()
    assert kept.state == "closed"
    ci(repo, test=log_of_error(KEY))
    app.settle()
    assert [issue.state for issue in repo.issues] == ["open", "closed"]
