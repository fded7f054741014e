"""Downloads a job's log, annotations and artifacts.

The files are temporary: they can be read until the ExitStack that was passed in is closed.
"""

import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.analysis import annotations as job_annotations
from triage.core.actions import Artifact, WorkflowJob
from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.github.api import GitHubError, GoneError, RateLimitError
from triage.github.repository import LogNotReadyError, RepositoryClient
from triage.inputs import NothingToReadError, limits, open_source
from triage.inputs.storage import NoSpaceError

_MAX_LOG_DELAY = timedelta(minutes=3)
_UPLOAD_TOLERANCE = timedelta(seconds=5)
_CHECKOUT_WITHIN_BYTES = 2 << 20
# Added to the annotations of jobs with these conclusions, whose logs may not say how they ended.
_MESSAGE_FOR_CONCLUSION = {
    "cancelled": "The job was canceled.",
    "timed_out": "The job has exceeded the maximum execution time.",
}


def fetch_job_files(
    client: RepositoryClient, job: WorkflowJob, stack: ExitStack, can_retry: bool = False
) -> JobFiles:
    """Return a job's log, and its annotations if it was cut short or has failed without a log.

    A missing log becomes a warning. With `can_retry`, one that may yet appear raises
    LogNotReadyError instead.
    """
    files = JobFiles()
    messages = None
    if job.conclusion in _MESSAGE_FOR_CONCLUSION:
        messages = _annotation_messages(client, job)
    # The log of a job cancelled by a newer push is of no use, and one that never started has none.
    if not (messages and (job_annotations.is_superseded(messages) or job.runner is None)):
        try:
            path = client.download_log(job, _temporary_folder(stack), limits.MAX_FILE_BYTES)
            files.log = stack.enter_context(open_source(str(path)))[0].log
        except GoneError as error:
            if messages is None and job.is_red:
                messages = _annotation_messages(client, job)
            is_recent = job.completed and datetime.now(UTC) - job.completed < _MAX_LOG_DELAY
            may_appear = is_recent and not job_annotations.rules_out_a_log(messages or ())
            if can_retry and may_appear and error.status == 404:
                raise LogNotReadyError(f"the log of job {job.id} is not there yet") from None
            has_expired = error.status == 410
            files.warnings.append("its log has expired" if has_expired else "its log is missing")
        except (GitHubError, RateLimitError, NoSpaceError):
            raise
        except InputError as error:
            files.warnings.append(f"its log could not be read: {error}")
    if messages is not None:
        files.artifacts.append(job_annotations.as_document(messages))
    return files


def add_annotations(client: RepositoryClient, job: WorkflowJob, files: JobFiles) -> bool:
    """Add the job's annotations to `files` if they are not there. Return whether any were added."""
    if any(map(job_annotations.recognises, files.artifacts)):
        return False
    if messages := _annotation_messages(client, job):
        files.artifacts.append(job_annotations.as_document(messages))
    return bool(messages)


def add_artifact(
    client: RepositoryClient, artifact: Artifact, max_bytes: int, files: JobFiles, stack: ExitStack
) -> None:
    """Add an artifact's result files to `files`, or a warning that says why it was not read."""
    try:
        if artifact.expired:
            raise InputError("it has expired")
        if artifact.size > max_bytes:
            raise InputError(f"larger than {max_bytes >> 20:,} MB")
        path = client.download_artifact(artifact, _temporary_folder(stack), max_bytes)
        for contents in stack.enter_context(open_source(str(path))):
            files.warnings += contents.warnings
            for document in contents.artifacts:
                files.artifacts.append(replace(document, name=f"{artifact.name}/{document.name}"))
    except NothingToReadError:
        # Its name matched the settings, but it holds something else, such as a coverage report.
        return
    except GoneError:
        files.warnings.append(f"the artifact {artifact.name} was not read: it has expired")
    except (GitHubError, RateLimitError, NoSpaceError):
        raise
    except InputError as error:
        files.warnings.append(f"the artifact {artifact.name} was not read: {error}")


def uploader_of(artifact: Artifact, jobs: list[WorkflowJob]) -> WorkflowJob | None:
    """Guess which job uploaded an artifact, since GitHub does not say.

    Of the jobs that were running at the time, it is the one whose name is most like the
    artifact's, or else the one that completed closest to the upload.
    """
    uploaded, artifact_words = artifact.created, _words(artifact.name)

    def was_running(job: WorkflowJob) -> bool:
        if not (uploaded and job.started and job.completed):
            return True
        return job.started - _UPLOAD_TOLERANCE <= uploaded <= job.completed + _UPLOAD_TOLERANCE

    def distance(job: WorkflowJob) -> tuple[int, int, timedelta]:
        job_words = _words(job.name)
        shared = job_words & artifact_words
        gap = abs(job.completed - uploaded) if job.completed and uploaded else timedelta.max
        return -len(shared), len(job_words - shared) if shared else 0, gap

    return min(filter(was_running, jobs), key=distance, default=None)


def job_named_by(artifact: Artifact, jobs: list[WorkflowJob]) -> WorkflowJob | None:
    """Return the only job, or the one that shares more words with the artifact than any other."""
    shared = {job: len(_words(job.name) & _words(artifact.name)) for job in jobs}
    most = max(shared.values(), default=0)
    best = [job for job in jobs if shared[job] == most]
    return best[0] if len(best) == 1 else None


def base_sha_from_log(files: JobFiles, head_sha: str) -> str | None:
    """Return the base commit that a pull request was merged with for this job.

    The API does not report it: only the output of actions/checkout does.
    """
    head = re.escape(head_sha.encode())
    pattern = rb"HEAD is now at \w+ Merge " + head + rb" into ([0-9a-f]{40})"
    try:
        match = files.log and re.search(pattern, files.log.head(_CHECKOUT_WITHIN_BYTES))
    except InputError:
        return None
    return match[1].decode() if match else None


def _annotation_messages(client: RepositoryClient, job: WorkflowJob) -> list[str]:
    messages = [each.message for each in client.annotations(job.id) if each.message]
    if job.conclusion in _MESSAGE_FOR_CONCLUSION:
        messages.append(_MESSAGE_FOR_CONCLUSION[job.conclusion])
    return messages


def _temporary_folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix="triage-")))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))
