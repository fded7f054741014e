"""Reads from and writes to one repository on GitHub."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from email.message import Message
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from github.Artifact import Artifact as PyGithubArtifact
from github.CheckRunAnnotation import CheckRunAnnotation
from github.GithubObject import NotSet
from github.PaginatedList import PaginatedList
from github.Repository import Repository as PyGithubRepository
from github.WorkflowJob import WorkflowJob as PyGithubJob

from triage.core.actions import Artifact, PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import ANY_FILE
from triage.core.failure import InputError
from triage.github import payloads
from triage.github.api import Api, GitHubError, GoneError
from triage.github.payloads import as_sent

# GitHub cuts its lists off at these lengths.
_MAX_LISTED_RUNS, _MAX_LISTED_FILES = 1000, 3000
_MAX_ANNOTATIONS, _MAX_PULLS_SEARCHED = 300, 300
_DOWNLOAD_IDLE_SECONDS, _DOWNLOAD_TOTAL_SECONDS = 30, 900
_SECOND, _HOUR = timedelta(seconds=1), timedelta(hours=1)


class LogNotReadyError(GitHubError):
    """A job has just completed, and GitHub does not have its log yet."""


class FileTooLargeError(InputError):
    """A file is over 1 MB, so GitHub does not send its content."""


class RepositoryClient:
    def __init__(
        self, api: Api, full_name: str, before_write: Callable[[], None] = lambda: None
    ) -> None:
        """`before_write` may raise, to keep a write from being sent."""
        self._before_write = before_write
        self.api, self.name, self.path = api, full_name, f"/repos/{full_name}"

    @property
    def _repo(self) -> PyGithubRepository:
        """A lazy object: neither it nor its children are fetched until an attribute is read."""
        return PyGithubRepository(self.api.requester, url=self.path)

    def default_branch(self) -> str:
        try:
            return self._repo.default_branch
        except GoneError as error:
            message = f"there is no repository {self.name}, or the token cannot see it"
            raise GoneError(message, error.status) from None

    def file(self, path: str, sha: str | None = None) -> bytes | None:
        """Return a file's content at a commit or on the default branch, or None if it has none."""
        try:
            file = self._repo.get_contents(path, sha) if sha else self._repo.get_contents(path)
        except GoneError:
            return None
        if isinstance(file, list):  # The path is a directory.
            return None
        if file.size and not file.content:
            raise FileTooLargeError(f"{path}: larger than 1 MB")
        return file.decoded_content if file.content else b""

    def paths_in(self, folder: str) -> set[str]:
        """Return the paths in a folder of the default branch, or none if it cannot be found."""
        try:
            listed = self._repo.get_contents(folder)
        except GoneError:
            return set()
        return {each.path for each in listed} if isinstance(listed, list) else set()

    def has_write_access(self, login: str) -> bool:
        try:
            return self._repo.get_collaborator_permission(login) in ("admin", "write")
        except GoneError:
            return False

    def run(self, run_id: int, attempt: int | None = None) -> WorkflowRun:
        """Return an attempt of a workflow run, by default the latest."""
        run = self._repo.get_workflow_run(run_id)
        if attempt == 1:
            return payloads.to_run(run.get_attempt(1))
        latest = payloads.to_run(run)
        if not attempt or attempt == latest.attempt:
            return latest
        # An attempt's `created_at` is the time of the re-run. Commits are ordered by the run's.
        return replace(payloads.to_run(run.get_attempt(attempt)), created=latest.created)

    def runs(self, **filters: Any) -> Iterator[WorkflowRun]:
        """Yield the latest attempt of each matching run, newest first, up to GitHub's limit."""
        return map(payloads.to_run, self._repo.get_workflow_runs(**filters))

    def runs_between(self, since: datetime, until: datetime) -> list[WorkflowRun]:
        """Return all runs created in a period."""
        # With whole hours, one poll asks for the same URL as the last, and can get a free 304.
        start, end = (each.replace(minute=0, second=0) for each in (since, until + _HOUR))
        since = since.replace(microsecond=0)
        return [run for run in self._list_runs(start, end) if since <= run.created <= until]

    def _list_runs(self, since: datetime, until: datetime) -> list[WorkflowRun]:
        """List the runs of a period, which is split if it has more than GitHub lists."""
        period = f"{since:%Y-%m-%dT%H:%M:%SZ}..{until:%Y-%m-%dT%H:%M:%SZ}"
        listed = self._repo.get_workflow_runs(created=period)
        # The first page holds the total, which would otherwise cost a request of its own.
        next(listed.pages())
        if listed.totalCount < _MAX_LISTED_RUNS or until - since <= _SECOND:
            return list(map(payloads.to_run, listed))
        middle = since + (until - since) / 2
        return self._list_runs(since, middle) + self._list_runs(middle + _SECOND, until)

    def job(self, job_id: int) -> WorkflowJob:
        return payloads.to_job(self._repo.get_workflow_job(job_id))

    def jobs(self, run: WorkflowRun) -> list[WorkflowJob]:
        """Return an attempt's jobs, without the other check runs that GitHub lists among them."""
        # PyGithub's `jobs()` and `get_artifacts()` would first fetch the run, to learn the path.
        path = f"{self.path}/actions/runs/{run.id}/attempts/{run.attempt}/jobs"
        listed = PaginatedList(PyGithubJob, self.api.requester, path, list_item="jobs")
        jobs = []
        for item in listed:
            job = payloads.to_job(item)
            # A job that waits for a runner group has no labels, runner or steps either.
            may_be_waiting = not (job.conclusion or run.conclusion)
            if not job.may_be_other_check_run or item.steps or may_be_waiting:
                jobs.append(job)
        return jobs

    def artifacts(self, run: WorkflowRun) -> list[Artifact]:
        path = f"{self.path}/actions/runs/{run.id}/artifacts"
        listed = PaginatedList(PyGithubArtifact, self.api.requester, path, list_item="artifacts")
        return list(map(payloads.to_artifact, listed))

    def download_log(self, job: WorkflowJob, folder: Path, max_bytes: int) -> Path:
        url = self.api.requester.download_url(f"{self.path}/actions/jobs/{job.id}/logs")
        return _download(url, folder, "job.log", max_bytes)

    def download_artifact(self, artifact: Artifact, folder: Path, max_bytes: int) -> Path:
        url = self.api.requester.download_url(f"{self.path}/actions/artifacts/{artifact.id}/zip")
        return _download(url, folder, "artifact", max_bytes)

    def annotations(self, check_run_id: int) -> list[CheckRunAnnotation]:
        """Return the annotations of a check run. A job is a check run with the same id."""
        listed = islice(self._repo.get_check_run(check_run_id).get_annotations(), _MAX_ANNOTATIONS)
        try:
            return list(listed)
        except GitHubError as error:
            # A personal token may lack the permission, and can still read the log.
            if error.is_gone or error.status == 403:
                return []
            raise

    def pull(self, number: int) -> PullRequest:
        return payloads.to_pull(self._repo.get_pull(number).complete())

    def pulls_from_branch(self, run: WorkflowRun) -> list[PullRequest]:
        """Return the pull requests from a run's branch that are at its commit or were open then."""
        owner = run.fork_owner or self.name.partition("/")[0]
        listed = self._repo.get_pulls(head=f"{owner}:{run.branch}", state="all")
        return [
            payloads.to_pull(pull)
            for pull in map(as_sent, islice(listed, _MAX_PULLS_SEARCHED))
            if pull.head.sha == run.sha
            or pull.created_at <= run.created <= (pull.closed_at or run.created)
        ]

    def open_pull_at(self, sha: str) -> PullRequest | None:
        """Search the most recently updated open pull requests for one with this head commit."""
        listed = islice(self._repo.get_pulls(sort="updated", direction="desc"), _MAX_PULLS_SEARCHED)
        return next((payloads.to_pull(pull) for pull in listed if pull.head.sha == sha), None)

    def changed_files(self, number: int) -> list[str]:
        """Return the paths that a pull request changes, with ANY_FILE if some may be missing."""
        try:
            files = list(self._repo.get_pull(number).get_files())
        except GitHubError as error:
            if error.status not in (404, 422):
                raise
            return [ANY_FILE]
        paths = [path for file in files for path in (file.filename, file.previous_filename) if path]
        return [*paths, ANY_FILE] if len(files) >= _MAX_LISTED_FILES else paths

    def issues_by(self, login: str, updated_since: datetime | None) -> list[payloads.GitHubIssue]:
        """Return a user's issues, open or closed."""
        listed = self._repo.get_issues(creator=login, state="all", since=updated_since or NotSet)
        # The list holds pull requests too.
        return [
            payloads.to_issue(issue)
            for issue in map(as_sent, listed)
            if issue.user and issue.user.login == login and not issue.pull_request
        ]

    def title_and_labels(self, number: int) -> tuple[str, list[str]]:
        issue = self._repo.get_issue(number)
        return issue.title, [label.name for label in issue.labels]

    def find_check_run(self, bot_login: str, sha: str, name: str) -> int | None:
        """Return the id of an App's check run of this name on a commit."""
        listed = map(as_sent, self._repo.get_commit(sha).get_check_runs(check_name=name))
        ours = (each.id for each in listed if each.app and f"{each.app.slug}[bot]" == bot_login)
        return next(ours, None)

    def write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        """Call `Api.write` with a path that is relative to the repository."""
        self._before_write()
        return self.api.write(method, f"{self.path}/{path}", body)

    def rerun_failed_jobs(self, run: WorkflowRun) -> None:
        self.write("POST", f"actions/runs/{run.id}/rerun-failed-jobs", {})


