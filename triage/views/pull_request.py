"""What the checks of a commit mean for the author of its pull request."""

from classifiers.verdict import EXCUSED, NEEDING_A_LOOK, Attribution, Verdict
from triage.analysis.results import Diagnosis, JobResult
from triage.environment.matrix import failing_matrix_values
from triage.views.checks import Checks
from triage.views.findings import Finding, Summary
from triage.views.quarantined import QuarantineNotes


class PullRequestSummary(Summary):
    """A summary that also knows GitHub's state of each job. The PR comment is made from it."""

    def __init__(self, checks: Checks, quarantine: QuarantineNotes | None = None) -> None:
        self.checks, self.quarantine = checks, quarantine or QuarantineNotes()
        self._check_of = {
            id(each): check for check in checks.failed for each in check.result.failures
        }
        super().__init__(checks.classification)
        new = self.by_attribution[Attribution.NEW]
        new.sort(key=_fails_on_other_prs)
        # The names of the jobs and workflows that never got to run their tests.
        self.untested = [
            check.result.job.name or ""
            for check in checks.failed
            if not (check.has_since_passed or check.is_allowed) and self._is_untested(check.result)
        ]
        # The list keeps a PR from looking safe to merge, and one with a new failure never does.
        if not new:
            self.untested += checks.not_run

    def attribution_of(self, verdict: Verdict) -> Attribution:
        attribution = verdict.attribution
        is_downstream = attribution is Attribution.UNEXPLAINED and verdict.cause == "downstream"
        # The job that made it fail may be one that we have not read yet, or never will.
        if is_downstream and (self.checks.running or self.checks.ignored):
            return Attribution.CANCELLED
        return attribution

    @property
    def listed_findings(self) -> list[Finding]:
        """The findings that the comment lists, in its order."""
        attributions = (*NEEDING_A_LOOK, *EXCUSED)
        return [finding for each in attributions for finding in self.by_attribution[each]]

    @property
    def needs_a_look(self) -> bool:
        return any(self.by_attribution[each] for each in NEEDING_A_LOOK)

    @property
    def other_prs_have_all_new_failures(self) -> bool:
        return all(map(_fails_on_other_prs, self.by_attribution[Attribution.NEW]))

    @property
    def is_worth_a_comment(self) -> bool:
        """Whether to post a comment on a pull request that has none yet."""
        members = (each for finding in self.listed_findings for each in finding.members)
        # A PR that quarantines its own break is green, so only a comment shows it to a reviewer.
        return bool(self.quarantine.added) or any(map(self._is_worth_a_comment, members))

    def job_urls(self, finding: Finding) -> dict[str, str | None]:
        """Return the URL of each of the finding's jobs, by the job's name."""
        checks = (self._check_of[id(member)] for member in finding.members)
        return {check.result.job.name or "": check.job.url for check in checks}

    def only_on(self, finding: Finding) -> str | None:
        """Return the matrix values that the finding's jobs have and no passing job has."""
        # Which job a flake or an infra fault hits is chance.
        verdict, jobs = finding.example.verdict, self.job_urls(finding)
        if verdict.outcome in ("flaky", "infra") or verdict.intermittent:
            return None
        # The comment names the jobs, and the name of a single one has all its values.
        return failing_matrix_values(jobs, self.checks.passed) if len(jobs) > 1 else None

    def is_only_in_merge_queue(self, finding: Finding) -> bool:
        return all(self._check_of[id(member)].run.queue for member in finding.members)

    def left_jobs_untested(self, finding: Finding) -> bool:
        return not {*self.job_urls(finding), *finding.downstream}.isdisjoint(self.untested)

    def _is_untested(self, result: JobResult) -> bool:
        """Return whether something other than a new failure kept the job from its tests."""
        if (worst := result.worst) is None or result.job.ran_to_end:
            return False
        if result.is_downstream:
            # A gate only checks the results of other jobs, so it has no tests to miss.
            is_gate = worst.failure.kind == "downstream"
            cause = result.caused_by and result.caused_by.worst
            follows_new_failure = cause and cause.verdict.attribution is Attribution.NEW
            return not (is_gate or follows_new_failure)
        attribution = self.attribution_of(worst.verdict)
        if attribution is Attribution.CANCELLED or result.outcome == "infra":
            return True
        has_infra = any(each.verdict.outcome == "infra" for each in result.failures)
        failed_outside_tests = worst.failure.test is None and worst.verdict.cause != "lint"
        stopped_early = failed_outside_tests and not worst.failure.passed_on_retry
        looks_harmless = attribution in (*EXCUSED, Attribution.INTERMITTENT)
        return looks_harmless and (has_infra or stopped_early)

    def _is_worth_a_comment(self, diagnosis: Diagnosis) -> bool:
        check, verdict = self._check_of[id(diagnosis)], diagnosis.verdict
        if check.is_allowed or check.may_prove_allowed:
            return False
        if not check.job.is_red:
            return verdict.attribution is Attribution.NEW
        # GitHub withholds secrets from forks, so nothing is wrong.
        is_fork_without_secret = verdict.cause == "credentials" and check.run.fork_owner is not None
        # A job that checks the results of other jobs also fails when the run is cancelled.
        follows_cancel = verdict.cause == "downstream" and check.run.conclusion != "failure"
        return not (is_fork_without_secret or follows_cancel or check.has_since_passed)


def _fails_on_other_prs(finding: Finding) -> bool:
    """Return whether other PRs have had every failure of the finding since the same update."""
    change = finding.environment_change
    return bool(change and change.other_prs) and not failures_only_on_this_pr(finding)


def failures_only_on_this_pr(finding: Finding) -> list[Diagnosis]:
    """For a finding that other PRs have had since an update, return the members that they lack.

    These may be the PR's own bugs, which would otherwise be blamed on the update.
    """
    if not (finding.environment_change and finding.environment_change.other_prs):
        return []
    shared = {
        (each.cluster, each.failure.test)
        for each in finding.members
        if (change := each.environment_change) and change.suspect and not change.doubt
    }
    return [each for each in finding.members if (each.cluster, each.failure.test) not in shared]
