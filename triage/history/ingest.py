"""Records one job, or one run, from files on disk, for `triage ingest` and `classify --db`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from triage.analysis.pipeline import Classifier, PathProgress, refusal, with_progress
from triage.analysis.results import Classification, JobResult
from triage.core.context import ANY_WORKFLOW, JobContext
from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.history.cache import HistoryCache
from triage.history.environment_changes import add_environment_changes
from triage.history.last_green_log import compare_with_green_log
from triage.history.preview import Preview
from triage.history.record import PreparedJob, prepare, record
from triage.history.refresh import decide_in_memory, job_result
from triage.inputs import open_source
from triage.store import repositories
from triage.store.database import Database
from triage.store.temporary_copy import temporary_copy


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
    may_share_name: bool = False
    """The name may be that of other jobs too, so other content for a stored attempt is refused."""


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
    prepared_jobs, classification = _prepare_jobs(paths, context, classifier, progress)
    if not prepared_jobs:
        return classification
    with database.writing() as connection:
        repo = repositories.lock(connection, options.repo)
        repo = repositories.set_branches(connection, repo, options.default_branch, options.watched)
        if options.merged and context.pr:
            repositories.mark_merged(connection, repo, context.pr)
        recorded = [
            record(connection, repo, job_context, prepared, options.next_attempt)
            for job_context, prepared in prepared_jobs
        ]
        if options.may_share_name and not all(has_this_content for _, has_this_content in recorded):
            raise InputError(
                f"this attempt of {context.name} is recorded with other files. Give all of a job's "
                "files in one call, and each job of a matrix its own --job"
            )
    with database.reading() as connection:
        classification.jobs = _results(HistoryCache(connection, repo), recorded, prepared_jobs)
    return classification


def classify_with_history(
    database: Database,
    paths: Sequence[str],
    options: IngestOptions,
    context: JobContext,
    classifier: Classifier,
    progress: PathProgress | None = None,
) -> Classification:
    """Return what `ingest` would with the stored branches, but only read the database."""
    prepared_jobs, classification = _prepare_jobs(paths, context, classifier, progress)
    if not prepared_jobs:
        return classification
    # Without --job, the name of a job whose log gives none is only the path of that log.
    prepared_jobs = [
        (each if context.name or job.result.job.name else replace(each, workflow=ANY_WORKFLOW), job)
        for each, job in prepared_jobs
    ]
    with ExitStack() as stack:
        connection = logs = stack.enter_context(database.reading())
        if not database.has_current_schema:
            copy = stack.enter_context(temporary_copy(database, options.repo))
            connection = stack.enter_context(copy.reading())
        (repo,) = repositories.find(connection, options.repo)
        preview = Preview(connection, logs, repo, prepared_jobs, options.next_attempt)
        classification.jobs = _results(preview, preview.recorded, prepared_jobs)
    return classification


def _prepare_jobs(
    paths: Sequence[str], context: JobContext, classifier: Classifier, progress: PathProgress | None
) -> tuple[list[tuple[JobContext, PreparedJob]], Classification]:
    """Return the jobs in these paths, and a classification that has only the refusals."""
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
            return [], classification
        for path, files, job_context in _group_into_jobs(opened, context):
            try:
                tracked = with_progress(files, path, progress)
                prepared = prepare(path, tracked, job_context, classifier)
                name = job_context.name or prepared.result.job.name or safe_line(path)
                prepared_jobs.append((replace(job_context, name=name), prepared))
            except Exception as error:
                classification.refusals.append(refusal(path, error))
    return prepared_jobs, classification


def _results(
    history_cache: HistoryCache,
    recorded: list[tuple[int, bool]],
    prepared_jobs: list[tuple[JobContext, PreparedJob]],
) -> list[JobResult]:
    for job_id, _ in recorded:
        # A job that was already stored may have a stale verdict.
        decide_in_memory(history_cache, job_id)
    results = []
    for (job_id, has_this_content), (_, prepared) in zip(recorded, prepared_jobs, strict=True):
        result = job_result(history_cache, job_id)
        add_environment_changes(history_cache, job_id, result)
        compare_with_green_log(history_cache, job_id, result)
        result.job.source = prepared.result.job.source
        if not has_this_content:
            result.job.warnings.append("this attempt is recorded with other content, which stays")
        results.append(result)
    return results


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
