"""Record one job. All slow work comes first, so that the transaction is short."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, select

from triage.analysis.pipeline import Classifier
from triage.analysis.results import JobResult
from triage.core.context import JobContext, Repository
from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.environment.reader import EnvironmentReader
from triage.history.refresh import update_after_recording
from triage.readers.log.clean import clean_chunks
from triage.readers.log.passes import read_passes
from triage.store import inputs, jobs, schema, test_sets


@dataclass(slots=True)
class Reading:
    """All that is taken from a job's files."""

    result: JobResult
    packages: dict[str, str] = field(default_factory=dict)
    tests: test_sets.PackedTests | None = None
    files: list[inputs.Packed] = field(default_factory=list)

    def observed(self, connection: Connection, repo: Repository) -> dict[str, object]:
        if self.tests:
            test_sets.save(connection, repo, self.tests)
        return {"packages": self.packages, "test_set": self.tests and self.tests.digest}


def read(source: str, bundle: JobFiles, context: JobContext, classifier: Classifier) -> Reading:
    judged = classifier.diagnose(source, bundle, context.conclusion, context.from_fork)
    reading = Reading(judged)
    passed, environment = judged.job.passed_tests, EnvironmentReader()
    try:
        for chunk in clean_chunks(bundle.log.chunks()) if bundle.log else ():
            environment.feed(chunk)
            read_passes(chunk, passed)
    except InputError:
        # The reader has already reported a damaged log whose job has other files.
        pass
    reading.packages = environment.finish(judged.job.failures)
    if passed:
        reading.tests = test_sets.pack(passed | {f.test for f in judged.job.failures if f.test})
    return reading


def prepare(source: str, bundle: JobFiles, context: JobContext, classifier: Classifier) -> Reading:
    reading = read(source, bundle, context, classifier)
    job = reading.result.job
    failures = [*job.failures, *(each.shown for each in reading.result.failures)]
    lines = [each.line_number for each in failures if each.line_number and not each.document]
    for document in filter(None, [bundle.log, *bundle.artifacts]):
        is_log = document is bundle.log
        try:
            reading.files.append(inputs.pack(document, is_log, lines if is_log else ()))
        except InputError as error:
            job.warnings.append(safe_line(f"{document.name} was not stored: {error}"))
    return reading


def record(
    connection: Connection,
    repo: Repository,
    context: JobContext,
    reading: Reading,
    next_attempt: bool = False,
) -> tuple[int, bool]:
    """The job's id, and whether what is stored under it is this content.

    With `next_attempt`, content that is new becomes the attempt after the last one stored.
    The repository must be locked.
    """
    table, digest = schema.jobs.c, f"{inputs.digest_of(reading.files)} {context.conclusion}"
    attempts = connection.execute(
        select(table.id, table.attempt, table.digest, table.time).where(
            table.repo_id == repo.id, table.run == context.run, table.leg == context.leg
        )
    ).all()
    for other in attempts:
        if other.digest == digest if next_attempt else other.attempt == context.attempt:
            return other.id, other.digest == digest
    if next_attempt and attempts:
        if any(other.time > context.time for other in attempts):
            raise InputError(
                "a later attempt of this job is recorded: say which this is with --attempt"
            )
        context = replace(context, attempt=max(other.attempt for other in attempts) + 1)
    observed = reading.observed(connection, repo)
    source = safe_line(reading.result.job.source)
    job_id = jobs.add(
        connection, repo, context, reading.result, digest=digest, source=source, **observed
    )
    inputs.save(connection, job_id, reading.files)
    update_after_recording(connection, repo, job_id)
    return job_id, True
