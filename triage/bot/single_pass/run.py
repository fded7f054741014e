"""One pass: sweep a repository, and run its tasks until none is left or the budget is used up.

The tasks are the App's own. Those that are left stay in the database for the next pass.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from triage.bot.context import WORKFLOW_LOGIN, BotContext, RetryLater, TokenClient
from triage.bot.events import handle_event
from triage.bot.runner import run_task
from triage.bot.single_pass.metered_api import MeteredApi
from triage.bot.single_pass.order import Place, Stage, place_of
from triage.bot.single_pass.other_bot import find_other_bot
from triage.bot.single_pass.problems import collecting_problems
from triage.bot.tasks.installations import queue_sweep
from triage.core.context import short_key
from triage.github import payloads
from triage.github.api import GitHubError, RateLimitError
from triage.github.payloads import Payload
from triage.github.repository import RepositoryClient
from triage.store import installed, notes, pending_tasks, posted, repositories, runs, size_limit
from triage.store.database import Database
from triage.store.pending_tasks import PendingTask
from triage.views.weekly.report import WeeklyReport

# With a new database, the runs and commands of this last period get posts. The rest is history.
_NEW_FOR = timedelta(days=1)
# A runner is paid by the minute, so a pass waits at most this long in all for retries.
MAX_WAIT_SECONDS = 60
_DEFAULT_MEGABYTES = 25
_SHORTEST_DEEP_SWEEP = {"days": 3}


@dataclass(frozen=True, slots=True)
class Trigger:
    """What is known of the workflow run in which the pass takes place, if it does."""

    workflow: str | None = None
    """The file of that workflow."""
    event: str | None = None
    payload: Payload = field(default_factory=dict)


@dataclass(slots=True)
class Outcome:
    left_to: str | None = None
    """The bot account that looks after the repository."""
    runs_read: int = 0
    tasks_left: int = 0
    past_runs_left: int = 0
    paused_until: datetime | None = None
    """The end of a rate limit that has stopped the pass."""
    has_listed: bool = True
    """False if GitHub failed to list what is new."""
    problems: list[str] = field(default_factory=list)


def run_pass(
    api: MeteredApi,
    database: Database,
    full_name: str,
    trigger: Trigger,
    login: str | None = None,
    save_report: Callable[[WeeklyReport], str | None] | None = None,
    max_megabytes: int | None = None,
) -> Outcome:
    """Catch up on a repository. No worker and no other pass may be using the database.

    `login` is the account that the token posts under, which is found out if it is not given.
    `max_megabytes` is stored for later passes. 0 is no limit.
    """
    client = TokenClient(api, login or WORKFLOW_LOGIN)
    context = BotContext(client, database, 0, trigger.workflow, save_report)
    with database.writing() as connection:
        posted.forget_dry_runs(connection)
    try:
        repo_id = queue_sweep(context, full_name, live_since=datetime.now(UTC) - _NEW_FOR).repo_id
        context = replace(context, github=TokenClient(api, _login(api, database, repo_id, login)))
    except RateLimitError as limit:
        return Outcome(paused_until=limit.until)
    except RetryLater:
        return Outcome(problems=["nothing was read: few of this hour's requests are left"])
    max_megabytes = _size_limit(database, repo_id, max_megabytes)
    with collecting_problems() as problems:
        outcome = _Pass(api, context, repo_id, trigger).run()
    outcome.problems = list(dict.fromkeys(problems.values()))
    outcome.has_listed = not any(kind in ("history", "sweep") for kind, _ in problems)
    if max_megabytes and database.is_sqlite and not api.is_dry_run:
        with database.reading() as connection:
            repo = repositories.get(connection, repo_id)
        if not size_limit.keep_under(database, repo, max_megabytes * 1_000_000):
            outcome.problems.append(
                f"the database is over {max_megabytes} MB, and holds only what is still needed; "
                "raise --max-megabytes"
            )
    return outcome


def _size_limit(database: Database, repo_id: int, given: int | None) -> int:
    """Return and store the limit. A database that other commands have filled has none at first."""
    with database.writing() as connection:
        limit = notes.get(connection, repo_id, "max megabytes") if given is None else given
        if limit is None:
            limit = 0 if size_limit.has_jobs(connection) else _DEFAULT_MEGABYTES
        notes.save(connection, repo_id, "max megabytes", limit)
    return int(limit)


def _login(api: MeteredApi, database: Database, repo_id: int, given: str | None) -> str:
    """Return and store the token's account. GitHub is asked once for each personal token."""
    token = api.credentials.token() or ""
    # A workflow's or an App's token has this prefix, and may not ask for its own account.
    login = given or (WORKFLOW_LOGIN if token.startswith("ghs_") else None)
    with database.reading() as connection:
        if not login and notes.get(connection, repo_id, "token hash") == short_key(token):
            login = notes.get(connection, repo_id, "token login")
    login = login or str(api.get("/user")["login"])
    with database.writing() as connection:
        notes.save(connection, repo_id, "token hash", None if given else short_key(token))
        notes.save(connection, repo_id, "token login", login)
    return login


