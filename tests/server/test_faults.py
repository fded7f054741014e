"""No event is lost and nothing is posted twice, whatever GitHub or the machine does."""

import os
import signal

import pytest

from tests.server.runs import (
    LOAD,
    SHAPE,
    break_main_and_a_pull_request,
    ci,
    counts,
    first_line,
    log_of_tests,
)
from triage.store import task_queue
from triage.store.database import Database

RED = log_of_tests({LOAD: SHAPE})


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


def test_a_running_task_that_is_dispatched_again_runs_once(app, gh, repo, new_repo):
    other = new_repo()
    app.settle()
    slow = gh.faults.hold("GET", f"/repos/{repo.full_name}/*/logs", times=None)
    ci(repo, repo.open_pr(), test=RED)
    app.deliver()
    app.wait_for(lambda: slow.waiting)
    with Database(app.db) as database, database.writing() as connection:
        # Each further worker does this when it starts.
        task_queue.unmark_all_dispatched(connection)
    ci(other, served := other.open_pr(), test=RED)
    app.deliver()
    app.wait_for(lambda: served.comments)
    assert slow.waiting == 1


def test_slow_downloads_of_one_installation_leave_threads_for_another(app, gh, repo, new_repo):
    other = new_repo()
    app.settle()
    slow = gh.faults.hold("GET", f"/repos/{repo.full_name}/*/logs", times=None)
    ci(repo, repo.open_pr(), **{f"test{number}": RED for number in range(8)})
    app.deliver()
    app.wait_for(lambda: slow.waiting >= 3)
    ci(other, served := other.open_pr(), test=RED)
    app.deliver()
    app.wait_for(lambda: served.comments)
    assert slow.waiting == 3


def test_tasks_survive_the_loss_of_the_queue_file(own_gh, serve, tmp_path):
    repo = own_gh.add_repo("acme/models")
    server = serve().settle()
    download = own_gh.faults.hold("GET", "/blobs/*")
    ci(repo, pull := repo.open_pr(), test=RED)
    server.deliver()
    download.wait_until_reached()
    server.kill()
    download.release()
    for file in list(tmp_path.glob("triage.db-queue*")):
        file.unlink()
    server.start().wait_for(lambda: pull.comments)
    assert "1 new failure" in first_line(pull)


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
