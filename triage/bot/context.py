"""The GitHub client, database and repository settings that event handlers and tasks are given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from triage.analysis.pipeline import Classifier
from triage.bot import telemetry
from triage.bot.issue_publisher import IssuePublisher
from triage.bot.pull_request_publisher import PullRequestPublisher
from triage.bot.sync.importer import RunImporter
from triage.core.actions import WorkflowRun
from triage.core.context import Repository
from triage.core.settings import parse_settings
from triage.github.api import Api, GoneError
from triage.github.app import AccessibleRepository, GitHubApp
from triage.github.rate_limits import WRITE_LIMITS
from triage.github.repository import RepositoryClient
from triage.store import installed, posted, rate_limits, repositories, task_queue
from triage.store.database import Connection, Database
from triage.store.related_jobs import RelatedJobs
from triage.store.task_queue import NO_INSTALLATION, TaskAttempt, TaskKind
from triage.views.weekly.report import WeeklyReport

# The account under which the tokens of all workflows post.
WORKFLOW_LOGIN = "github-actions[bot]"
# The share of the hourly rate limit that is kept for new events.
_RESERVED_SHARE = 0.25
# Comments on pull requests that have been inactive for longer are not refreshed.
_ACTIVE_PULL_AGE = timedelta(days=14)
# Refreshes are spread out, so that they do not delay a comment that somebody is waiting for.
_SECONDS_BETWEEN_REFRESHES = 0.3
# Otherwise every waiting task would run again for each single write that becomes free.
_MIN_SECONDS_AT_WRITE_LIMIT = 60


class RetryLater(Exception):
    """Raised by a task to be run again after `seconds`. It does not count as a failure."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class UninstalledError(Exception):
    """The App has been removed from the task's repository."""


@dataclass(frozen=True)
class TokenClient:
    """Stands in for a `GitHubApp` where there is only a token, such as a workflow's."""

    api: Api
    bot: str
    """The login that the token posts under."""

    def as_installation(self, installation: int) -> Api:
        return self.api

    def repository(self, full_name: str) -> AccessibleRepository:
        try:
            found = self.api.get(f"/repos/{full_name}")
        except GoneError as error:
            message = f"there is no repository {full_name}, or the token cannot see it"
            raise GoneError(message, error.status) from None
        return AccessibleRepository(found["id"], found["full_name"], bool(found.get("archived")))


@dataclass(frozen=True)
class BotContext:
    github: GitHubApp | TokenClient
    database: Database
    sweep_seconds: float = 600
    """How often the caller has repositories checked for runs whose events were lost."""
    own_workflow: str | None = None
    """The file of the workflow that the bot itself runs in. Its runs are not read."""
    save_report: Callable[[WeeklyReport], str | None] | None = None
    """Called before a weekly report is posted. It may return a URL for the issue to link to."""


class RepoTask:
    """A running task, with the repository that it is about."""

    def __init__(self, context: BotContext, attempt: TaskAttempt) -> None:
        self.context, self.attempt, self.database = context, attempt, context.database
        self.reload()

    def reload(self) -> None:
        """Read the repository and its settings from the database."""
        with self.database.reading() as connection:
            found = installed.get(connection, self.attempt.repo_id or 0)
            if found is None:
                raise UninstalledError
            self.installed, self.repo = found, repositories.get(connection, found.repo_id)
        self.settings = parse_settings(found.settings)
        if isinstance(self.context.github, TokenClient):
            # A person's token cannot post one, and a workflow's would be listed as a job.
            self.settings = self.settings.model_copy(update={"check_run": False})
        elif found.installation == NO_INSTALLATION:
            # `triage run` left this task. A tick takes the repository over if the App is on it.
            raise RetryLater(self.context.sweep_seconds)
        api = self.context.github.as_installation(found.installation)
        self.client = RepositoryClient(api, found.full_name, self._count_write)

    @property
    def importer(self) -> RunImporter:
        model = None
        if self.settings.model and self.installed.trained:
            with self.database.reading() as connection:
                model = installed.model(connection, self.repo)
        classifier = _classifier(self.installed.settings, model)
        return RunImporter(self.client, self.database, self.repo, self.settings, classifier)

    @cached_property
    def issue_publisher(self) -> IssuePublisher:
        bot = self.context.github.bot
        return IssuePublisher(self.client, bot, self.database, self.repo, self.settings.issues)

    def posts(self, number: int) -> PullRequestPublisher:
        bot = self.context.github.bot
        return PullRequestPublisher(self.client, bot, self.database, self.repo, number)

    @contextmanager
    def writing(self) -> Iterator[tuple[Connection, Repository]]:
        """Open a write transaction in which the repository is locked."""
        with self.database.writing() as connection:
            yield connection, repositories.lock_existing(connection, self.repo)

    def enqueue(self, kind: TaskKind, delay: float = 0, **arguments: Any) -> None:
        with self.writing() as (connection, _):
            task_queue.enqueue(connection, kind, self.installed, delay, **arguments)

    def update_installed(self, **values: object) -> None:
        with self.writing() as (connection, repo):
            installed.change(connection, repo.id, **values)

    def defer_if_rate_limit_low(self) -> None:
        """Raise RetryLater if few of this hour's requests are left. For work that can wait."""
        rate, now = self.client.api.rate_limit, datetime.now(UTC)
        if rate and rate.remaining < rate.limit * _RESERVED_SHARE and rate.reset > now:
            raise RetryLater((rate.reset - now).total_seconds())

    def _count_write(self) -> None:
        """Count a write that is about to be sent. Raise RetryLater if it would be one too many."""
        if self.client.api.is_dry_run or not self.client.api.has_write_limits:
            return
        installation = self.installed.installation
        with self.database.writing() as connection:
            wait = rate_limits.count_write(connection, installation, WRITE_LIMITS)
        if wait:
            seconds = max(wait.total_seconds(), _MIN_SECONDS_AT_WRITE_LIMIT)
            telemetry.warn("write limit", installation=installation, retry_in=round(seconds))
            raise RetryLater(seconds)

    def refresh_comments(self, after: float = 0, like: WorkflowRun | None = None) -> None:
        """Queue an update of each open pull request's comment, `after` seconds from now.

        With `like`, only those that share a failure with that run are updated. An update that
        changes nothing costs no request.
        """
        since = datetime.now(UTC) - _ACTIVE_PULL_AGE
        with self.writing() as (connection, repo):
            numbers = set(posted.open_pulls_with_posts(connection, repo, since))
            if like:
                numbers &= RelatedJobs(connection, repo).pulls_failing_like(str(like.id), since)
            for index, number in enumerate(sorted(numbers)):
                delay = after + index * _SECONDS_BETWEEN_REFRESHES
                task_queue.enqueue(connection, "comment", self.installed, delay, number=number)


@lru_cache(maxsize=32)
def _classifier(settings: str, model: bytes | None) -> Classifier:
    rules = parse_settings(settings).rule_book
    if model is None:
        return Classifier(rules)
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        path.write_bytes(model)
        return Classifier(rules, path)
