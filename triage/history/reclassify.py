"""Run today's readers, rules and model over stored jobs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlalchemy import Connection, select

from triage.analysis.pipeline import Classifier
from triage.analysis.results import JobResult
from triage.core.context import Repository
from triage.core.failure import Failure, InputError
from triage.history.amend import revise
from triage.history.record import Reading, read
from triage.history.refresh import refresh_batch, refresh_verdicts
from triage.history.revisions import Revision, compare, verdicts_of
from triage.store import inputs, jobs, repositories, schema
from triage.store.database import Database
from triage.store.jobs import StoredJob


@dataclass(frozen=True, slots=True)
class Selection:
    repo: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    verdict: str | None = None
    cluster: str | None = None


@dataclass(slots=True)
class Reclassification:
    jobs: int = 0
    without_files: int = 0
    """Jobs whose files are pruned, so that only rules and model could be run again."""
    revisions: list[Revision] = field(default_factory=list)


def reclassify(
    database: Database,
    selection: Selection,
    classifier: Classifier,
    dry_run: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Reclassification:
    """Each job is one transaction, so an interruption loses nothing and a second run finishes."""
    outcome = Reclassification()
    for repo in refresh_verdicts(database, selection.repo):
        with ExitStack() as stack:
            # A dry run does the same work in one transaction, which it never commits.
            shared = stack.enter_context(database.writing(commit=False)) if dry_run else None

            def connect(shared: Connection | None = shared) -> AbstractContextManager[Connection]:
                return nullcontext(shared) if shared else database.writing()

            _reclassify_repository(connect, repo, selection, classifier, outcome, progress)
    return outcome


def _reclassify_repository(
    connect: Callable[[], AbstractContextManager[Connection]],
    repo: Repository,
    selection: Selection,
    classifier: Classifier,
    outcome: Reclassification,
    progress: Callable[[int, int], None] | None,
) -> None:
    with connect() as connection:
        ids = _selected(connection, repo, selection)
        # Revising one job can change a later one before its own turn comes.
        before = {job_id: verdicts_of(jobs.load(connection, job_id)) for job_id in ids}
    for done, job_id in enumerate(ids, 1):
        with connect() as connection:
            stored, files = jobs.load(connection, job_id), inputs.load(connection, job_id)
        reading = _read_again(stored, files, classifier)
        with connect() as connection:
            revise(connection, repositories.lock(connection, repo.name), job_id, reading)
        outcome.jobs += 1
        outcome.without_files += not files
        if progress:
            progress(done, len(ids))
    while True:
        with connect() as connection:
            if not refresh_batch(connection, repositories.lock(connection, repo.name)):
                break
    with connect() as connection:
        for job_id in ids:
            outcome.revisions += compare(repo, jobs.load(connection, job_id), before[job_id])


def _selected(connection: Connection, repo: Repository, selection: Selection) -> list[int]:
    job, failure, signature = schema.jobs.c, schema.failures.c, schema.signatures.c
    failed = select(failure.job_id).where(failure.repo_id == repo.id)
    conditions = []
    if selection.since:
        conditions.append(job.time >= selection.since)
    if selection.until:
        conditions.append(job.time <= selection.until)
    if selection.verdict == "passed":
        conditions.append(job.verdict == "passed")
    elif selection.verdict:
        conditions.append(job.id.in_(failed.where(failure.verdict == selection.verdict)))
    if selection.cluster:
        members = select(signature.id).where(signature.cluster == selection.cluster)
        conditions.append(job.id.in_(failed.where(failure.signature_id.in_(members))))
    return jobs.ids_where(connection, repo, *conditions)


def _read_again(
    stored: StoredJob, files: list[inputs.Packed], classifier: Classifier
) -> Reading | JobResult:
    """Only whole files may take a failure away. Otherwise the stored failures are judged again."""
    old, context = stored.result.job, stored.context
    fresh: list[Failure] = []
    try:
        if files:
            reading = read(old.source, inputs.as_bundle(files), context, classifier)
            is_whole = not any(file.is_cut for file in files) and not old.warnings
            if is_whole and not reading.result.job.warnings:
                return reading
            fresh = reading.result.job.failures
    except InputError:
        fresh = []
    by_place = {(failure.test, failure.line_number): failure for failure in fresh}
    kept = [by_place.pop((f.test, f.line_number), f) for f in old.failures]
    tests = {failure.test for failure in kept}
    kept += [failure for failure in by_place.values() if failure.test and failure.test not in tests]
    result = classifier.diagnose_failures(replace(old, failures=kept), context.from_fork)
    for before, after in zip(stored.result.failures, result.failures, strict=False):
        # Release 0.1.0 stored the shown line in place of the line that it had fingerprinted.
        if after.failure is before.failure:
            after.signature = before.signature
    return result
