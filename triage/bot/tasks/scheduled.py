"""The periodic tasks of a repository: look for missed runs, delete old data, train a model.

Each sweep queues the less frequent tasks with their interval as the delay. A task that is already
waiting keeps its earlier time, so it runs once in each interval.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.bot import telemetry
from triage.bot.context import RepoTask
from triage.bot.sync.importer import HISTORY_DAYS, attempts_to_import
from triage.bot.tasks import report
from triage.bot.tasks.installations import ensure_settings_loaded
from triage.store import commits, inputs, runs

_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
# GitHub lists runs by creation time, so a missed re-run is found only by looking further back.
_DEEP_SWEEP_DAYS = 3
_DEEP_SWEEP_INTERVAL = 6 * _HOUR
_TRAINING_INTERVAL = 7 * _DAY
# Settings are reloaded, and inactive repositories are swept, only once in this many sweeps.
_SWEEPS_PER_SLOW_INTERVAL = 6
_INACTIVE_AFTER = 7 * _DAY
_RUNS_KEPT_FOR = 100 * _DAY


def sweep(task: RepoTask, days: int = 0) -> None:
    """Queue the runs whose events were lost, since the last sweep and for `days` before it."""
    now, last_sweep = datetime.now(UTC), task.installed.swept
    live_since, last_training = task.installed.live_since, task.installed.trained
    if not task.installed.has_history:
        return
    task.defer_if_rate_limit_low()
    slow_interval = _SWEEPS_PER_SLOW_INTERVAL * timedelta(seconds=task.context.sweep_seconds)
    with task.database.reading() as connection:
        is_active = runs.has_run_since(connection, task.repo, now - _INACTIVE_AFTER)
    # Most repositories of a large installation are inactive, and all share its rate limit.
    if is_active or days or not last_sweep:
        ensure_settings_loaded(task, now - slow_interval)
    elif now - last_sweep < slow_interval:
        return
    since = min(last_sweep or live_since, now) - _HOUR - days * _DAY
    _enqueue_unread_runs(task, max(since, now - HISTORY_DAYS * _DAY))
    task.update_installed(swept=now)
    task.enqueue("sweep", _DEEP_SWEEP_INTERVAL.total_seconds(), days=_DEEP_SWEEP_DAYS)
    task.enqueue("issues", (_HOUR if is_active else _DAY).total_seconds())
    task.enqueue("prune", _DAY.total_seconds())
    if report.is_due(task):
        task.enqueue("report")
    if task.settings.model and (not last_training or now - last_training >= _TRAINING_INTERVAL):
        task.enqueue("train")


def _enqueue_unread_runs(task: RepoTask, since: datetime) -> None:
    """Queue, oldest first, the unread attempts that GitHub lists or that are stored."""
    listed = attempts_to_import(task.importer, since)
    created = {(each.run, each.attempt): each.created for each in listed}
    with task.database.reading() as connection:
        for run in runs.unread_runs(connection, task.repo):
            created[run.id, run.attempt] = run.created
    for run_id, attempt in sorted(created, key=lambda key: (created[key], key)):
        if created[run_id, attempt] < task.installed.live_since:
            task.enqueue("past-run", id=run_id, attempt=attempt)
        else:
            task.enqueue("run", id=run_id, attempt=attempt, ask_github=True)


def prune(task: RepoTask) -> None:
    now = datetime.now(UTC)
    with task.writing() as (connection, repo):
        inputs.prune(connection, repo, now - task.settings.keep_logs_days * _DAY)
        runs.prune(connection, repo, now - _RUNS_KEPT_FOR)
        commits.prune(connection, repo, now - _RUNS_KEPT_FOR)


def train(task: RepoTask) -> None:
    """Train the repository's own model. With too few examples, keep the one that it has."""
    # Imported here: scikit-learn is slow to load, and few repositories opt in.
    from classifiers.learning.fit import fit
    from classifiers.learning.model import TrainingError
    from classifiers.learning.model_file import save_model
    from triage.analysis.training import example_of
    from triage.history.training_examples import labelled_jobs

    task.update_installed(trained=datetime.now(UTC))
    database = task.database
    location = database.label if database.is_sqlite else database.url.render_as_string(False)
    labelled = labelled_jobs(location, task.repo.name)
    try:
        model, evaluation = fit([example_of(job, verdict) for job, verdict in labelled])
    except TrainingError as error:
        telemetry.info("no model trained", repo_id=task.repo.id, why=str(error))
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        save_model(model, path)
        task.update_installed(model=path.read_bytes())
    telemetry.info("model trained", repo_id=task.repo.id, precision=evaluation.precision)
