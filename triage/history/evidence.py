"""Collects what the repository's other jobs show about a job's failures, for the verdict table.

Only jobs of the same *leg* are compared: the same workflow, job name and matrix values.
"""

from dataclasses import replace
from datetime import timedelta
from functools import cached_property

from classifiers.evidence import BaseResult, Correction, Flake, History, LaterPass, WatchedFailures
from classifiers.flakes import FLAKE_WINDOW, flakes_that_excuse, is_proven_for_repository
from triage.analysis.results import Diagnosis
from triage.blame.relevance import ChangedFiles
from triage.core.context import ANY_WORKFLOW, JobContext
from triage.core.names import NameIndex
from triage.environment.difference import VersionChange, changed_versions, relevant_changes
from triage.fingerprint.match import match
from triage.fingerprint.signature import VERSION
from triage.fingerprint.version_1 import current_signature
from triage.history.cache import HistoryCache
from triage.history.flips import LegFlips
from triage.history.outcomes import JobOutcomes
from triage.history.timeline import DefaultBranchStreaks
from triage.store import past_failures, repositories
from triage.store.jobs import count_subjects, subject_of
from triage.store.old_signatures import times_of_same_failure

BASE_FIX_WINDOW = timedelta(days=14)
"""How long after a job a fix on its base is noticed. Without a limit, a fix revises all history."""
_MAX_PACKAGES_NAMED = 5


