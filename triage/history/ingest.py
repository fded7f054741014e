"""Records one job, or one run, from files on disk, for `triage ingest` and `classify --db`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from triage.analysis.pipeline import Classifier, PathProgress, refusal, with_progress
from triage.analysis.results import Classification
from triage.core.context import JobContext
from triage.core.document import JobFiles
from triage.core.safe_text import safe_line
from triage.history.cache import HistoryCache
from triage.history.environment_changes import add_environment_changes
from triage.history.last_green_log import compare_with_green_log
from triage.history.record import PreparedJob, prepare, record
from triage.history.refresh import decide_job, load_job_result
from triage.inputs import open_source
from triage.store import repositories
from triage.store.database import Database


@dataclass(frozen=True, slots=True)
class IngestOptions:
    repo: str
    default_branch: str | None = None
    watched: tuple[str, ...] | None = None
    """Patterns for the branches that count like the default branch. None keeps the stored ones."""
    merged: bool = False
    """The job's pull request has been merged."""
    next_attempt: bool = False
    """Record the job as the attempt after the last stored one."""
    keep: bool = True
    """If false, the jobs are decided as if recorded, and the transaction is rolled back."""


def ingest(
    database: Database,
    paths: Sequence[str],
    options: IngestOptions,
    context: JobContext,
    classifier: Classifier,
    progress: PathProgress | None = None,
) -> Classification:
    """Record the jobs in these paths, and return their verdicts.

    If any path cannot be opened, nothing is recorded: a job that lacks one of its files could
    look better than it is.
    """
    classification = Classification()
    prepared_jobs: list[tuple[JobContext, PreparedJob]] = []
    with ExitStack() as stack:
        opened: list[tuple[str, JobFiles]] = []
        for path in paths:
            try:
                opened += [(path, files) for files in stack.enter_context(open_source(path))]
            except Exception as error:
                classification.refusals.append(refusal(path, error))
        if classification.refusals:
            return classification
        for path, files, job_context in _group_into_jobs(opened, context):
            try:
                tracked = with_progress(files, path, progress)
                prepared = prepare(path, tracked, job_context, classifier)
                name = job_context.name or prepared.result.job.name or safe_line(path)
                prepared_jobs.append((replace(job_context, name=name), prepared))
            except Exception as error:
                classification.refusals.append(refusal(path, error))
    if not prepared_jobs:
        return classification

    with database.writing(commit=options.keep) as connection:
        repo = repositories.lock(connection, options.repo)
        repo = repositories.set_branches(connection, repo, options.default_branch, options.watched)
        if options.merged and context.pr:
            repositories.mark_merged(connection, repo, context.pr)
        recorded = [
            record(connection, repo, job_context, prepared, options.next_attempt)
            for job_context, prepared in prepared_jobs
        ]
        for job_id, _ in recorded:
            # A job that was already stored may have a stale verdict.
            decide_job(HistoryCache(connection, repo), job_id)
        for (job_id, has_this_content), (_, prepared) in zip(recorded, prepared_jobs, strict=True):
            result = load_job_result(connection, repo, job_id)
            history_cache = HistoryCache(connection, repo)
            add_environment_changes(history_cache, job_id, result)
            compare_with_green_log(history_cache, job_id, result)
            result.job.source = prepared.result.job.source
            if not has_this_content:
                warning = "this attempt is recorded with other content, which stays"
                result.job.warnings.append(warning)
            classification.jobs.append(result)
    return classification


def _group_into_jobs(
    opened: list[tuple[str, JobFiles]], context: JobContext
) -> list[tuple[str, JobFiles, JobContext]]:
    """Make one job of a single log and any result files, or else a named job of each log."""
    logs = [(path, files) for path, files in opened if files.log]
    if len(logs) <= 1:
        path, main = (logs or opened)[0]
        artifacts = [document for _, files in opened for document in files.artifacts]
        warnings = [warning for _, files in opened for warning in files.warnings]
        return [(path, replace(main, artifacts=artifacts, warnings=warnings), context)]
    found = []
    times_used: Counter[str] = Counter()
    for path, files in opened:
        name = safe_line(" / ".join(filter(None, (context.name, files.name or path))))
        times_used[name] += 1
        if times_used[name] > 1:
            name = f"{name} #{times_used[name]}"
        # The one conclusion that the caller gave cannot be that of every job.
        found.append((path, files, replace(context, name=name, conclusion=None)))
    return found
