"""Stores a job with its failures and files, or replaces them when it is read again.

`prepare` does the slow work without a database, so that the transaction of `record` is short.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress

from classifiers.rule import Rule
from triage.analysis.pipeline import Classifier
from triage.analysis.results import Diagnosis, JobResult
from triage.core.clean_log import clean_chunks
from triage.core.context import JobContext, Repository
from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.environment.reader import EnvironmentReader
from triage.history.cache import HistoryCache
from triage.history.evidence import BASE_FIX_WINDOW
from triage.history.refresh import decide_job, update_after_recording
from triage.readers.log.passes import read_passes
from triage.readers.log.sessions import SessionReader
from triage.store import clusters, codec, inputs, jobs, rule_sets, stale, test_sets
from triage.store.database import Connection


@dataclass(slots=True)
class PreparedJob:
    """Everything that is stored from a job's files."""

    result: JobResult
    packages: dict[str, str]
    """The versions of packages, drivers and tools that its log shows."""
    tests: test_sets.PackedTests | None
    """The tests that it ran, if its files name those that passed."""
    failures: jobs.PackedFailures
    files: list[inputs.CompressedFile] = field(default_factory=list)
    own_rules: tuple[Rule, ...] = ()


def prepare(
    source: str, files: JobFiles, context: JobContext, classifier: Classifier
) -> PreparedJob:
    """Analyse a job's files, and redact and compress them for `record`."""
    prepared = analyse(source, files, context, classifier)
    job, prepared.own_rules = prepared.result.job, classifier.rules.own_rules
    failures = [*job.failures, *(each.shown for each in prepared.result.failures)]
    log_lines = [each.line_number for each in failures if each.line_number and not each.document]
    log_lines += (line.line_number for each in prepared.result.failures for line in each.candidates)
    for document in filter(None, [files.log, *files.artifacts]):
        is_log = document is files.log
        try:
            prepared.files.append(inputs.pack(document, is_log, log_lines if is_log else ()))
        except InputError as error:
            job.warnings.append(safe_line(f"{document.name} was not stored: {error}"))
    return prepared


def analyse(
    source: str, files: JobFiles, context: JobContext, classifier: Classifier
) -> PreparedJob:
    """Read a job's failures, package versions and tests. Only `prepare` adds files and rules."""
    result = classifier.diagnose(source, files, context.conclusion, context.from_fork)
    passed, environment = result.job.passed_tests, EnvironmentReader()
    if files.log:
        sessions = SessionReader()
        # If the log is damaged, `diagnose` has already added a warning.
        with suppress(InputError):
            for chunk in clean_chunks(files.log.chunks()):
                environment.feed(chunk)
                read_passes(chunk, passed)
                sessions.feed(chunk)
            result.job.finished_sessions = sessions.finished_sessions(result.job.failures)
    failed = {failure.test for failure in result.job.failures if failure.test}
    tests = test_sets.pack(passed | failed) if passed else None
    packages = environment.finish(result.job.failures)
    return PreparedJob(result, packages, tests, jobs.pack_failures(result))


def record(
    connection: Connection,
    repo: Repository,
    context: JobContext,
    prepared: PreparedJob,
    next_attempt: bool = False,
) -> tuple[int, bool]:
    """Store a job unless that attempt is stored already. The repository must be locked.

    Return the job's id, and whether the job with that id has this content. With `next_attempt`,
    new content becomes the attempt after the last stored one, whatever `context` says.
    """
    context, stored = find_attempt(connection, repo, context, prepared, next_attempt)
    if stored:
        return stored
    digest = _digest(context, prepared)
    test_set = test_sets.save(connection, repo, prepared.tests) if prepared.tests else None
    result, packages = prepared.result, prepared.packages
    rule_set = rule_sets.save(connection, repo, prepared.own_rules)
    job_id = jobs.add(
        connection, repo, context, result, prepared.failures, digest, packages, test_set, rule_set
    )
    inputs.save(connection, job_id, prepared.files)
    update_after_recording(connection, repo, job_id)
    return job_id, True


