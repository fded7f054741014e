import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from tests.bot.pipelines import intel_xpu as xpu
from tests.bot.pipelines.snapshot import assert_comment, assert_issue
from tests.server.runs import comment_on

pytestmark = pytest.mark.slow

WATCHED = "watch_manual_runs: true"
BROKEN = {"triton": "3.5.0", "T5Small": "fail_accuracy", "DistillGPT2": "fail_to_run"}


def unpacked_blobs(file):
    """Every value in a SQLite file that is compressed."""
    with closing(sqlite3.connect(file)) as connection:
        tables = connection.execute("select name from sqlite_master where type = 'table'")
        for [table] in tables.fetchall():
            for row in connection.execute(f'select * from "{table}"'):
                blobs = (value for value in row if isinstance(value, bytes))
                yield from (zlib.decompress(each) for each in blobs if each.startswith(b"x\x9c"))


def assert_no_secret_got_out(app, repo):
    posts = [text for issue in repo.issues for text in (issue.title, issue.body)]
    posts += [comment.body for comment in repo.comments.values()]
    posts += [f"{check.summary}{check.annotations}" for check in repo.check_runs]
    unpacked = b"".join(unpacked_blobs(app.db))
    # The logs are stored, so it is the redaction that keeps the secrets out.
    assert all(f"{name}=".encode() in unpacked for name in xpu.SECRETS)
    files = {
        file.name: file.read_bytes() for file in Path(app.db).parent.iterdir() if file.is_file()
    }
    assert Path(app.db).name in files
    places = files | {
        "posts": "".join(posts).encode(),
        "service log": app.log.encode(),
        "compressed inputs": unpacked,
    }
    secrets = [secret[-12:].encode() for secret in xpu.SECRETS.values()]
    assert [name for name, data in places.items() if any(each in data for each in secrets)] == []


def test_swallowed_failures_of_a_manual_run_off_main_are_found(app, old_repo):
    repo = old_repo(WATCHED)
    repo.commit(xpu.BRANCH)
    xpu.benchmark(repo, 10, "pvc-e2e-02")
    app.settle()
    repo.commit(xpu.BRANCH)
    run = xpu.benchmark(repo, 7, "pvc-e2e-02", **BROKEN)
    app.settle()

    assert run.latest.conclusion == "success"
    [issue] = repo.issues
    assert issue.title.startswith(f"Broken on {xpu.BRANCH}")
    assert "although the job is green" in issue.body
    assert "T5Small: fail_accuracy" in issue.body
    assert xpu.NO_KERNEL in issue.body
    assert_no_secret_got_out(app, repo)
    assert_issue("intel_xpu_swallowed_issue", issue)


def test_manual_runs_off_main_are_not_watched_unless_asked(app, old_repo):
    repo = old_repo()
    repo.commit(xpu.BRANCH)
    xpu.benchmark(repo, 10, "pvc-e2e-02")
    broken = xpu.benchmark(repo, 7, "pvc-e2e-02", **BROKEN)
    app.settle()
    assert broken.artifacts[0].downloads == 1
    assert repo.issues == []


def test_a_runner_that_keeps_losing_its_device_is_named(app, old_repo):
    repo = old_repo(WATCHED)
    repo.commit(xpu.BRANCH)
    for days in (3, 2, 1):
        xpu.lost_device(repo, days, "pvc-e2e-07")
    app.settle()

    [issue] = repo.issues
    assert issue.title == "Runner pvc-e2e-07 keeps failing: driver"
    assert xpu.DEVICE_LOST in issue.body
    assert "xpu-smi" in issue.body
    assert_issue("intel_xpu_runner_issue", issue)

    pull = repo.open_pr()
    xpu.lost_device(repo, 0, "pvc-e2e-07", pull)
    app.settle().wait_for(lambda: "Issue [#" in comment_on(pull))
    assert "**driver**" in comment_on(pull)
    assert f"**Not tested:** `{xpu.JOB}`" in comment_on(pull)
    assert_no_secret_got_out(app, repo)
    assert_comment("intel_xpu_lost_device", pull)


def test_a_device_that_is_lost_under_or_true_is_the_driver(app, old_repo):
    repo = old_repo(WATCHED)
    repo.commit(xpu.BRANCH)
    xpu.benchmark(repo, 10, "pvc-e2e-07")
    app.settle()
    xpu.benchmark(repo, 7, "pvc-e2e-07", error=xpu.DEVICE_LOST, T5Small="fail_to_run")
    app.settle()
    assert [issue.title for issue in repo.issues] == []
