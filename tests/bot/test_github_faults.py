"""Nothing is lost or posted twice when GitHub fails."""

import pytest

from tests.server.runs import (
    KEY,
    LOAD,
    SHAPE,
    break_main_and_a_pull_request,
    ci,
    comment_on,
    counts,
    first_line,
    log_of_error,
    log_of_tests,
)

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


@pytest.mark.parametrize("after", [False, True], ids=["before the change", "after it"])
def test_a_502_doubles_nothing(app, gh, repo, after):
    faults = [
        gh.faults.fail("POST", f"*/{what}", after=after)
        for what in ("comments", "issues", "check-runs")
    ]
    pull = break_main_and_a_pull_request(repo)
    app.settle()
    app.wait_for(lambda: counts(repo) == ([1], 1, [1]))

    faults.append(gh.faults.fail("PATCH", "*/check-runs/*", after=after))
    ci(
        repo,
        pull,
        workflow="Lint",
        style=log_of_tests({"tests/test_b.py::test_b": KEY}).replace("engine", "b"),
    )
    ci(repo, test=log_of_error(KEY))
    app.settle()
    app.wait_for(lambda: faults[-1].hits and "2 times" in repo.issues[0].body)
    app.wait_for(lambda: gh.calls("PATCH", "*/check-runs/*")[-1].status == 200)
    app.settle()
    assert counts(repo) == ([1], 1, [2])
    assert all(fault.hits for fault in faults)


def test_an_expired_token_and_a_redirected_write(app, gh, repo):
    gh.expire_tokens()
    redirect = gh.faults.redirect("POST", "*/comments")
    break_main_and_a_pull_request(repo)
    app.settle()
    assert (counts(repo), redirect.hits) == (([1], 1, [1]), 1)


def test_a_job_that_cannot_be_fetched_stalls_nothing_and_is_read_later(app, gh, repo):
    pull = repo.open_pr()
    run = ci(repo, pull, bad=log_of_error(KEY), test=RED)
    fault = gh.faults.fail("GET", f"*/jobs/{run.job('bad').id}/logs", 500, times=None)
    app.deliver()
    app.wait_for(lambda: pull.comments and "1 new failure" in first_line(pull))
    app.wait_for(lambda: "its log could not be fetched" in comment_on(pull))
    fault.clear()
    app.wait_for(lambda: "2 new failures" in first_line(pull))
