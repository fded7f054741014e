"""No event is lost and nothing is posted twice, whatever GitHub or the machine does."""

import os
import signal

import pytest

from tests.server.runs import (
    KEY,
    LOAD,
    SHAPE,
    ci,
    comment_on,
    first_line,
    log_of_error,
    log_of_tests,
)

RED = log_of_tests({LOAD: SHAPE})


def counts(repo):
    comments = [len(pull.comments) for pull in repo.pulls]
    return comments, len(repo.issues), [len(check.annotations) for check in repo.check_runs]


def break_main_and_a_pull_request(repo):
    pull = repo.open_pr()
    ci(repo, test=log_of_error(KEY)), ci(repo, pull, test=RED)
    return pull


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


@pytest.mark.parametrize("secondary", [False, True])
def test_a_rate_limit_holds_up_one_installation_only(app, gh, repo, new_repo, secondary):
    other = new_repo()
    app.settle()
    gh.faults.rate_limit(repo.installation, "GET", "*/logs", secondary=secondary, seconds=600)
    waiting = repo.open_pr()
    ci(repo, waiting, test=RED)
    app.deliver()
    app.wait_for(
        lambda: any(e["installation"] == repo.installation.id for e in app.logged("rate limit"))
    )
    served = other.open_pr()
    ci(other, served, test=RED)
    app.deliver()
    app.wait_for(lambda: served.comments)
    assert waiting.comments == []
    assert len(gh.calls("GET", f"/repos/{repo.full_name}/*/logs")) == 1


def test_work_goes_on_when_a_rate_limit_ends(app, gh, repo):
    limit = gh.faults.rate_limit(
        repo.installation, "POST", "*/comments", secondary=True, status=429
    )
    break_main_and_a_pull_request(repo)
    app.deliver()
    app.wait_for(lambda: counts(repo) == ([1], 1, [1]))
    assert limit.hits == 1


def test_a_job_that_cannot_be_fetched_stalls_nothing_and_is_read_later(app, gh, repo):
    pull = repo.open_pr()
    run = ci(repo, pull, bad=log_of_error(KEY), test=RED)
    fault = gh.faults.fail("GET", f"*/jobs/{run.job('bad').id}/logs", 500, times=None)
    app.deliver()
    app.wait_for(lambda: pull.comments and "1 new failure" in first_line(pull))
    app.wait_for(lambda: "its log could not be fetched" in comment_on(pull))
    fault.clear()
    app.wait_for(lambda: "2 new failures" in first_line(pull))


def test_kill_9_in_a_job_and_in_each_write(own_gh, serve, db):
    repo = own_gh.add_repo("acme/models")
    server = serve(db=db, TRIAGE_WORKER_ID="first").settle()
    download = own_gh.faults.hold("GET", "/blobs/*", times=2)
    writes = [
        own_gh.faults.hold("POST", f"*/{what}", after=True) for what in ("comments", "issues")
    ]
    pull = break_main_and_a_pull_request(repo)
    server.deliver()
    for holds in ([download], writes):
        for hold in holds:
            hold.wait_until_reached()
        server.kill()
        for hold in holds:
            hold.release()
        server.start()
    server.wait_for(lambda: repo.check_runs)
    server.settle()
    assert counts(repo) == ([1], 1, [1])
    assert "1 new failure" in first_line(pull)


def test_the_worker_is_replaced_and_never_outlives_the_server(own_gh, serve):
    repo = own_gh.add_repo("acme/models")
    server = serve().settle()
    os.kill(server.logged("worker spawned")[0]["pid"], signal.SIGKILL)
    break_main_and_a_pull_request(repo)
    server.settle()
    assert counts(repo) == ([1], 1, [1])

    # The next server's worker could not start while the last one held the database.
    server.signal(signal.SIGKILL)
    server.start().wait_for(lambda: len(server.logged("worker started")) == 3)
    assert server.signal(signal.SIGTERM) == 0


def test_one_of_two_workers_dies_for_good(own_gh, serve, add_worker, postgres):
    repos = [own_gh.add_repo(f"{owner}/models") for owner in ("one", "two", "three", "four")]
    server = serve(db=postgres).settle()
    doomed = add_worker(postgres)
    hold = own_gh.faults.hold("GET", "/blobs/*", times=None)
    for repo in repos * 2:
        break_main_and_a_pull_request(repo)
    server.deliver()
    # More downloads than one worker has threads, so each worker is in the middle of some.
    server.wait_for(lambda: hold.waiting > 6)
    doomed.kill()
    own_gh.faults.clear()
    server.wait_for(lambda: all(counts(repo) == ([1, 1], 1, [1, 1]) for repo in repos))
    server.settle()
    assert server.logged("took over from a dead worker")
    assert all(counts(repo) == ([1, 1], 1, [1, 1]) for repo in repos)
    assert sum(server.metric("jobs")) == 16