class _Pass:
    def __init__(
        self, api: MeteredApi, context: BotContext, repo_id: int, trigger: Trigger
    ) -> None:
        self._api, self._context, self._database = api, context, context.database
        self._trigger, self._outcome = trigger, Outcome()
        with self._database.reading() as connection:
            self._repo = repositories.get(connection, repo_id)
            target = installed.get(connection, repo_id)
            self._last_look = notes.get_time(connection, repo_id, "no other bot")
        assert target
        self._target = target
        self._triggering_run: int | None = None
        self._places: dict[str, Place] = {}
        self._postponed: set[str] = set()
        """The keys of the tasks that were tried in this pass, and must run again."""
        self._waited = 0.0

    def run(self) -> Outcome:
        # Looking for the App costs two requests, so a pass that posts nothing is spared that.
        self._api.before_write = self._stop_if_other_bot
        # After an error it is tried again before the first write, and the tasks report the cause.
        with suppress(GitHubError, RateLimitError, RetryLater):
            if self._last_look is None and self._look_for_other_bot():
                return self._outcome
        read_before = self._count_read_runs()
        self._store_triggering_run()
        while not self._outcome.left_to and (task := self._next_task()):
            self._run(task)
            if self._api.token_error:
                raise self._api.token_error
        left = [task for task in self._pending() if self._is_ready(task) or self._was_tried(task)]
        self._outcome.runs_read = self._count_read_runs() - read_before
        self._outcome.past_runs_left = sum(task.kind == "past-run" for task in left)
        self._outcome.tasks_left = sum(task.kind not in ("past-run", "history") for task in left)
        self._outcome.paused_until = next((t.paused_until for t in left if t.is_paused), None)
        return self._outcome

    def _store_triggering_run(self) -> None:
        """Handle the run's event. A sweep can miss it at first, if it is a re-run of an old one."""
        payload = self._trigger.payload
        is_here = payload.get("repository", {}).get("id") == self._target.github_id
        if self._trigger.event == "workflow_run" and is_here:
            run = payloads.run_from_webhook(payload["workflow_run"])
            if run.workflow != self._trigger.workflow:
                handle_event(self._context, "workflow_run", payload)
                self._triggering_run = run.id

    def _run(self, task: PendingTask) -> None:
        self._api.reserve = self._place(task).stage.reserve
        is_comment = task.kind in ("comment", "duplicates")
        self._api.is_on_pull = is_comment or bool(task.arguments.get("is_pull"))
        run_task(self._context, task.attempt_id)
        with self._database.reading() as connection:
            self._repo = repositories.get(connection, self._repo.id)
            is_left = pending_tasks.exists(connection, task.key)
        (self._postponed.add if is_left else self._postponed.discard)(task.key)
        if self._place(task).stage is Stage.LISTING:
            self._places.clear()

    def _next_task(self) -> PendingTask | None:
        """Return the first task that is ready, after waiting for a retry if that is near."""
        pending = self._pending()
        affordable = [t for t in pending if self._api.has_more_than(self._place(t).stage.reserve)]
        if ready := [task for task in affordable if self._is_ready(task) and not task.is_paused]:
            return min(ready, key=self._place)
        retries = [task for task in affordable if self._is_worth_waiting_for(task)]
        if task := min(retries, key=lambda each: each.due, default=None):
            due = max(task.due, task.paused_until or task.due)
            seconds = max(0, (due - datetime.now(UTC)).total_seconds())
            if self._waited + seconds <= MAX_WAIT_SECONDS:
                self._waited += seconds
                time.sleep(seconds)
                return task
        return None

    def _is_ready(self, task: PendingTask) -> bool:
        is_due = task.due <= datetime.now(UTC)
        if self._was_tried(task) or task.is_set_aside:
            return is_due and not (task.failures and self._api.missing_permissions)
        if task.kind == "sweep" and task.arguments:
            # A deep sweep costs pages of runs, so a pass that an event has started skips it.
            if self._trigger.event == "schedule":
                return is_due or task.arguments == _SHORTEST_DEEP_SWEEP
            return is_due and self._trigger.event in (None, "workflow_dispatch")
        # What an earlier pass has postponed is tried at once, since the next pass may be hours off.
        return is_due or task.kind not in ("prune", "artifacts") or task.failures > 0

    def _is_worth_waiting_for(self, task: PendingTask) -> bool:
        """Return whether it has met an error, a rate limit or a log that is not there yet."""
        if not self._was_tried(task) or self._api.missing_permissions:
            return False
        is_passing = task.failures > 0 or task.is_paused or task.kind == "job"
        return is_passing and not self._place(task).stage.is_history

    def _was_tried(self, task: PendingTask) -> bool:
        return task.key in self._postponed

    def _pending(self) -> list[PendingTask]:
        with self._database.reading() as connection:
            return pending_tasks.of_repository(connection, self._repo.id)

    def _place(self, task: PendingTask) -> Place:
        if task.key not in self._places:
            with self._database.reading() as connection:
                self._places[task.key] = place_of(
                    connection, self._repo, task, self._triggering_run
                )
        return self._places[task.key]

    def _count_read_runs(self) -> int:
        with self._database.reading() as connection:
            return runs.count_read(connection, self._repo)

    def _stop_if_other_bot(self) -> None:
        if self._outcome.left_to or self._look_for_other_bot():
            raise RetryLater(0)

    def _look_for_other_bot(self) -> bool:
        now, client = datetime.now(UTC), RepositoryClient(self._api, self._target.full_name)
        other = find_other_bot(client, self._context.github.bot, self._last_look)
        with self._database.writing() as connection:
            notes.save_time(connection, self._repo.id, "no other bot", None if other else now)
            if other:
                # If the App is removed, what happened until then is history, and gets no posts.
                installed.change(connection, self._repo.id, live_since=now, swept=None)
        if not other:
            self._api.before_write = lambda: None
        self._outcome.left_to = other
        return other is not None
