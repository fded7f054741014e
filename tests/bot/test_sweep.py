"""Sweeps bring GitHub and the database back in line, whatever was missed."""

import errno
import io
import zipfile
from dataclasses import replace

import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    SAVE,
    SHAPE,
    ci,
    comment_on,
    days_ago,
    first_line,
    log_of_tests,
    rerun,
)
from triage.bot.tasks import sweep
from triage.github import repository
from triage.inputs import open_source, storage
from triage.store import runs

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def sweep_without_events(app):
    app.gh.take_deliveries()
    # Otherwise a repository without recent runs would be swept only once an hour.
    app.context = replace(app.context, sweep_seconds=0)
    return app.tick()


def reactions(comment):
    return [each.content for each in comment.reactions]


@pytest.fixture
def red_pull(app, repo):
    ci(repo, pull := repo.open_pr(), test=RED)
    app.settle()
    return pull


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "*/comments", 503),
        ("POST", "*/comments", 403),
        ("GET", "*/logs", 503),
        ("GET", "*/jobs", 503),
    ],
)
def test_work_outlasts_a_long_outage(new_bot, gh, new_repo, method, path, status):
    app, repo = new_bot(), new_repo()
    app.settle()
    fault = gh.faults.fail(method, path, status, times=None)
    ci(repo, pull := repo.open_pr(), test=RED)
    app.settle([each for each in gh.take_deliveries() if each.event != "workflow_job"])
    app.use_up_tries().use_up_tries()
    fault.clear()
    sweep_without_events(app)
    assert "1 new failure" in first_line(pull)


def test_a_locked_pull_request_is_not_tried_for_days(new_bot, new_repo):
    app, repo = new_bot(), new_repo()
    (pull := repo.open_pr()).locked = True
    ci(repo, pull, test=RED)
    app.settle().wait_for(lambda: app.logged("task given up"))
    assert pull.comments == []


def test_a_log_is_read_once_the_disk_has_room(app, repo, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ci(repo, pull := repo.open_pr(), test=RED)
    with monkeypatch.context() as patch:
        patch.setattr(repository, "_download", no_room)
        app.settle().wait_for(lambda: pull.comments)
    assert "its log could not be fetched" in comment_on(pull)
    app.wait_for(lambda: "1 new failure" in first_line(pull))


def test_a_full_disk_is_not_taken_for_a_bad_file_in_an_archive(tmp_path, monkeypatch):
    class FullFile(io.RawIOBase):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    with zipfile.ZipFile(path := tmp_path / "logs.zip", "w") as archive:
        archive.writestr("job.log", RED)
    monkeypatch.setattr(storage, "SPOOL_MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: FullFile())
    with pytest.raises(storage.NoSpaceError, match="No space left"), open_source(str(path)):
        pass


def test_one_task_that_works_again_wakes_the_others(new_bot, gh, new_repo):
    app, repo = new_bot(), new_repo()
    app.settle()
    fault = gh.faults.fail("POST", "*/comments", 503, times=None)
    pulls = [repo.open_pr() for _ in range(3)]
    for pull in pulls:
        ci(repo, pull, test=RED)
    app.settle().use_up_tries()
    before = fault.hits
    app.tick()
    assert fault.hits == before + 1
    fault.clear()
    app.tick()
    assert [len(pull.comments) for pull in pulls] == [1, 1, 1]


def test_a_sweep_with_nothing_new_makes_three_requests(app, gh, repo, red_pull):
    for user in ("maintainer", "author"):
        red_pull.comment(user, "/triage real")
    app.settle().tick()
    before = len(gh.requests)
    app.tick()
    paths = [each.path for each in gh.requests[before:] if each.path.startswith("/repos/")]
    ends = [path.removeprefix(f"/repos/{repo.full_name}/") for path in paths]
    assert sorted(ends) == ["actions/runs", "issues/comments", "pulls"]


def test_a_missed_rerun_of_an_old_run_is_found(app, new_repo):
    repo = new_repo(installed_at=days_ago(20))
    pull = repo.open_pr()
    run = ci(repo, pull, test=RED, at=days_ago(10))
    app.settle().tick()
    run.clock = app.gh.clock
    rerun(run, test=GREEN)
    sweep_without_events(app)
    assert "passed on attempt 2" in comment_on(pull)


def test_a_deep_sweep_finds_a_rerun_beyond_the_first_page(app, gh, new_repo, monkeypatch):
    monkeypatch.setattr(sweep, "_RUNS_PER_PAGE", 1)
    repo = new_repo(installed_at=days_ago(20))
    pull = repo.open_pr()
    run = ci(repo, pull, test=RED, at=days_ago(10))
    ci(repo, at=days_ago(6), test=GREEN), ci(repo, at=days_ago(5), test=GREEN)
    app.settle().tick()
    run.clock = gh.clock
    rerun(run, test=GREEN)
    sweep_without_events(app)
    assert "1 new failure" in first_line(pull)
    app.skip(days=1)
    assert "passed on attempt 2" in comment_on(pull)


def test_a_missed_merge_is_stored(app, red_pull):
    red_pull.merge()
    sweep_without_events(app)
    with app.context.database.reading() as connection:
        [repo] = runs.repositories.find(connection, None)
        assert runs.get_pull(connection, repo, red_pull.number).is_merged


def test_a_missed_command_is_carried_out_after_the_run_that_it_is_about(app, repo):
    ci(repo, pull := repo.open_pr(), test=RED)
    command = pull.comment("maintainer", "/triage flaky")
    ignored = [pull.comment(user, "/triage real") for user in ("author", "other[bot]")]
    ignored.append(edited := pull.comment("maintainer", "Looks fine"))
    app.gh.clock.tick()
    edited.edit("/triage real")
    sweep_without_events(app)
    assert "not caused by this PR" in first_line(pull)
    assert [reactions(each) for each in (command, *ignored)] == [["+1"], [], [], []]


def test_a_missed_command_is_not_applied_to_a_later_failure(app, repo, red_pull):
    commands = [red_pull.comment("maintainer", f"/triage {word}") for word in ("flaky", "rerun")]
    red_pull.push()
    later = ci(repo, red_pull, test=log_of_tests({SAVE: KEY}))
    sweep_without_events(app)
    assert "1 new failure" in first_line(red_pull)
    assert list(map(reactions, commands)) == [["confused"], ["confused"]]
    assert len(later.attempts) == 1


def test_a_new_database_repeats_no_command(app, new_bot, gh, red_pull):
    red_pull.comment("maintainer", "/triage flaky")
    app.settle()
    before = len(gh.calls("POST", "*/reactions"))
    new_bot().tick().tick()
    assert len(gh.calls("POST", "*/reactions")) == before


def test_an_older_command_does_not_overrule_a_newer_one(app, gh, red_pull):
    gh.faults.fail("GET", "*/permission")
    older = red_pull.comment("maintainer", "/triage flaky")
    app.settle()
    red_pull.comment("maintainer", "/triage real")
    app.settle().wait_for(lambda: older.reactions)
    assert "1 new failure" in first_line(red_pull)
