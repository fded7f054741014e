"""Groups the logs and result files of one input into jobs.

Each log is a job, with two exceptions. `gh run view --log` prints many jobs in one file. GitHub's
log archive for a run has `0_job.txt` for a whole job, or `job/3_step.txt` for each step, or both.
"""

import hashlib
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triage.core.document import Document, JobFiles
from triage.core.failure import InputError
from triage.inputs.gh_view import is_gh_view, split_jobs
from triage.inputs.roles import FileRole, InputFile, may_be_log, per_model_log_paths
from triage.inputs.storage import Spool

_NUMBERED_NAME = re.compile(r"(-?\d{1,10})_(.*)\.txt", re.DOTALL)
# GitHub truncates a job's name to this length in file names.
_MAX_JOB_NAME = 90
_JobLog = tuple[str | None, InputFile]
"""A job's name and its log."""


class _NumberedLog(NamedTuple):
    """A log named `NUMBER_TITLE.txt`, where the title is that of a job or a step."""

    number: int
    title: str
    log: InputFile


def group_into_jobs(
    files: list[InputFile], warnings: Iterable[tuple[str, str]], spool: Spool
) -> list[JobFiles]:
    """Return the jobs, each with its result files and its share of the (path, message) warnings."""
    results = [file for file in files if file.role is FileRole.RESULT]
    logs = [file for file in files if file.role is not FileRole.RESULT]
    model_logs = per_model_log_paths(logs, results)
    logs = [log for log in logs if log.path not in model_logs]
    if results or any(log.role is not FileRole.TEXT for log in logs):
        logs = [log for log in logs if log.role is not FileRole.TEXT or may_be_log(log.document)]

    job_logs, other_logs = _find_log_archive_jobs(logs)
    is_only_job = len(job_logs) + len(other_logs) == 1
    job_logs += [(None if is_only_job else log.path, log) for log in other_logs]
    jobs = []
    for name, log in job_logs:
        if not log.error and is_gh_view(log.document.head()):
            jobs += split_jobs(log.document, spool)
        else:
            jobs.append(JobFiles(name, log.document))

    by_path = _JobsByPath(jobs)
    unmatched = JobFiles(name="result files" if jobs else None)
    for result in results:
        (by_path.find(result.path) or unmatched).artifacts.append(result.document)
    if unmatched.artifacts:
        jobs.append(unmatched)
    if not jobs:
        return []

    for path, message in warnings:
        (by_path.find(path) or jobs[-1]).warnings.append(f"{path}: {message}")
    if model_logs:
        message = f"benchmark logs beside the result tables were not read: {len(model_logs)}"
        (by_path.find(min(model_logs)) or jobs[-1]).warnings.append(message)
    return jobs


class _JobsByPath:
    """Finds the job that a file belongs to, from the paths of the jobs' logs."""

    def __init__(self, jobs: list[JobFiles]) -> None:
        self._named: dict[str, list[JobFiles]] = defaultdict(list)
        self._directly_in: dict[str, list[JobFiles]] = defaultdict(list)
        self._anywhere_below: dict[str, list[JobFiles]] = defaultdict(list)
        for job in jobs:
            assert job.log is not None
            path, folder = job.log.name, posixpath.dirname(job.log.name)
            for name in {_without_suffix(path), posixpath.join(folder, job.name or "")}:
                self._named[name].append(job)
            self._directly_in[folder].append(job)
            for parent in _parent_folders(path):
                self._anywhere_below[parent].append(job)

    def find(self, path: str) -> JobFiles | None:
        """Return the job that the file or a parent folder is named after, or else the nearest job.

        Returns None if several jobs fit equally well.
        """
        child = path
        for folder in _parent_folders(path):
            candidates = (
                self._named.get(child)
                or self._named.get(_without_suffix(child))
                or self._directly_in.get(folder)
                or self._anywhere_below.get(folder)
            )
            if candidates:
                return candidates[0] if len(candidates) == 1 else None
            child = folder
        return None


