"""`triage ingest`: the paths of one job, or of one run, into the store."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from triage.analysis.pipeline import Classifier, Progress, refusal, watched
from triage.analysis.results import Classification
from triage.core.context import JobContext
from triage.core.document import JobFiles
from triage.core.safe_text import safe_line
from triage.history.cache import HistoryCache
from triage.history.onset import add_shifts
from triage.history.record import prepare, record
from triage.history.refresh import decide_job, with_its_cause
from triage.inputs import open_source
from triage.store import repositories
from triage.store.database import Database


@dataclass(frozen=True, slots=True)
class Target:
    """Where jobs go, and what the caller knows beyond their context."""

    repo: str
    default_branch: str | None = None
    watched: tuple[str, ...] | None = None
    merged: bool = False
    next_attempt: bool = False
    keep: bool = True
    """If not, jobs are decided as though they were recorded, and the store stays as it was."""


def ingest(
    database: Database,
    paths: Sequence[str],
    target: Target,
    context: JobContext,
    classifier: Classifier,
    progress: Progress | None = None,
) -> Classification:
    """A job that lacks one of its files could look better than it is, so a refusal records none."""
    triage = Classification()
    with ExitStack() as stack:
        found: list[tuple[str, JobFiles]] = []
        for path in paths:
            try:
                found += [(path, bundle) for bundle in stack.enter_context(open_source(path))]
            except Exception as error:
                triage.refusals.append(refusal(path, error))
        readings = []
        for path, bundle, own in [] if triage.refusals else _as_jobs(found, context):
            try:
                reading = prepare(path, watched(bundle, path, progress), own, classifier)
                name = own.name or reading.result.job.name or safe_line(path)
                readings.append((replace(own, name=name), reading))
            except Exception as error:
                triage.refusals.append(refusal(path, error))
    if not readings:
        return triage
    with database.writing(commit=target.keep) as connection:
        repo = repositories.lock(connection, target.repo)
        repo = repositories.set_branches(connection, repo, target.default_branch, target.watched)
        if target.merged and context.pr:
            repositories.mark_merged(connection, repo, context.pr)
        recorded = [
            record(connection, repo, own, each, target.next_attempt) for own, each in readings
        ]
        for job_id, _ in recorded:
            # One that was recorded before may have gone stale since.
            decide_job(HistoryCache(connection, repo), job_id)
        for (job_id, is_ours), (_, reading) in zip(recorded, readings, strict=True):
            judged = with_its_cause(connection, repo, job_id)
            add_shifts(HistoryCache(connection, repo), job_id, judged)
            judged.job.source = reading.result.job.source
            if not is_ours:
                judged.job.warnings.append(
                    "this attempt is recorded with other content, which stays"
                )
            triage.jobs.append(judged)
    return triage


def _as_jobs(
    found: list[tuple[str, JobFiles]], context: JobContext
) -> list[tuple[str, JobFiles, JobContext]]:
    """One log and any result files are one job. Several logs are a job each, named for it."""
    logs = [(path, bundle) for path, bundle in found if bundle.log]
    if len(logs) <= 1:
        path, main = (logs or found)[0]
        artifacts = [document for _, bundle in found for document in bundle.artifacts]
        warnings = [warning for _, bundle in found for warning in bundle.warnings]
        return [(path, replace(main, artifacts=artifacts, warnings=warnings), context)]
    result = []
    names: dict[str, int] = {}
    for path, bundle in found:
        name = safe_line(" / ".join(filter(None, (context.name, bundle.name or path))))
        names[name] = names.get(name, 0) + 1
        name = name if names[name] == 1 else f"{name} #{names[name]}"
        # One conclusion cannot be that of every job.
        result.append((path, bundle, replace(context, name=name, conclusion=None)))
    return result
