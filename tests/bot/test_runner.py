import json
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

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
from triage import bot
from triage.bot import tasks
from triage.github.api import Api
from triage.github.auth import FixedToken
from triage.store import installed, task_queue

RED = log_of_tests({LOAD: SHAPE})


def test_a_token_is_enough_to_comment_and_file_issues(gh, new_bot, new_repo):
    repo = new_repo()
    repo.add_file(".github/triage.yml", "check_run: false")
    gh.take_deliveries()
    api = Api(gh.api_url, FixedToken(gh.personal_token("maintainer")))
    app, first_request = new_bot(bot.TokenClient(api, "maintainer")), len(gh.requests)

    def deliver_and_run():
        for each in gh.take_deliveries():
            # A workflow is given its event without an installation.
            payload = {key: value for key, value in each.payload.items() if key != "installation"}
            bot.handle_event(app.context, each.event, payload)
        assert bot.run_due_tasks(app.context) > 0

    pull = repo.open_pr()
    deliver_and_run()
    ci(repo, test=log_of_error(KEY)), ci(repo, pull, test=RED)
    deliver_and_run()
    app.tick()
    assert "1 new failure" in first_line(pull)
    assert [KEY in issue.body for issue in repo.issues] == [True]
    assert app.logged("task failed") == []
    paths = [each.path for each in gh.requests[first_request:]]
    assert [path for path in paths if "/app" in path or "/installation" in path] == []
    assert bot.run_due_tasks(app.context) == 0


def test_the_bot_starts_no_thread(app, repo, monkeypatch):
    starters, start = [], threading.Thread.start

    def record_start(thread):
        starters.append(threading.current_thread())
        start(thread)

    ci(repo, pull := repo.open_pr(), test=RED)
    monkeypatch.setattr(threading.Thread, "start", record_start)
    app.settle()
    assert pull.comments
    # The fake GitHub starts threads too, but from its own.
    assert threading.current_thread() not in starters


@pytest.mark.slow
def test_the_bot_imports_neither_dbos_nor_the_server():
    code = (
        "import json, sys; from triage.bot import handle_event, run_due_tasks;"
        "print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert "triage.bot.tasks.comment" in modules
    assert [name for name in modules if name.startswith(("dbos", "triage.server"))] == []


def test_tasks_that_a_stopped_worker_had_taken_are_run(app, repo):
    ci(repo, pull := repo.open_pr(), test=RED)
    app.deliver()
    with app.context.database.writing() as connection:
        taken = [task.attempt_id for task in task_queue.due_tasks(connection, 10)]
        task_queue.mark_dispatched(connection, taken)
        task_queue.start(connection, taken[0])
    app.settle()
    assert "1 new failure" in first_line(pull)


def test_a_job_that_keeps_crashing_is_recorded_as_unread(new_bot, new_repo, monkeypatch):
    def crash(task, id):
        raise SystemExit

    app, repo = new_bot(), new_repo()
    app.settle()
    monkeypatch.setitem(tasks.REPO_TASKS, "job", crash)
    ci(repo, pull := repo.open_pr(), test=RED)
    app.deliver()
    for _ in range(4):
        with pytest.raises(SystemExit):
            app.wait_for(lambda: pull.comments)
    app.wait_for(lambda: pull.comments)
    assert "its log could not be fetched or read" in comment_on(pull)
    assert len(app.logged("task given up")) == 1


def test_a_dispatched_task_does_not_start_while_its_installation_is_paused(app):
    now = datetime.now(UTC)
    with app.context.database.writing() as connection:
        task_queue.enqueue(connection, "installation", 7)
        [task] = task_queue.due_tasks(connection, 10)
        task_queue.mark_dispatched(connection, [task.attempt_id])
        installed.pause_installation(connection, 7, now + timedelta(hours=1))
        assert task_queue.start(connection, task.attempt_id) is None
        assert task_queue.due_tasks(connection, 10) == []
        installed.pause_installation(connection, 7, now)
        [again] = task_queue.due_tasks(connection, 10)
    assert again.attempt_id != task.attempt_id