def _parent_folders(path: str) -> Iterator[str]:
    """Yield the nearest folder first, and the top of the input, "", last."""
    while path := path.rpartition("/")[0]:
        yield path
    yield ""


def _without_suffix(path: str) -> str:
    return posixpath.splitext(path.removesuffix(".gz"))[0]


def _find_log_archive_jobs(logs: list[InputFile]) -> tuple[list[_JobLog], list[InputFile]]:
    """Return the jobs laid out as in GitHub's log archive, and the remaining logs."""
    folders: dict[str, list[_NumberedLog]] = defaultdict(list)
    other_logs = []
    for log in logs:
        folder, name = posixpath.split(log.path)
        if match := _NUMBERED_NAME.fullmatch(name):
            folders[folder].append(_NumberedLog(int(match[1]), match[2], log))
        else:
            other_logs.append(log)

    jobs_with_whole_log = {
        _job_key(posixpath.join(folder, file.title))
        for folder, files in folders.items()
        for file in files
        if not file.log.error
    }
    jobs: list[_JobLog] = []
    for folder, files in sorted(folders.items()):
        files.sort(key=lambda file: file.number)
        if folder and _job_key(folder) in jobs_with_whole_log:
            continue
        if _are_steps(folder, files):
            jobs.append((posixpath.basename(folder) or None, _join_steps(folder, files)))
        else:
            # A job's folder of steps takes the place of its whole log if that is unreadable.
            jobs += [
                (title, log)
                for title, log in _whole_jobs(files)
                if not (log.error and posixpath.join(folder, title or "") in folders)
            ]

    # system.txt says how a runner was assigned. It matters only for a job without any other log.
    jobs_with_logs = jobs_with_whole_log | {_job_key(folder) for folder in folders}
    return jobs, [
        log
        for log in other_logs
        if posixpath.basename(log.path) != "system.txt"
        or _job_key(posixpath.dirname(log.path)) not in jobs_with_logs
    ]


def _job_key(path: str) -> tuple[str, str]:
    """Return a key that is equal for a job's folder and the title of its whole log."""
    parent, name = posixpath.split(path)
    return parent, name[:_MAX_JOB_NAME].rstrip(". ")


def _are_steps(folder: str, files: list[_NumberedLog]) -> bool:
    """Tell one job's steps from whole jobs, which a subfolder can hold too."""
    if any(file.title == "Set up job" for file in files):
        return True
    # Steps are numbered from 1, and only a job's first step prints the runner's version.
    if not folder or files[0].number < 1:
        return False
    last = files[-1].log
    return bool(last.error) or b"Current runner version" not in last.document.head(200)


def _whole_jobs(files: list[_NumberedLog]) -> list[_JobLog]:
    """Return a job for each log, leaving out duplicates."""
    # Older archives have a second file for a job, with a negative number.
    titles = {file.title for file in files if file.number >= 0}
    counts = Counter(file.title for file in files)
    jobs: dict[tuple[str, str | None], _JobLog] = {}
    for number, title, log in files:
        if number >= 0 or title not in titles:
            # Matrix jobs can share a name, so logs are duplicates only if their content is equal.
            content = (log.error or _sha256(log.document)) if counts[title] > 1 else None
            jobs.setdefault((title, content), (title, log))
    return list(jobs.values())


def _sha256(document: Document) -> str:
    digest = hashlib.sha256()
    for chunk in document.chunks():
        digest.update(chunk)
    return digest.hexdigest()


def _join_steps(folder: str, files: list[_NumberedLog]) -> InputFile:
    # A step may print nothing. Any other unreadable step could be the one that failed, so it makes
    # the whole log unreadable.
    steps = [file.log for file in files if not file.log.is_blank] or [files[0].log]
    error = next((step.error for step in steps if step.error), None)

    def chunks() -> Iterator[bytes]:
        if error:
            raise InputError(error)
        for step in steps:
            chunk = b"\n"
            for chunk in step.document.chunks():
                yield chunk
            if not chunk.endswith(b"\n"):
                yield b"\n"

    return InputFile(Document(f"{folder}/" if folder else "", chunks), steps[0].role, error)
