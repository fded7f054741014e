"""Runs, attempts, jobs, logs, artifacts and re-runs."""

import operator
import re
from datetime import timedelta
from urllib.parse import quote

from tests.fake_github.auth import require_push
from tests.fake_github.clock import parse_time
from tests.fake_github.messages import HttpError, Response, found, invalid
from tests.fake_github.payloads import actions as payloads
from tests.fake_github.routing import REPO, route
from tests.fake_github.state.runs import UNSUCCESSFUL

RUN = REPO + "/actions/runs/{run_id}"
JOB = REPO + "/actions/jobs/{job_id}"
MOST_FILTERED_RUNS = 1000
MOST_RERUNS = 50
COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


def _compare(moment, sign, text):
    try:
        bound = parse_time(text)
    except ValueError:
        raise invalid("WorkflowRun", "created", f"{text} is not a date", "invalid") from None
    if "T" not in text:  # A date stands for its whole day.
        moment, bound = moment.date(), bound.date()
    return COMPARISONS.get(sign, operator.eq)(moment, bound)


def _created(run, query):
    if ".." in query:
        bounds = zip((">=", "<="), query.split(".."), strict=True)
        return all(_compare(run.created_at, sign, text) for sign, text in bounds if text != "*")
    return _compare(run.created_at, *re.fullmatch("([<>]=?)?(.*)", query).groups())


FILTERS = {
    "actor": lambda run, value: run.actor == value,
    "branch": lambda run, value: run.branch == value,
    "check_suite_id": lambda run, value: str(run.check_suite_id) == value,
    "created": _created,
    "event": lambda run, value: run.event == value,
    "head_sha": lambda run, value: run.head_sha == value,
    "status": lambda run, value: value in (run.latest.status, run.latest.conclusion),
}


@route("GET", REPO + "/actions/runs", "actions:read")
def list_runs(call):
    filters = [(FILTERS[name], value) for name, value in call.query.items() if name in FILTERS]
    runs = [
        run for run in call.repo.runs.values() if all(keep(run, value) for keep, value in filters)
    ]
    runs.sort(key=lambda run: (run.created_at, run.id), reverse=True)
    cap = MOST_FILTERED_RUNS if filters else None
    return call.page((run.latest for run in runs), payloads.run, "workflow_runs", cap)


def _run(call, run_id):
    return found(call.repo.runs.get(run_id))


def _attempt(call, run_id, number):
    return found({each.number: each for each in _run(call, run_id).attempts}.get(number))


@route("GET", RUN, "actions:read")
def get_run(call, run_id):
    return payloads.run(_run(call, run_id).latest)


@route("GET", RUN + "/attempts/{attempt_number}", "actions:read")
def get_attempt(call, run_id, attempt_number):
    return payloads.run(_attempt(call, run_id, attempt_number), by_number=True)


@route("GET", RUN + "/attempts/{attempt_number}/jobs", "actions:read")
def list_attempt_jobs(call, run_id, attempt_number):
    return call.page(_attempt(call, run_id, attempt_number).jobs, payloads.job, "jobs")


@route("GET", RUN + "/jobs", "actions:read")
def list_jobs(call, run_id):
    run = _run(call, run_id)
    attempts = run.attempts if call.query.get("filter") == "all" else [run.latest]
    return call.page((job for each in attempts for job in each.jobs), payloads.job, "jobs")


@route("GET", JOB, "actions:read")
def get_job(call, job_id):
    return payloads.job(found(call.repo.jobs.get(job_id)))


@route("GET", JOB + "/logs", "actions:read")
def get_log(call, job_id):
    """A missing log is a 404 from the API or, with `log_missing_on_blob_host`, from that host."""
    job = found(call.repo.jobs.get(job_id))
    if job.log_expired:
        raise HttpError(410, "Server Error")
    log = None if job.log_misses else job.log
    job.log_misses = max(job.log_misses - 1, 0)
    if not job.log_missing_on_blob_host:
        found(log)
    return call.gh.blobs.redirect_to(f"logs/{job.id}.txt", log, {"Content-Type": "text/plain"})


@route("GET", RUN + "/artifacts", "actions:read")
def list_artifacts(call, run_id):
    wanted = call.query.get("name")
    artifacts = [each for each in _run(call, run_id).artifacts if wanted in (None, each.name)]
    return call.page(artifacts, payloads.artifact, "artifacts")


@route("GET", REPO + "/actions/artifacts", "actions:read")
def list_all_artifacts(call):
    """GitHub promises no order, so this gives the one that a client least expects."""
    wanted = call.query.get("name")
    artifacts = [each for each in call.repo.artifacts.values() if wanted in (None, each.name)]
    return call.page(artifacts, payloads.artifact, "artifacts")


@route("DELETE", REPO + "/actions/artifacts/{artifact_id}", "actions:write")
def delete_artifact(call, artifact_id):
    artifact = found(call.repo.artifacts.pop(artifact_id, None))
    artifact.run.artifacts.remove(artifact)
    return Response(204)


@route("GET", REPO + "/actions/artifacts/{artifact_id}/{archive_format}", "actions:read")
def download_artifact(call, artifact_id, archive_format):
    artifact = found(call.repo.artifacts.get(artifact_id) if archive_format == "zip" else None)
    if artifact.expired:
        raise HttpError(410, "Artifact has expired")
    artifact.downloads += 1
    name = f"{artifact.name}.zip" if artifact.is_zip else artifact.name
    headers = {
        "Content-Type": "application/zip" if artifact.is_zip else "application/octet-stream",
        "Content-Disposition": f'attachment; filename="{quote(name, safe=" ()")}"',
    }
    return call.gh.blobs.redirect_to(f"artifacts/{artifact.id}/{name}", artifact.content, headers)


def _rerun(call, run, only=None):
    require_push(call.token, call.repo)
    if run.latest.status != "completed":
        raise HttpError(403, "This workflow is already running")
    if call.gh.clock.now() - run.created_at > timedelta(days=30):
        raise HttpError(
            403, "Unable to retry this workflow run because it was created over a month ago"
        )
    failed = any(job.conclusion in UNSUCCESSFUL for job in run.latest.jobs)
    if len(run.attempts) > MOST_RERUNS or not (only or failed):
        raise HttpError(403, "This workflow run cannot be retried")
    run.rerun(only=only, by=call.token.user)
    return Response(201, {})


@route("POST", RUN + "/rerun-failed-jobs", "actions:write")
def rerun_failed_jobs(call, run_id):
    return _rerun(call, _run(call, run_id))


@route("POST", JOB + "/rerun", "actions:write")
def rerun_job(call, job_id):
    job = found(call.repo.jobs.get(job_id))
    if job.attempt is not job.run.latest:
        raise HttpError(403, "Only jobs from the current attempt can be re-run")
    return _rerun(call, job.run, only=job)
