"""What is done by the clock. Asking again with the same delay keeps a task on its schedule."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.bot import telemetry
from triage.bot.service import RepoTask
from triage.bot.sync.backfill import unread_attempts
from triage.bot.tasks import report
from triage.bot.tasks.install import ensure_configured
from triage.store import app_schema, inputs, repositories, runs

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
# GitHub lists runs by their creation, so a lost re-run of an older one takes a longer look back.
_DEEP_DAYS, _BETWEEN_DEEP_SWEEPS = 3, 6 * _HOUR
_BETWEEN_TRAININGS = 7 * _DAY
_SWEEPS_PER_SETTINGS_READ = 6
_QUIET_AFTER = 7 * _DAY
_RUNS_KEPT = 100 * _DAY


def sweep(site: RepoTask, days: int = 0) -> None:
    """Pick up the runs whose events were lost."""
    began, home, table = datetime.now(UTC), site.home, app_schema.runs.c
    if not home.has_history:
        return
    site.defer_if_rate_limit_low()
    now_and_then = _SWEEPS_PER_SETTINGS_READ * timedelta(seconds=site.service.config.sweep_seconds)
    with site.database.reading() as connection:
        is_busy = runs.any_run(connection, site.repo, table.created > began - _QUIET_AFTER)
    # Most repositories of a large installation are quiet, and they share its budget.
    if is_busy or days or not home.swept:
        ensure_configured(site, began - now_and_then)
    elif began - home.swept < now_and_then:
        return
    since = min(home.swept or home.live_since, began) - _HOUR - days * _DAY
    found = unread_attempts(site.collector, max(since, began - 30 * _DAY))
    unread = {(each.run, each.attempt): each.created for each in found}
    with site.database.reading() as connection:
        for run in runs.runs_where(connection, site.repo, ~table.is_read):
            unread[run.id, run.attempt] = run.created
    for run_id, attempt in sorted(unread, key=lambda key: (unread[key], key)):
        if unread[run_id, attempt] < home.live_since:
            site.enqueue("past-run", id=run_id, attempt=attempt)
        else:
            site.enqueue("run", id=run_id, attempt=attempt, ask_github=True)
    site.change(swept=began)
    site.enqueue("sweep", _BETWEEN_DEEP_SWEEPS.total_seconds(), days=_DEEP_DAYS)
    site.enqueue("issues", (_HOUR if is_busy else _DAY).total_seconds())
    site.enqueue("prune", _DAY.total_seconds())
    if report.is_due(site):
        site.enqueue("report")
    if site.settings.model and began - (home.trained or began - _RUNS_KEPT) >= _BETWEEN_TRAININGS:
        site.enqueue("train")


def prune(site: RepoTask) -> None:
    now = datetime.now(UTC)
    with site.database.writing() as connection:
        repo = repositories.hold(connection, site.repo)
        inputs.prune(connection, repo, now - site.settings.keep_logs_days * _DAY)
        runs.prune(connection, repo, now - _RUNS_KEPT)


def train(site: RepoTask) -> None:
    """With too few examples, the model stays as it was."""
    # Imported here: scikit-learn is slow to load, and few repositories opt in.
    from classifiers.learning.example import TrainingError
    from classifiers.learning.fit import fit
    from classifiers.learning.model_file import save_model
    from triage.analysis.training import example_of
    from triage.history.examples import labelled_jobs

    site.change(trained=datetime.now(UTC))
    known = labelled_jobs(site.service.config.db, site.repo.name)
    try:
        model, trial = fit([example_of(job, verdict) for job, verdict in known])
    except TrainingError as error:
        telemetry.note("no model trained", repo_id=site.repo.id, why=str(error))
        return
    with TemporaryDirectory() as folder:
        save_model(model, path := Path(folder, "model.npz"))
        site.change(model=path.read_bytes())
    telemetry.note("model trained", repo_id=site.repo.id, precision=trial.precision)
