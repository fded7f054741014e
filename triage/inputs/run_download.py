"""Finds the jobs in GitHub's download of a run's logs.

It has `0_job.txt` for a whole job, or `job/3_step.txt` for each step, or both.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from triage.core.document import Document
from triage.core.failure import InputError
from triage.inputs.collect import Found

_NUMBERED = re.compile(r"(-?\d{1,10})_(.*)\.txt", re.DOTALL)
_SYSTEM_LOG = "system.txt"
# GitHub cuts a job's name there.
_LONGEST_NAME = 90


@dataclass(frozen=True, slots=True)
class JobLog:
    name: str | None
    log: Found


@dataclass(frozen=True, slots=True)
class _Numbered:
    number: int
    title: str
    file: Found


def find_jobs(logs: list[Found]) -> tuple[list[JobLog], list[Found]]:
    """The download's jobs, and the logs that are no part of one."""
    folders: dict[str, list[_Numbered]] = defaultdict(list)
    others = []
    for log in logs:
        folder, name = posixpath.split(log.path)
        if match := _NUMBERED.fullmatch(name):
            folders[folder].append(_Numbered(int(match[1]), match[2], log))
        else:
            others.append(log)
    if not folders:
        return [], others

    whole_logs = {
        _job_key(posixpath.join(folder, file.title))
        for folder, files in folders.items()
        for file in files
        if not file.file.refusal
    }
    jobs = []
    for folder, files in sorted(folders.items()):
        files.sort(key=lambda file: file.number)
        if folder and _job_key(folder) in whole_logs:
            continue
        if _holds_steps(folder, files):
            jobs.append(JobLog(posixpath.basename(folder) or None, _joined(folder, files)))
        else:
            jobs += _whole_jobs(files)
    # A job's steps stand in for a whole log that cannot be read.
    jobs = [job for job in jobs if not _has_steps_instead(job, folders)]
    jobs_with_logs = whole_logs | {_job_key(folder) for folder in folders}
    return jobs, [log for log in others if not _is_spare_system_log(log.path, jobs_with_logs)]


def _has_steps_instead(job: JobLog, folders: dict[str, list[_Numbered]]) -> bool:
    folder, file_name = posixpath.split(job.log.path)
    return bool(job.log.refusal and file_name) and posixpath.join(folder, job.name or "") in folders


def _job_key(path: str) -> tuple[str, str]:
    parent, name = posixpath.split(path)
    return parent, name[:_LONGEST_NAME].rstrip(". ")


def _holds_steps(folder: str, files: list[_Numbered]) -> bool:
    """Otherwise it holds whole jobs: the download may have been unpacked into a subfolder."""
    if any(file.title == "Set up job" for file in files):
        return True
    # Steps count from 1, and only the first has the runner's greeting.
    if not folder or files[0].number < 1:
        return False
    return not _opens_a_job(files[-1].file)


def _opens_a_job(log: Found) -> bool:
    return not log.refusal and b"Current runner version" in log.document.head(200)


def _whole_jobs(files: list[_Numbered]) -> list[JobLog]:
    """Legs can share a name, so only a copy is dropped. Older downloads number theirs below 0."""
    current = {file.title for file in files if file.number >= 0}
    titles = Counter(file.title for file in files)
    jobs: dict[tuple[str, object], JobLog] = {}
    for file in files:
        if file.number >= 0 or file.title not in current:
            content = _digest(file.file) if titles[file.title] > 1 else None
            jobs.setdefault((file.title, content), JobLog(file.title, file.file))
    return list(jobs.values())


def _digest(log: Found) -> object:
    import hashlib

    if log.refusal:
        return log.refusal
    digest = hashlib.sha256()
    for chunk in log.document.chunks():
        digest.update(chunk)
    return digest.digest()


def _joined(folder: str, files: list[_Numbered]) -> Found:
    # A step may print nothing, but one that was refused could be the one that failed.
    steps = [file.file for file in files if not file.file.blank] or [files[0].file]

    refusal = next((step.refusal for step in steps if step.refusal), None)

    def chunks() -> Iterator[bytes]:
        if refusal:
            raise InputError(refusal)
        for step in steps:
            chunk = b"\n"
            for chunk in step.document.chunks():
                yield chunk
            if not chunk.endswith(b"\n"):
                yield b"\n"

    return Found(Document(f"{folder}/" if folder else "", chunks), steps[0].role, refusal)


def _is_spare_system_log(path: str, jobs_with_logs: set[tuple[str, str]]) -> bool:
    """It tells how a runner was found, and matters only for a job that left no other log."""
    folder, name = posixpath.split(path)
    return name == _SYSTEM_LOG and _job_key(folder) in jobs_with_logs