def find_attempt(
    connection: Connection,
    repo: Repository,
    context: JobContext,
    prepared: PreparedJob,
    next_attempt: bool,
) -> tuple[JobContext, tuple[int, bool] | None]:
    """Return the context to record the job with and, if it is stored, what `record` returns."""
    digest, attempts = _digest(context, prepared), jobs.attempts(connection, repo, context)
    for other in attempts:
        is_same = other.digest == digest if next_attempt else other.attempt == context.attempt
        if is_same:
            return context, (other.id, other.digest == digest)
    if next_attempt and attempts:
        if any(other.time > context.time for other in attempts):
            raise InputError(
                "a later attempt of this job is recorded: say which this is with --attempt"
            )
        context = replace(context, attempt=max(other.attempt for other in attempts) + 1)
    return context, None


def _digest(context: JobContext, prepared: PreparedJob) -> str:
    return f"{inputs.digest_of(prepared.files)} {context.conclusion}"


def replace_files(
    connection: Connection, repo: Repository, job_id: int, prepared: PreparedJob
) -> None:
    """Replace a stored job's files and failures, because more of its files have arrived."""
    inputs.drop(connection, job_id)
    inputs.save(connection, job_id, prepared.files)
    rule_sets.assign(connection, repo, job_id, prepared.own_rules)
    replace_result(connection, repo, job_id, prepared)


def replace_result(
    connection: Connection, repo: Repository, job_id: int, new: PreparedJob | JobResult
) -> None:
    """Replace a stored job's failures, keeping maintainers' corrections, merges and splits.

    Given only a `JobResult`, the job keeps its stored package versions and test set.
    """
    stored = jobs.load(connection, job_id)
    if isinstance(new, PreparedJob):
        result, packages = new.result, new.packages
        test_set = test_sets.save(connection, repo, new.tests) if new.tests else None
    else:
        result, packages, test_set = new, stored.packages, stored.test_set
    is_same_setup = packages == stored.packages and test_set == stored.test_set
    if is_same_setup and _stored_facts(result) == _stored_facts(stored.result):
        # Decide it all the same: this release's verdict table may differ from the last one's.
        decide_job(HistoryCache(connection, repo), job_id)
        return

    old, context = stored.result.failures, stored.context
    flaked = (each.failure.test for each in compress(old, stored.proves_flake))
    stale.mark_all(
        connection, repo, "subject", jobs.count_subjects(flaked, context.leg), context.time
    )
    kept_clusters = _clusters_to_keep(connection, repo, old, result.failures)
    changed = replace(stored, result=result, packages=packages, test_set=test_set)
    packed = new.failures if isinstance(new, PreparedJob) else jobs.pack_failures(result)
    jobs.replace_result(connection, repo, changed, packed, kept_clusters)
    update_after_recording(connection, repo, job_id)
    stale.mark(connection, repo, "preexisting", context.leg, context.time - BASE_FIX_WINDOW)


def pair_failures(
    old: Sequence[tuple[str | None, str]], new: Sequence[tuple[str | None, str]]
) -> dict[int, int]:
    """Pair the failures from two analyses of one job, each given as its test and error line.

    Return a map from new positions to old ones. Failures are paired in order, first those with
    the same test and line, and then those with only the same test.
    """
    pairs: dict[int, int] = {}
    for key_length in (2, 1):
        unpaired = defaultdict(list)
        for position in sorted(set(range(len(old))) - set(pairs.values()), reverse=True):
            unpaired[old[position][:key_length]].append(position)
        for position, failure in enumerate(new):
            if position not in pairs and (candidates := unpaired[failure[:key_length]]):
                pairs[position] = candidates.pop()
    return pairs


def _clusters_to_keep(
    connection: Connection, repo: Repository, old: list[Diagnosis], new: list[Diagnosis]
) -> dict[int, str]:
    """Return, by position, the cluster that each new failure takes over from its old self.

    A failure whose error line has changed leaves its cluster, unless a maintainer edited that.
    """
    pairs = pair_failures(
        [(each.failure.test, each.unranked.line) for each in old],
        [(each.failure.test, each.unranked.line) for each in new],
    )
    rows = clusters.ClusterRows(connection, repo)
    rows.load({each.cluster for each in old if each.cluster})
    kept = {}
    for position, old_position in pairs.items():
        before = old[old_position]
        cluster = rows.get(before.cluster) if before.cluster else None
        if cluster and (cluster.pinned or before.unranked.line == new[position].unranked.line):
            kept[position] = cluster.id
    return kept


def _stored_facts(result: JobResult) -> object:
    """Return what is stored of a result apart from its verdicts, for comparing two results."""
    failures = [(codec.facts_of(each), each.signature) for each in result.failures]
    return failures, result.job.warnings, result.job.finished_sessions
