"""Sorts the files of one PATH into jobs."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator

from triage.core.document import JobFiles
from triage.inputs.collect import Found
from triage.inputs.gh_view import is_gh_view, split_jobs
from triage.inputs.model_logs import model_log_paths
from triage.inputs.roles import FileRole, may_tell_an_outcome
from triage.inputs.run_download import JobLog, find_jobs
from triage.inputs.storage import Spool


def group(found: list[Found], warnings: Iterable[tuple[str, str]], spool: Spool) -> list[JobFiles]:
    results = [file for file in found if file.role is FileRole.RESULT]
    logs = [file for file in found if file.role is not FileRole.RESULT]
    model_logs = model_log_paths(logs, results)
    logs = [log for log in logs if log.path not in model_logs]
    if results or any(log.role is not FileRole.TEXT for log in logs):
        logs = [
            log
            for log in logs
            if log.role is not FileRole.TEXT or may_tell_an_outcome(log.document)
        ]

    jobs, others = find_jobs(logs)
    is_alone = len(jobs) + len(others) == 1
    jobs += [JobLog(None if is_alone else log.path, log) for log in others]
    bundles = [bundle for job in jobs for bundle in _bundles(job, spool)]

    owners = _Owners(bundles)
    unowned = JobFiles(name="result files" if bundles else None)
    for result in results:
        (owners.of(result.path) or unowned).artifacts.append(result.document)
    if unowned.artifacts:
        bundles.append(unowned)
    if not bundles:
        return []

    for path, message in warnings:
        (owners.of(path) or bundles[-1]).warnings.append(f"{path}: {message}")
    if model_logs:
        (owners.of(min(model_logs)) or bundles[-1]).warnings.append(
            f"benchmark logs beside the result tables were not read: {len(model_logs)}"
        )
    return bundles


def _bundles(job: JobLog, spool: Spool) -> list[JobFiles]:
    document = job.log.document
    if not job.log.refusal and is_gh_view(document.head()):
        return split_jobs(document, spool)
    return [JobFiles(job.name, document)]


class _Owners:
    """Ties a file to the one job that it is named after, or that is alone in its folder."""

    def __init__(self, bundles: list[JobFiles]) -> None:
        self._below: dict[str, list[JobFiles]] = defaultdict(list)
        self._inside: dict[str, list[JobFiles]] = defaultdict(list)
        self._named: dict[str, list[JobFiles]] = defaultdict(list)
        for bundle in bundles:
            assert bundle.log is not None
            path = bundle.log.name
            self._inside[posixpath.dirname(path)].append(bundle)
            for folder in _folders_above(path):
                self._below[folder].append(bundle)
            job_path = posixpath.join(posixpath.dirname(path), bundle.name or "")
            for name in {_without_suffix(path), job_path}:
                self._named[name].append(bundle)

    def of(self, path: str) -> JobFiles | None:
        child = path
        for folder in _folders_above(path):
            candidates = (
                self._named.get(child)
                or self._named.get(_without_suffix(child))
                or self._inside.get(folder)
                or self._below.get(folder)
            )
            if candidates:
                return candidates[0] if len(candidates) == 1 else None
            child = folder
        return None


def _folders_above(path: str) -> Iterator[str]:
    """Nearest first, ending with the top, which is the empty string."""
    while True:
        path = path.rpartition("/")[0]
        yield path
        if not path:
            return


def _without_suffix(path: str) -> str:
    return posixpath.splitext(path.removesuffix(".gz"))[0]
