"""What triage reads of one repository on GitHub."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from triage.core.actions import Artifact, PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import ANY_FILE
from triage.github import payloads
from triage.github.api import Api, Json
from triage.github.errors import FileTooLargeError, GitHubError

_MOST_LISTED_RUNS, _PAGE = 1000, 100
_MOST_ANNOTATIONS, _MOST_LISTED_FILES = 300, 3000
_SECOND = timedelta(seconds=1)
_WRITERS = ("admin", "write")


def stamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%S}Z"


class Remote:
    def __init__(self, api: Api, full_name: str) -> None:
        self.api, self.name, self.path = api, full_name, f"/repos/{full_name}"

    def default_branch(self) -> str:
        try:
            return str(self.api.get(self.path)["default_branch"])
        except GitHubError as error:
            if error.is_gone:
                message = f"there is no repository {self.name}, or the token cannot see it"
                raise GitHubError(message, error.status) from None
            raise

    def file(self, path: str) -> bytes | None:
        """From the default branch."""
        try:
            found = self.api.get(f"{self.path}/contents/{path}")
        except GitHubError as error:
            if error.is_gone:
                return None
            raise
        if not isinstance(found, dict):
            return None
        if found.get("size") and not found.get("content"):
            raise FileTooLargeError(f"{path}: larger than 1 MB")
        return base64.b64decode(found.get("content", ""))

    def run(self, run_id: int, attempt: int | None = None) -> WorkflowRun:
        path = f"{self.path}/actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")
        return payloads.run(self.api.get(path))

    def runs(self, **filters: object) -> Iterator[WorkflowRun]:
        """The latest attempt of each, newest first. GitHub lists 1,000 at most."""
        listed = self.api.pages(f"{self.path}/actions/runs", "workflow_runs", **filters)
        return map(payloads.run, listed)

    def runs_between(self, since: datetime, until: datetime) -> list[WorkflowRun]:
        created = f"{stamp(since)}..{stamp(until)}"
        page = self.api.get(f"{self.path}/actions/runs", created=created, per_page=_PAGE)
        if page["total_count"] <= len(page["workflow_runs"]):
            return list(map(payloads.run, page["workflow_runs"]))
        if page["total_count"] < _MOST_LISTED_RUNS or until - since <= _SECOND:
            return list(self.runs(created=created))
        middle = since + (until - since) / 2
        return self.runs_between(since, middle) + self.runs_between(middle + _SECOND, until)

    def job(self, job_id: int) -> WorkflowJob:
        return payloads.job(self.api.get(f"{self.path}/actions/jobs/{job_id}"))

    def jobs(self, run: WorkflowRun) -> list[WorkflowJob]:
        path = f"{self.path}/actions/runs/{run.id}/attempts/{run.attempt}/jobs"
        return list(map(payloads.job, self.api.pages(path, "jobs")))

    def log_url(self, job: WorkflowJob) -> str:
        return self.api.location(f"{self.path}/actions/jobs/{job.id}/logs")

    def annotations(self, check_run: int) -> list[Json]:
        """A job is a check run with the same id."""
        try:
            listed = self.api.pages(f"{self.path}/check-runs/{check_run}/annotations")
            return list(islice(listed, _MOST_ANNOTATIONS))
        except GitHubError as error:
            # A personal token may lack the permission, and the log can be read without it.
            if error.is_gone or error.status == 403:
                return []
            raise

    def artifacts(self, run: WorkflowRun) -> list[Artifact]:
        listed = self.api.pages(f"{self.path}/actions/runs/{run.id}/artifacts", "artifacts")
        return list(map(payloads.artifact, listed))

    def artifact_url(self, artifact: Artifact) -> str:
        return self.api.location(f"{self.path}/actions/artifacts/{artifact.id}/zip")

    def pull(self, number: int) -> PullRequest:
        return payloads.pull(self.api.get(f"{self.path}/pulls/{number}"))

    def pulls(self, **filters: object) -> Iterator[Json]:
        return self.api.pages(f"{self.path}/pulls", **filters)

    def changed_files(self, number: int) -> list[str]:
        try:
            files = list(self.api.pages(f"{self.path}/pulls/{number}/files"))
        except GitHubError as error:
            if error.status not in (404, 422):
                raise
            return [ANY_FILE]
        names = (file.get(key) for file in files for key in ("filename", "previous_filename"))
        return [*filter(None, names), *[ANY_FILE] * (len(files) >= _MOST_LISTED_FILES)]

    def may_write(self, login: str) -> bool:
        try:
            answer = self.api.get(f"{self.path}/collaborators/{login}/permission")
        except GitHubError as error:
            if error.is_gone:
                return False
            raise
        return answer["permission"] in _WRITERS

    def rerun_failed_jobs(self, run: WorkflowRun) -> None:
        self.api.write("POST", f"{self.path}/actions/runs/{run.id}/rerun-failed-jobs", {})
