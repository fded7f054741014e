"""Runs, jobs, logs and artifacts."""

import io
import zipfile
from datetime import UTC, datetime, timedelta

from tests.fake_github.clients import error_status, send, token_for


def test_runs_are_filtered_and_newest_first(repo, api):
    old = repo.start_run(event="schedule", at=datetime(2026, 1, 2, 3, tzinfo=UTC)).finish("failure")
    pr = repo.open_pr()
    new = repo.start_run(pr)

    def ids(**filters):
        return [run.id for run in api.get_workflow_runs(**filters)]

    assert ids() == [new.id, old.id]
    assert ids(event="schedule") == ids(status="failure") == ids(created="2026-01-02") == [old.id]
    assert ids(created="2026-01-01..2026-01-02T03:00:00Z") == [old.id]
    assert (
        ids(head_sha=pr.head_sha) == ids(branch=pr.branch) == ids(created=">2026-01-02") == [new.id]
    )


def test_filtered_run_lists_stop_at_a_thousand(gh, repo):
    for _ in range(1001):
        repo.start_run(at=datetime(2026, 1, 2, tzinfo=UTC))
    url, token = f"{repo.url}/actions/runs?per_page=1&page=1001", token_for(repo)
    capped = send("GET", f"{url}&event=push", token).json
    assert capped == {"total_count": 1001, "workflow_runs": []}
    assert len(send("GET", url, token).json["workflow_runs"]) == 1
    assert [each.name for each in gh.outbox] == ["installation.created"]


def test_only_runs_of_own_branches_name_their_pull_request(repo, api):
    own, fork = repo.open_pr(), repo.open_pr("outsider", fork=True)
    runs = [repo.start_run(own), repo.start_run(fork), repo.start_run(own, event="merge_group")]
    seen = [api.get_workflow_run(run.id) for run in runs]
    assert [[pr.number for pr in run.pull_requests] for run in seen] == [[own.number], [], []]
    assert seen[1].head_repository.full_name == "outsider/models"
    assert seen[2].head_branch.startswith("gh-readonly-queue/main/pr-1-")


def test_a_rerun_copies_the_jobs_that_passed(repo, api):
    run = repo.start_run()
    passed, failed = run.add_job("lint").finish(), run.add_job("test").finish("failure")
    url = f"{repo.url}/actions/runs/{run.id}/rerun-failed-jobs"
    assert "not accessible" in send("POST", url, token_for(repo)).json["message"]
    repo.installation.permissions["actions"] = "write"
    token = token_for(repo)
    assert send("POST", url, token).json["message"] == "This workflow is already running"
    run.finish()
    assert send("POST", url, token).status == 201
    seen = api.get_workflow_run(run.id)
    copy, again = seen.jobs()
    assert (seen.run_attempt, again.status, len(list(seen.jobs("all")))) == (2, "in_progress", 4)
    assert copy.id != passed.id
    assert copy.started_at == passed.started_at < seen.run_started_at - timedelta(minutes=1)
    assert [job.id for job in seen.get_attempt(1).jobs()] == [passed.id, failed.id]
    run.finish()
    jobs = f"{repo.url}/actions/jobs"
    assert [send("POST", f"{jobs}/{job.id}/rerun", token).status for job in (failed, copy)] == [
        403,
        201,
    ]


def test_logs_come_late_from_another_host_and_expire(gh, repo, api):
    job = repo.start_run().add_job("test").finish("failure", log="boom", log_misses=1)
    seen = api.get_workflow_job(job.id)
    url, token = f"{seen.url}/logs", token_for(repo)
    assert send("GET", url, token).status == 404
    signed = seen.logs_url()
    assert send("GET", signed).data == b"boom"
    assert (send("GET", signed, "leak").status, gh.blobs.leaked_tokens) == (401, ["Bearer leak"])
    job.log, job.log_missing_on_blob_host = None, True
    assert b"BlobNotFound" in send("GET", seen.logs_url()).data
    gh.blobs.url_lifetime = 0
    assert send("GET", seen.logs_url()).status == 403
    job.log_expired = True
    assert send("GET", url, token).status == 410


def test_a_job_is_a_check_run_with_annotations(repo, api):
    job = repo.start_run().add_job("x" * 101).finish("failure", annotations=["runner lost"])
    check = api.get_check_run(job.id)
    assert (check.name, check.app.slug) == ("x" * 97 + "...", "github-actions")
    assert [each.message for each in check.get_annotations()] == ["runner lost"]
    assert error_status(check.edit, conclusion="success") == 403


def test_artifacts(repo, api):
    run, token = repo.start_run(), token_for(repo)
    run.add_job("test").finish(artifacts={"junit": {"a.xml": "<a/>"}, "raw.xml": b"<b/>"})
    run.add_artifact("model", {}, size=5 * 2**30, expired=True)
    listed = list(api.get_workflow_run(run.id).get_artifacts())
    zipped, raw, gone = (send("GET", each.archive_download_url, token) for each in listed)
    archive = zipfile.ZipFile(io.BytesIO(send("GET", zipped.headers["Location"]).data))
    assert archive.read("a.xml") == b"<a/>"
    assert send("GET", raw.headers["Location"]).data == b"<b/>"
    assert (listed[2].size_in_bytes, gone.status) == (5 * 2**30, 410)
    run.finish().rerun(failed_only=False)
    assert send("GET", listed[0].archive_download_url, token).status == 404