class EvidenceCollector:
    """Builds the `History` of each failure of one stored job."""

    def __init__(self, history_cache: HistoryCache, job_id: int) -> None:
        self._cache, self._repo = history_cache, history_cache.repo
        self._related = history_cache.related_jobs
        self._job = history_cache.job(job_id).stored
        self._context = self._job.context
        self._base_branch = self._context.base_branch or self._repo.default_branch
        self._changed_files = ChangedFiles(self._context.changed_files)
        self._tests = [each.failure.test for each in self._job.result.failures]
        history_cache.clusters.load(
            {each.cluster for each in self._job.result.failures if each.cluster}
        )
        self._corrected_tests: dict[int, NameIndex[str]] = {}
        self._changed_versions: dict[int, list[VersionChange]] = {}

    def history_of(self, diagnosis: Diagnosis) -> History:
        context, infra_cause = self._context, diagnosis.infra_cause
        cluster = self._cache.cluster(diagnosis.cluster) if diagnosis.cluster else None
        later_pass = self._later_pass(diagnosis)
        # A pass on the same code decides the verdict, so its many earlier flakes need no loading.
        passed_on_same_code = later_pass and not later_pass.changed_packages
        history = History(
            context.sha,
            context.time,
            context.pr,
            context.author,
            correction=self._correction(diagnosis) if cluster and cluster.pinned else None,
            later_pass=later_pass,
            flakes=() if passed_on_same_code else self._earlier_flakes(diagnosis),
            flake_fixed_at=cluster.fixed_at if cluster else None,
            base=self._base_result(diagnosis),
            attempts_in_a_row=self._attempts_in_a_row(diagnosis),
            cause_repeats=bool(infra_cause)
            and any(job.has_infra_cause(infra_cause) for job in self._adjacent_on_pr),
            changes_test=self._changed_files.changes_test_file(diagnosis.failure),
            changes_stack=self._changed_files.innermost_in_stack(diagnosis.failure) is not None,
            changes_only_documentation=self._changed_files.is_only_documentation,
            changes_environment=self._changed_files.changes_environment,
        )
        # Proven flakes outweigh a failure's rate, which costs the most to find.
        is_known_flake = flakes_that_excuse(replace(diagnosis.evidence, history=history))
        if not (passed_on_same_code or is_known_flake):
            history = replace(history, flakes_with_other_error=self._flakes_otherwise(diagnosis))
            if self._has_base:
                history = replace(history, on_watched_branches=self._watched_failures(diagnosis))
        # The streak costs queries, and matters only if something could excuse the failure.
        is_intermittent = (past := history.on_watched_branches) and past.is_intermittent
        if history.flakes or history.correction or diagnosis.evidence.suggestion or is_intermittent:
            streak = self._streaks.of(diagnosis.failure.test)
            history = replace(history, default_branch_streak=streak)
        return history

    def _correction(self, diagnosis: Diagnosis) -> Correction | None:
        """Return the latest correction that covers this test and leg. `real` covers them all."""
        leg, test = self._context.leg, diagnosis.failure.test
        for row in self._cache.corrections(diagnosis.cluster or ""):
            if row.id not in self._corrected_tests:
                self._corrected_tests[row.id] = NameIndex((each, each) for each in row.subjects)
            has_leg = leg in row.legs or self._context.workflow == ANY_WORKFLOW
            covers = has_leg and bool(self._corrected_tests[row.id].find(test))
            if covers or row.verdict == "real":
                is_later = self._job.id > row.last_job_id
                return Correction(row.verdict, row.cause, row.who, row.time, covers, is_later)
        return None

    def _later_pass(self, diagnosis: Diagnosis) -> LaterPass | None:
        """Return a later pass on the same code, preferring one with the same package versions."""
        failure, trust_green = diagnosis.failure, not self._job.result.job.swallowed
        passes = []
        for job in self._others_on_commit:
            if _is_rerun(job.context, self._context) and job.has_passed(failure.test, trust_green):
                changes = self._versions_changed_in(job)
                named = tuple(map(str, relevant_changes(changes, failure)[:_MAX_PACKAGES_NAMED]))
                same_run = job.context.run == self._context.run
                passes.append(LaterPass(job.context.attempt, same_run, named))
        return min(passes, key=lambda each: bool(each.changed_packages), default=None)

    def _versions_changed_in(self, job: JobOutcomes) -> list[VersionChange]:
        other = job.stored
        if other.id not in self._changed_versions:
            self._changed_versions[other.id] = changed_versions(self._job.packages, other.packages)
        return self._changed_versions[other.id]

    def _attempts_in_a_row(self, diagnosis: Diagnosis) -> int:
        """Return how many consecutive attempts, including this one, have the same failure."""
        count, attempts = 1, self._other_attempts
        for step in (-1, 1):
            number = self._context.attempt + step
            while number in attempts and attempts[number].has_same_failure(diagnosis):
                count += 1
                number += step
        return count

    def _earlier_flakes(self, diagnosis: Diagnosis) -> tuple[Flake, ...]:
        """Return the recent flakes of the same test with a matching error."""
        if diagnosis.signature.is_generic or diagnosis.failure.passed_on_retry:
            return ()
        test = diagnosis.failure.test
        flakes, current = [], current_signature(diagnosis)
        for signature_id, group in self._flakes.find(test):
            other = self._cache.signature(signature_id)
            if other.version != VERSION:
                # An old signature may stand for several assertions, so each flake is compared.
                connection, subject = self._cache.connection, subject_of(test, self._context.leg)
                times = times_of_same_failure(connection, diagnosis, signature_id, other, subject)
                flakes += [flake for flake in group if flake.time in times.values()]
            elif match(current, other):
                flakes += group
        return tuple(flakes)

    def _flakes_otherwise(self, diagnosis: Diagnosis) -> bool:
        """Return whether the test is proven flaky with an error that is not this one."""
        if not diagnosis.failure.test or diagnosis.failure.passed_on_retry:
            return False
        return any(
            is_proven_for_repository(group)
            and (other := self._cache.signature(signature_id)).version == VERSION
            and not match(current_signature(diagnosis), other)
            for signature_id, group in self._flakes.find(diagnosis.failure.test)
        )

    def _watched_failures(self, diagnosis: Diagnosis) -> WatchedFailures | None:
        failure = diagnosis.failure
        if not failure.test or failure.passed_on_retry or diagnosis.infra_cause:
            return None
        branch = self._base_branch if self._repo.watches(self._base_branch) else None
        if (flips := self._flips.matching(diagnosis, branch)) is None:
            return None
        counts, last = flips.counts, flips.failed_runs[-1]
        return WatchedFailures(
            counts.failed,
            counts.runs,
            is_intermittent=flips.is_intermittent and not counts.is_streak_too_long,
            branches=tuple(sorted({run.branch for run in flips.failed_runs})),
            last_sha=last.sha,
            last_time=last.time,
        )

    def _base_result(self, diagnosis: Diagnosis) -> BaseResult | None:
        job = self._base_job
        if job is None or job.context.sha == self._context.sha:
            return None
        is_green = job.stored.state == "green"
        if is_green and diagnosis.infra_cause and (latest := self._base_job_even_if_void):
            # An older pass does not count once the base has had the same infra failure.
            is_green = not latest.has_infra_cause(diagnosis.infra_cause)
        base = BaseResult(self._base_branch, job.context.sha, green=is_green)
        if not job.has_same_failure(diagnosis):
            return base
        parent_pr = job.context.pr
        if parent_pr and not repositories.is_merged(self._cache.connection, self._repo, parent_pr):
            return replace(base, has_same_failure=True, unmerged_pr=parent_pr)
        newest = self._newest_on_base_branch
        is_fixed = False
        if newest and newest.context.time > job.context.time:
            is_fixed = newest.has_passed(diagnosis.failure.test)
        return replace(base, has_same_failure=True, since_fixed=is_fixed)

    @cached_property
    def _others_on_commit(self) -> list[JobOutcomes]:
        ids = self._related.on_commit(self._context.leg, self._context.sha)
        return [self._cache.job(each) for each in ids if each != self._job.id]

    @cached_property
    def _other_attempts(self) -> dict[int, JobOutcomes]:
        same_run = (job for job in self._others_on_commit if job.context.run == self._context.run)
        return {job.context.attempt: job for job in same_run}

    @cached_property
    def _adjacent_on_pr(self) -> list[JobOutcomes]:
        """The attempts and pushes of its pull request just before and just after this job."""
        if self._context.pr is None:
            return []
        own, attempts = self._context.attempt, self._other_attempts
        ids = self._related.adjacent_on_pr(self._context)
        adjacent_attempts = [attempts[n] for n in (own - 1, own + 1) if n in attempts]
        return [*adjacent_attempts, *map(self._cache.job, ids)]

    @cached_property
    def _flips(self) -> LegFlips:
        flips = LegFlips(self._cache, self._context.leg, self._context.time)
        flips.load(self._tests)
        return flips

    @cached_property
    def _streaks(self) -> DefaultBranchStreaks:
        return DefaultBranchStreaks(self._cache, self._tests, self._context.leg, self._context.time)

    @cached_property
    def _flakes(self) -> NameIndex[tuple[int, list[Flake]]]:
        """The recent flakes of its failed tests, in groups that share a signature id."""
        subjects, time = count_subjects(self._tests, self._context.leg), self._context.time
        groups = past_failures.latest_flakes(
            self._cache.connection, self._repo, subjects, time - FLAKE_WINDOW, time
        )
        self._cache.load_signatures(signature_id for _, signature_id in groups)
        return NameIndex(
            (name, (signature_id, group)) for (name, signature_id), group in groups.items()
        )

    @cached_property
    def _has_base(self) -> bool:
        context = self._context
        return bool(context.pr or context.base_branch or not self._repo.watches(context.branch))

    @cached_property
    def _base_job(self) -> JobOutcomes | None:
        return self._find_base_job(with_void=False) if self._has_base else None

    @cached_property
    def _base_job_even_if_void(self) -> JobOutcomes | None:
        return self._find_base_job(with_void=True)

    @cached_property
    def _newest_on_base_branch(self) -> JobOutcomes | None:
        until = self._context.time + BASE_FIX_WINDOW
        ids = self._related.on_branch(self._context.leg, self._base_branch, until)
        return self._cache.job(ids[0]) if ids else None

    def _find_base_job(self, with_void: bool) -> JobOutcomes | None:
        """Return the job on the tested base commit, or else the base branch's last before this run.

        A void job is one that was cancelled, or stopped by infra, before it tested anything.
        """
        leg, sha = self._context.leg, self._context.base_sha
        if sha:
            for job in map(self._cache.job, reversed(self._related.on_commit(leg, sha))):
                if with_void or job.stored.state != "void":
                    return job
        attempt_times = [job.context.time for job in self._other_attempts.values()]
        run_began = min([self._context.time, *attempt_times])
        # The base of a stacked pull request is a branch that itself runs as a pull request.
        with_prs = not self._repo.watches(self._base_branch)
        ids = self._related.on_branch(leg, self._base_branch, run_began, with_prs, with_void)
        return self._cache.job(ids[0]) if ids else None


def _is_rerun(later: JobContext, first: JobContext) -> bool:
    """Return whether, of two jobs on one commit, `later` ran later and tested the same code."""
    if later.run == first.run:
        return later.attempt > first.attempt
    for context in (later, first):
        # A pull request's run tests a merge with its base, so that base must be known. Events
        # such as `workflow_dispatch` have inputs, which may differ between the runs.
        is_known_merge = context.event == "pull_request" and context.base_sha
        if not (is_known_merge or context.event in (None, "push", "schedule", "merge_group")):
            return False
    return later.time > first.time and later.base_sha == first.base_sha
