"""The periodic tasks of a repository that sweeps queue: delete old data, and train a model."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.bot import telemetry
from triage.bot.context import RepoTask
from triage.store import commits, inputs, runs

_DAY = timedelta(days=1)
_RUNS_KEPT_FOR = 100 * _DAY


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
