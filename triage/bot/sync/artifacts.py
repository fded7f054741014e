"""A run's result artifacts: which to fetch, and which job made each. GitHub does not say."""

from __future__ import annotations

import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

from triage.bot.sync.job_files import scratch_folder
from triage.core.actions import Artifact, WorkflowJob
from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.github.download import download
from triage.github.errors import GitHubError, RateLimitError
from triage.github.remote import Remote
from triage.inputs import NothingToReadError, open_source

_SLACK = timedelta(seconds=5)
_WORD = re.compile(r"[a-z0-9]+")


def maker_of(artifact: Artifact, jobs: list[WorkflowJob]) -> WorkflowJob | None:
    """Of the jobs running at the time, the one most like it by name, then the first to end."""
    created, words = artifact.created, _words(artifact.name)

    def was_running(job: WorkflowJob) -> bool:
        if not (created and job.started and job.completed):
            return True
        return job.started - _SLACK <= created <= job.completed + _SLACK

    def distance(job: WorkflowJob) -> tuple[int, int, timedelta]:
        own = _words(job.name)
        gap = abs(job.completed - created) if job.completed and created else timedelta.max
        return -len(own & words), len(own - words) if own & words else 0, gap

    return min(filter(was_running, jobs), key=distance, default=None)


def add_results(
    remote: Remote, artifact: Artifact, most_bytes: int, bundle: JobFiles, stack: ExitStack
) -> None:
    """Add the result files in it to a job's, or else a warning that says why not."""
    try:
        if artifact.expired:
            raise InputError("it has expired")
        if artifact.size > most_bytes:
            raise InputError(f"larger than {most_bytes >> 20:,} MB")
        path = download(
            remote.artifact_url(artifact), scratch_folder(stack), "artifact", most_bytes
        )
        for found in stack.enter_context(open_source(str(path))):
            bundle.warnings += found.warnings
            bundle.artifacts += [
                replace(document, name=f"{artifact.name}/{document.name}")
                for document in found.artifacts
            ]
    except NothingToReadError:
        # Its name promised results, but it holds something else, such as a coverage report.
        return
    except InputError as error:
        is_passing = isinstance(error, GitHubError) and not error.is_gone
        if is_passing or isinstance(error, RateLimitError):
            raise
        cause = "it has expired" if isinstance(error, GitHubError) else error
        bundle.warnings.append(f"the artifact {artifact.name} was not read: {cause}")


def _words(name: str) -> set[str]:
    return set(_WORD.findall(name.lower()))
