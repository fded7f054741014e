from datetime import UTC, datetime, timedelta

import pytest

from triage.core.failure import InputError
from triage.github.activity import comments_on


def test_each_read_costs_one_request(gh, app, repo, client):
    repo.add_file("CODEOWNERS", "* @acme/core")
    pull = repo.open_pr("outsider", files=["model.py"], fork=True)
    pull.comment("reviewer", "Why?")
    started = repo.start_run(pull)
    job = started.add_job("test").finish(
        "failure", annotations=["Runner lost"], artifacts={"junit": {"a.xml": "<a/>"}}
    )
    started.finish().rerun()
    run, bot = client.run(started.id, 1), app.bot
    client.write("POST", "issues", {"title": "Flaky test", "body": "Details"})
    check = client.write("POST", "check-runs", {"name": "ci-triage", "head_sha": run.sha})
    now, day = datetime.now(UTC), timedelta(days=1)
    reads = [
        (client.default_branch, "main"),
        (lambda: client.file("CODEOWNERS"), b"* @acme/core"),
        (lambda: client.file("absent"), None),
        (lambda: client.has_write_access("maintainer"), True),
        (lambda: client.has_write_access("outsider"), False),
        (lambda: client.run(run.id).attempt, 2),
        (lambda: client.run(run.id, 1).conclusion, "failure"),
        (lambda: [each.fork_owner for each in client.runs(head_sha=run.sha)], ["outsider"]),
        (lambda: [each.id for each in client.runs_between(now - day, now + day)], [run.id]),
        (lambda: client.job(job.id).name, "test"),
        (lambda: [each.id for each in client.jobs(run)], [job.id]),
        (lambda: [each.name for each in client.artifacts(run)], ["junit"]),
        (lambda: [each.message for each in client.annotations(job.id)], ["Runner lost"]),
        (lambda: client.pull(pull.number).author, "outsider"),
        (lambda: [each.number for each in client.pulls_from_branch(run)], [pull.number]),
        (lambda: client.open_pull_at(run.sha).number, pull.number),
        (lambda: client.changed_files(pull.number), ["model.py"]),
        (lambda: [each.body for each in comments_on(client, pull.number)], ["Why?"]),
        (lambda: [each.body for each in client.issues_by(bot, now - day)], ["Details"]),
        (lambda: client.issues_by("outsider", None), []),
        (lambda: client.find_check_run(bot, run.sha, "ci-triage"), check["id"]),
    ]
    for read, expected in reads:
        gh.requests.clear()
        assert read() == expected
        assert len(gh.requests) == 1, gh.requests


@pytest.mark.slow
def test_runs_between_gets_past_the_limit_of_a_thousand(repo, client):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    ids = [repo.start_run(at=start + timedelta(minutes=minute)).id for minute in range(1050)]
    assert sorted(run.id for run in client.runs_between(start, start + timedelta(days=1))) == ids


def test_a_log_is_downloaded_without_the_token_and_up_to_a_limit(gh, repo, client, tmp_path):
    job = client.job(repo.start_run().add_job("test").finish("failure", log="x" * 100).id)
    gh.requests.clear()
    assert client.download_log(job, tmp_path, 100).read_text() == "x" * 100
    assert (len(gh.requests), len(gh.blobs.requests), gh.blobs.leaked_tokens) == (1, 1, [])
    with pytest.raises(InputError, match="larger than"):
        client.download_log(job, tmp_path, 99)
