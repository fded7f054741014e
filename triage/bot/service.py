"""What a task works with."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from triage.analysis.pipeline import Classifier
from triage.bot import kinds
from triage.bot.posts import Posts
from triage.bot.sync.collect import Collector
from triage.bot.tracker import Tracker
from triage.core.actions import WorkflowRun
from triage.core.settings import parse_settings
from triage.github.logins import GitHubApp
from triage.github.remote import Remote
from triage.server.config import Config
from triage.store import installed, posted, repositories
from triage.store.database import Database
from triage.store.neighbours import Neighbours
from triage.store.task_queue import TaskAttempt

_RESERVE = 0.25
_LIVE_PULLS = timedelta(days=14)
# So that these refreshes do not stand before a comment that somebody is waiting for.
_SECONDS_BETWEEN_REFRESHES = 0.3


class NotYet(Exception):
    """The task cannot be done now, and that is no failure."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class RemovedError(Exception):
    """The App has been removed from the repository."""


@dataclass(frozen=True)
class Service:
    config: Config
    app: GitHubApp
    database: Database


class RepoTask:
    """One repository, as one task finds it."""

    def __init__(self, service: Service, attempt: TaskAttempt) -> None:
        self.service, self.attempt, self.database = service, attempt, service.database
        self.reload()

    def reload(self) -> None:
        with self.database.reading() as connection:
            if (home := installed.get(connection, self.attempt.repo_id or 0)) is None:
                raise RemovedError
            self.home, self.repo = home, repositories.get(connection, home.repo_id)
        self.settings = parse_settings(home.settings)
        self.remote = Remote(self.service.app.as_installation(home.installation), home.full_name)

    @property
    def collector(self) -> Collector:
        model = None
        if self.settings.model and self.home.trained:
            with self.database.reading() as connection:
                model = installed.model(connection, self.repo)
        classifier = _classifier(self.home.settings, model)
        return Collector(self.remote, self.database, self.repo, self.settings, classifier)

    @cached_property
    def tracker(self) -> Tracker:
        labels = self.settings.issues.labels
        return Tracker(self.remote, self.service.app.bot, self.database, self.repo, labels)

    def posts(self, number: int) -> Posts:
        return Posts(self.remote, self.service.app.bot, self.database, self.repo, number)

    def enqueue(self, kind: kinds.TaskKind, delay: float = 0, **arguments: Any) -> None:
        with self.database.writing() as connection:
            repositories.hold(connection, self.repo)
            kinds.enqueue(connection, kind, self.home, delay, **arguments)

    def change(self, **values: object) -> None:
        with self.database.writing() as connection:
            installed.change(connection, repositories.hold(connection, self.repo).id, **values)

    def defer_if_rate_limit_low(self) -> None:
        """For work that can wait: raises NotYet when the hour's requests run low."""
        budget, now = self.remote.api.budget, datetime.now(UTC)
        if budget and budget.remaining < budget.limit * _RESERVE and budget.reset > now:
            raise NotYet((budget.reset - now).total_seconds())

    def refresh_comments(self, after: float = 0, like: WorkflowRun | None = None) -> None:
        """Of all open pull requests, or those that failed `like` this run.

        One that has not changed costs no request.
        """
        with self.database.writing() as connection:
            repo, since = repositories.hold(connection, self.repo), datetime.now(UTC) - _LIVE_PULLS
            numbers = set(posted.open_pulls_with_posts(connection, repo, since))
            if like:
                numbers &= Neighbours(connection, repo).pulls_failing_like(str(like.id), since)
            for place, number in enumerate(sorted(numbers)):
                delay = after + place * _SECONDS_BETWEEN_REFRESHES
                kinds.enqueue(connection, "comment", self.home, delay, number=number)


@lru_cache(maxsize=32)
def _classifier(settings: str, model: bytes | None) -> Classifier:
    rules = parse_settings(settings).rule_book
    if model is None:
        return Classifier(rules)
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        path.write_bytes(model)
        return Classifier(rules, path)
