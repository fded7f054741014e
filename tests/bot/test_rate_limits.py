"""The bot stays within GitHub's secondary limits, and leaves an archived repository alone."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select, update

from tests.server.runs import LOAD, SHAPE, ci, log_of_tests
from triage import bot
from triage.github import api
from triage.github.app import GitHubApp
from triage.store import rate_limits
from triage.store.app_schema import installations, tasks, writes
from triage.store.database import Database

RED = log_of_tests({LOAD: SHAPE})
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)


def restart_as_on_github_com(app, monkeypatch, dry_run=None):
    """Keep only the database, and apply the limits that Enterprise Server does not have."""
    monkeypatch.setattr(api, "is_enterprise_server", lambda _: False)
    monkeypatch.setattr(api, "_SECONDS_BETWEEN_WRITES", 0)
    github = GitHubApp(app.gh.api_url, str(app.gh.app.id), app.gh.app.private_key, dry_run)
    app.context = bot.BotContext(github, app.context.database)


def have_written(app, installation, count, ago):
    rows = [{"installation": installation.id, "time": datetime.now(UTC) - ago}] * count
    with app.context.database.writing() as connection:
        connection.execute(writes.insert(), rows)


def change_all(app, table, **values):
    with app.context.database.writing() as connection:
        connection.execute(update(table), values)


def test_writes_wait_at_the_hours_limit_also_after_a_restart(app, repo, new_repo, monkeypatch):
    budget, other = repo.installation.budget, new_repo()
    budget.write_limit, budget.writes = 500, 497
    have_written(app, repo.installation, 497, ago=timedelta(minutes=20))
    pulls = [repo.open_pr() for _ in range(3)]
    for pull in pulls:
        restart_as_on_github_com(app, monkeypatch)
        ci(repo, pull, test=RED)
        app.settle()
    assert (budget.writes, app.logged("rate limit")) == (499, [])
    assert [len(pull.comments) for pull in pulls] == [1, 0, 0]
    with app.context.database.reading() as connection:
        due = connection.scalar(select(func.max(tasks.c.due)).where(tasks.c.kind == "comment"))
    assert (due - datetime.now(UTC)).total_seconds() == pytest.approx(40 * 60, abs=120)

    ci(other, elsewhere := other.open_pr(), test=RED)
    app.settle().wait_for(lambda: elsewhere.comments)

    budget.writes = 0
    change_all(app, writes, time=LONG_AGO)
    change_all(app, tasks, due=LONG_AGO)
    app.wait_for(lambda: len(repo.check_runs) == 3)
    assert [len(pull.comments) for pull in pulls] == [1, 1, 1]


def test_a_dry_run_uses_up_no_writes(app, repo, monkeypatch):
    restart_as_on_github_com(app, monkeypatch, dry_run=(shown := []).append)
    have_written(app, repo.installation, 499, ago=timedelta(minutes=20))
    ci(repo, repo.open_pr(), test=RED)
    app.settle()
    assert "1 new failure" in shown[0]
    assert app.logged("write limit") == []


def test_workers_that_write_at_once_share_each_limit(db):
    def count(_):
        with database.writing() as connection:
            return rate_limits.count_write(connection, 7, {MINUTE: 5, HOUR: 9})

    with Database(db, create=True) as database, ThreadPoolExecutor(4) as pool:
        waits = list(pool.map(count, range(12)))
    assert waits.count(None) == 5
    assert max(filter(None, waits)) <= timedelta(minutes=1)


def test_each_secondary_limit_in_a_row_doubles_the_pause(app, repo, gh):
    gh.faults.rate_limit(repo.installation, "POST", secondary=True, seconds=None, times=3)
    ci(repo, pull := repo.open_pr(), test=RED)
    minutes = []
    for _ in range(3):
        app.settle()
        with app.context.database.reading() as connection:
            until = connection.scalar(select(installations.c.paused_until))
        minutes.append(round((until - datetime.now(UTC)) / timedelta(minutes=1)))
        change_all(app, installations, paused_until=datetime.now(UTC))
        with app.context.database.writing() as connection:
            connection.execute(update(tasks).where(tasks.c.due < until + MINUTE), {"due": LONG_AGO})
    assert minutes == [1, 2, 4]
    app.wait_for(lambda: pull.comments)


def waiting_kinds(app):
    with app.context.database.reading() as connection:
        return set(connection.scalars(select(tasks.c.kind)))


def test_the_first_refusal_of_an_archived_repository_ends_all_posting(app, repo, gh):
    ci(repo, test=RED), ci(repo, repo.open_pr(), test=RED), ci(repo, repo.open_pr(), test=RED)
    app.deliver()
    repo.archived = True
    app.settle()
    assert app.logged("task failed") == []
    assert len(gh.calls("POST", f"*/{repo.owner}/*")) == 1


def test_an_archived_repository_is_pruned_and_not_swept_until_it_is_unarchived(app, repo):
    app.tick()
    assert "issues" in waiting_kinds(app)
    repo.archived = True
    change_all(app, tasks, due=LONG_AGO)
    app.tick()
    app.tick()
    assert waiting_kinds(app) == {"prune"}
    repo.archived = False
    ci(repo, pull := repo.open_pr(), test=RED)
    app.settle().tick().wait_for(lambda: pull.comments)
