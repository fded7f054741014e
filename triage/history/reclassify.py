"""Runs the current readers, rules and model over stored jobs, and lists the changed verdicts."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

from classifiers.rulebook import RuleBook, built_in_rules
from classifiers.verdict import Verdict
from triage.analysis.headlines import may_be_ranked
from triage.analysis.pipeline import Classifier
from triage.analysis.results import JobResult
from triage.core.context import JobContext, Repository
from triage.core.failure import Failure, InputError
from triage.history.record import PreparedJob, analyse, pair_failures, replace_result
from triage.history.refresh import refresh_verdicts
from triage.store import inputs, jobs, repositories, rule_sets
from triage.store.database import Database
from triage.store.jobs import StoredJob
from triage.store.related_jobs import RelatedJobs
from triage.store.temporary_copy import temporary_copy


@dataclass(frozen=True, slots=True)
class Selection:
    """Which jobs to reclassify. A job must match every field that is set."""

    repo: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    verdict: str | None = None
    cluster: str | None = None


@dataclass(frozen=True, slots=True)
class Revision:
    """A failure whose verdict changed. `old` is None if it is new, and `new` if it is gone."""

    repo: str
    context: JobContext
    test: str | None
    line: str
    cluster: str | None
    old: Verdict | None
    new: Verdict | None


@dataclass(slots=True)
class Reclassification:
    jobs: int = 0
    without_files: int = 0
    """How many of the jobs have had their files pruned, so that only rules and model ran again."""
    without_rules: int = 0
    """How many more jobs were left as they are, because their rules were not stored."""
    revisions: list[Revision] = field(default_factory=list)


def reclassify(
    database: Database,
    selection: Selection,
    classifier: Classifier,
    dry_run: bool = False,
    progress: Callable[[int, int], None] | None = None,
    keep_rules: bool = False,
) -> Reclassification:
    """Reclassify each job in its own transaction, so that a second run resumes after a stop.

    A dry run does that to a temporary copy, and only reads `database`. With `keep_rules`, each job
    gets the user's rules that it was last classified with, in place of those of `classifier`.
    """
    with_rules = lru_cache(maxsize=16)(lambda rules: classifier.with_rules(RuleBook(rules)))
    summary = Reclassification()
    filters = (selection.since, selection.until, selection.verdict, selection.cluster)
    with temporary_copy(database, selection.repo) if dry_run else nullcontext(database) as target:
        for repo in refresh_verdicts(target, selection.repo):
            with target.reading() as connection:
                ids = RelatedJobs(connection, repo).matching(*filters)
                # Saved first, because reclassifying one job can change the verdicts of a later one.
                before = {job_id: _verdicts(jobs.load(connection, job_id)) for job_id in ids}
            for done, job_id in enumerate(ids, 1):
                with target.reading() as connection, database.reading() as with_files:
                    stored, files = jobs.load(connection, job_id), inputs.load(with_files, job_id)
                    rules = rule_sets.of_job(connection, job_id) if keep_rules else ()
                if rules is None and _matched_own_rule(stored):
                    summary.without_rules += 1
                    continue
                chosen = with_rules(rules) if rules else classifier
                new = _analyse_again(stored, files, chosen)
                with target.writing() as connection:
                    locked = repositories.lock(connection, repo.name)
                    rule_sets.assign(connection, locked, job_id, chosen.rules.own_rules)
                    replace_result(connection, locked, job_id, new)
                summary.jobs += 1
                if not files:
                    summary.without_files += 1
                if progress:
                    progress(done, len(ids))
            refresh_verdicts(target, repo.name)
            with target.reading() as connection:
                for job_id, old in before.items():
                    summary.revisions += _revisions(repo, jobs.load(connection, job_id), old)
    return summary


def _matched_own_rule(stored: StoredJob) -> bool:
    """Return whether a user's rule matched. One that replaces a built-in rule has that one's id."""
    built_in = {(rule.id, rule.verdict, rule.cause) for rule in built_in_rules()}
    matched = filter(None, (each.evidence.rule for each in stored.result.failures))
    return any((rule.id, rule.verdict, rule.cause) not in built_in for rule in matched)


def _analyse_again(
    stored: StoredJob, files: list[inputs.CompressedFile], classifier: Classifier
) -> PreparedJob | JobResult:
    """Analyse the stored files. If they are truncated, damaged or pruned, keep every failure."""
    old, context = stored.result.job, stored.context
    found: list[Failure] = []
    if files:
        with suppress(InputError):
            prepared = analyse(old.source, inputs.unpack(files), context, classifier)
            was_complete = not any(file.is_cut for file in files) and not old.warnings
            if was_complete and not prepared.result.job.warnings:
                return prepared
            found = prepared.result.job.failures
    # Use the new version of each old failure that was found again, then add new failed tests.
    unmatched = {(each.test, each.line_number): each for each in found}
    failures = [unmatched.pop((each.test, each.line_number), each) for each in old.failures]
    tests = {each.test for each in failures}
    failures += [each for each in unmatched.values() if each.test and each.test not in tests]
    result = classifier.diagnose_failures(replace(old, failures=failures), context.from_fork)
    for before, after in zip(stored.result.failures, result.failures, strict=False):
        # Release 0.1.0 stored the shown line in place of the line that it had fingerprinted.
        if after.failure is before.failure:
            after.signature = before.signature
        # The ranker needs the log, so its earlier choice stays.
        if before.candidates and after.failure == before.failure and may_be_ranked(after):
            after.headline = before.headline
    return result


class _FailureVerdict(NamedTuple):
    """The little that is kept of a failure, so that all selected jobs fit in memory."""

    test: str | None
    line: str
    cluster: str | None
    verdict: Verdict


def _verdicts(stored: StoredJob) -> list[_FailureVerdict]:
    return [
        _FailureVerdict(each.failure.test, each.unranked.line, each.cluster, each.verdict)
        for each in stored.result.failures
    ]


def _revisions(repo: Repository, job: StoredJob, old: list[_FailureVerdict]) -> Iterator[Revision]:
    revision, new = partial(Revision, repo.name, job.context), _verdicts(job)
    pairs = pair_failures([each[:2] for each in old], [each[:2] for each in new])
    # A change in only the reasons or the advice is no revision.
    essence = attrgetter("outcome", "cause", "preexisting")
    for position, (test, line, cluster, verdict) in enumerate(new):
        before = old[pairs[position]].verdict if position in pairs else None
        if before is None or essence(before) != essence(verdict):
            yield revision(test, line, cluster, before, verdict)
    for gone in sorted(set(range(len(old))) - set(pairs.values())):
        yield revision(*old[gone], None)