def _download(url: str, folder: Path, default_name: str, max_bytes: int) -> Path:
    """Save a signed URL's content in `folder`. No credentials are sent: it is on another host."""
    host, deadline = urlsplit(url).hostname, time.monotonic() + _DOWNLOAD_TOTAL_SECONDS
    try:
        # An `auth` that adds nothing keeps requests from taking credentials from ~/.netrc.
        with requests.get(
            url, stream=True, timeout=_DOWNLOAD_IDLE_SECONDS, auth=lambda request: request
        ) as response:
            if response.status_code == 404:
                raise GoneError(f"{host} answered 404", 404)
            if response.status_code != 200:
                # 502 marks it as transient: the signature lasts a minute, and a retry gets another.
                raise GitHubError(f"{host} answered {response.status_code}", 502)
            # An artifact that is not zipped keeps its name, which decides how it is parsed.
            path, size = folder / (_safe_file_name(response) or default_name), 0
            with path.open("wb") as file:
                for chunk in response.iter_content(1 << 20):
                    size += file.write(chunk)
                    if size > max_bytes:
                        raise InputError(f"larger than {max_bytes >> 20:,} MB")
                    if time.monotonic() > deadline:
                        raise GitHubError(f"the download from {host} is too slow")
    except requests.RequestException as error:
        raise GitHubError(f"the download from {host} failed ({type(error).__name__})") from None
    return path


def _safe_file_name(response: requests.Response) -> str:
    headers = Message()
    headers["content-disposition"] = response.headers.get("content-disposition", "")
    return re.sub(r"[^A-Za-z0-9.-]", "_", (headers.get_filename() or "")[-100:]).strip(".")
