"""A job's log and annotations, fetched from GitHub."""

from __future__ import annotations

import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.analysis import annotations as job_notes
from triage.core.actions import WorkflowJob
from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.github.download import download
from triage.github.errors import GitHubError, LogLateError, RateLimitError
from triage.github.remote import Remote
from triage.inputs import limits, open_source

_LATEST_ARRIVAL = timedelta(minutes=3)
_CHECKOUT_WITHIN_BYTES = 2 << 20
_CONCLUSIONS = {
    "cancelled": "The job was canceled.",
    "timed_out": "The job has exceeded the maximum execution time.",
}


def scratch_folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix="triage-")))


def fetch_job(remote: Remote, job: WorkflowJob, stack: ExitStack, is_patient: bool) -> JobFiles:
    """The files can be read until the stack closes. Only a patient caller gets LogLateError."""
    bundle = JobFiles()
    notes = _notes(remote, job) if job.conclusion in _CONCLUSIONS else None
    # Nobody will look at a run that a newer push replaced, and a job that never began has no log.
    if not (notes and (job_notes.is_superseded(notes) or job.runner is None)):
        try:
            path = download(
                remote.log_url(job), scratch_folder(stack), "job.log", limits.MAX_FILE_BYTES
            )
            bundle.log = stack.enter_context(open_source(str(path)))[0].log
        except RateLimitError:
            raise
        except GitHubError as error:
            if not error.is_gone:
                raise
            notes = _notes(remote, job) if notes is None and job.is_red else notes
            is_recent = job.completed and datetime.now(UTC) - job.completed < _LATEST_ARRIVAL
            may_come = is_recent and not job_notes.rules_out_a_log(notes or ())
            if is_patient and may_come and error.status == 404:
                raise LogLateError(f"the log of job {job.id} is not there yet") from None
            bundle.warnings.append(
                f"its log {'has expired' if error.status == 410 else 'is missing'}"
            )
        except InputError as error:
            bundle.warnings.append(f"its log could not be read: {error}")
    if notes is not None:
        bundle.artifacts.append(job_notes.as_document(notes))
    return bundle


def add_annotations(remote: Remote, job: WorkflowJob, bundle: JobFiles) -> bool:
    """For a log that does not say how the job ended. Gives whether anything was added."""
    if any(map(job_notes.recognises, bundle.artifacts)) or not (notes := _notes(remote, job)):
        return False
    bundle.artifacts.append(job_notes.as_document(notes))
    return True


def merged_into(bundle: JobFiles, head: str) -> str | None:
    """The base commit that a pull request's run tested. Only the checkout's output names it."""
    pattern = rb"HEAD is now at \w+ Merge " + re.escape(head.encode()) + rb" into ([0-9a-f]{40})"
    try:
        found = bundle.log and re.search(pattern, bundle.log.head(_CHECKOUT_WITHIN_BYTES))
    except InputError:
        return None
    return found[1].decode() if found else None


def _notes(remote: Remote, job: WorkflowJob) -> list[str]:
    messages = [each["message"] for each in remote.annotations(job.id) if each.get("message")]
    return messages + [text for end, text in _CONCLUSIONS.items() if end == job.conclusion]
