"""What a commit's findings mean for its author: is it my change?"""

from __future__ import annotations

from collections import defaultdict
from typing import Literal

from triage.analysis.results import Diagnosis, JobResult
from triage.environment.matrix import separating
from triage.render.words import count
from triage.views.findings import Finding, findings_of
from triage.views.pull_request import Checks

Standing = Literal["new", "unexplained", "doubtful", "broken", "flaky", "infra", "cancelled"]
NEEDING_A_LOOK: tuple[Standing, ...] = ("new", "unexplained", "doubtful")
EXCUSED: tuple[Standing, ...] = ("broken", "flaky", "infra")
_DOUBTS = {"first-oom", "changed-environment", "flake-in-changed-test"}


def only_here(finding: Finding) -> list[Diagnosis]:
    """A PR's own bug can hide among failures that other PRs have had since an update."""
    if not (finding.environment_change and finding.environment_change.other_prs):
        return []
    known = {(m.cluster, m.failure.test) for m in finding.members if _is_elsewhere(m)}
    return [each for each in finding.members if (each.cluster, each.failure.test) not in known]


def is_shared(finding: Finding) -> bool:
    """Whether other PRs have had all of it since the same update."""
    return bool(
        finding.environment_change and finding.environment_change.other_prs
    ) and not only_here(finding)


def _is_elsewhere(judged: Diagnosis) -> bool:
    return bool(
        judged.environment_change
        and judged.environment_change.suspect
        and not judged.environment_change.doubt
    )


class Standings:
    def __init__(self, checks: Checks) -> None:
        self.checks = checks
        self._check_of = {id(each): c for c in checks.failed for each in c.result.failures}
        self.of: dict[Standing, list[Finding]] = defaultdict(list)
        for finding in findings_of(checks.triage):
            # A doubt about one member must not hide behind another.
            doubted = (each for each in finding.members if self._standing(each) == "doubtful")
            if self._standing(finding.first) in EXCUSED:
                finding.first = next(doubted, finding.first)
            self.of[self._standing(finding.first)].append(finding)
        self.of["new"].sort(key=is_shared)
        self.untested = [
            check.result.job.name or ""
            for check in checks.failed
            if not check.has_since_passed and self._was_kept_from_testing(check.result)
        ]
        # Beside a new failure nothing looks safe anyway.
        self.untested += [] if self.of["new"] else checks.not_run

    @property
    def findings(self) -> list[Finding]:
        return [finding for kind in (*NEEDING_A_LOOK, *EXCUSED) for finding in self.of[kind]]

    @property
    def is_news(self) -> bool:
        """Whether it is worth a comment where there is none yet."""
        return any(self._is_news(member) for each in self.findings for member in each.members)

    def jobs(self, finding: Finding) -> dict[str, str | None]:
        """The name and URL of each."""
        found = (self._check_of[id(member)] for member in finding.members)
        return {check.result.job.name or "": check.job.url for check in found}

    def only_on(self, finding: Finding) -> str | None:
        """Which leg a flake or an infra fault strikes is chance."""
        if finding.first.verdict.outcome in ("flaky", "infra"):
            return None
        return separating(self.jobs(finding), self.checks.passed)

    def is_only_in_queue(self, finding: Finding) -> bool:
        return all(self._check_of[id(member)].run.queue for member in finding.members)

    def kept_from_testing(self, finding: Finding) -> bool:
        return not {*self.jobs(finding), *finding.downstream}.isdisjoint(self.untested)

    @property
    def icon(self) -> str:
        if self.of["new"]:
            return "❌"
        if self.of["unexplained"] or self.of["doubtful"] or self.untested or self.checks.ignored:
            return "⚠️"
        return "⏳" if self.checks.running or not self.checks.runs else "✅"

    def answer(self, change: str = "this PR") -> str:
        new, unexplained, doubtful = (len(self.of[kind]) for kind in NEEDING_A_LOOK)
        parts: list[str] = []

        def add(number: int, singular: str, plural: str, noun: str = "failure") -> None:
            if number:
                subject = count(number, "other" if parts and noun == "failure" else noun)
                parts.append(f"{subject} {singular if number == 1 else plural}")

        add(new, "needs your attention", "need your attention", "new failure")
        if new and all(map(is_shared, self.of["new"])):
            parts[0] += f", though other PRs have {'it' if new == 1 else 'them'} too"
        add(unexplained, "could not be explained", "could not be explained")
        add(doubtful, f"may be caused by {change}", f"may be caused by {change}")
        excused = sum(len(self.of[kind]) for kind in EXCUSED)
        add(excused, f"is not caused by {change}", f"are not caused by {change}")
        add(len(self.untested), "was not tested", "were not tested", "job")
        return "; ".join(parts) or self._calm_answer()

    def _calm_answer(self) -> str:
        checks = self.checks
        if not checks.passed:
            return "No results yet"
        if checks.running:
            return "No failures so far"
        return "No failures in the jobs that triage reads" if checks.ignored else "All jobs passed"

    def _standing(self, judged: Diagnosis) -> Standing:
        verdict = judged.verdict
        if verdict.outcome == "unknown":
            # The job that a gate waited for may be one that is not read yet, or ever.
            has_unseen_cause = self.checks.running or self.checks.ignored
            is_quiet = verdict.cause == "downstream" and has_unseen_cause
            return "cancelled" if is_quiet or verdict.cause == "cancelled" else "unexplained"
        if verdict.outcome == "real":
            return "broken" if verdict.preexisting else "new"
        if verdict.basis == "model" or any(each.code in _DOUBTS for each in verdict.reasons):
            return "doubtful"
        return verdict.outcome

    def _was_kept_from_testing(self, job: JobResult) -> bool:
        if (worst := job.worst) is None:
            return False
        if job.is_downstream:
            # Under a new failure it is shown anyway, and nothing looks safe.
            cause = job.caused_by and job.caused_by.worst
            is_gate = worst.failure.kind == "downstream"
            return not is_gate and not (cause and self._standing(cause) == "new")
        standing = self._standing(worst)
        stopped_early = worst.failure.test is None and worst.verdict.cause != "lint"
        has_infra = any(each.verdict.outcome == "infra" for each in job.failures)
        if standing in ("broken", "flaky"):
            return has_infra or (stopped_early and not worst.failure.passed_on_retry)
        return standing == "cancelled" or job.outcome == "infra"

    def _is_news(self, judged: Diagnosis) -> bool:
        check, verdict = self._check_of[id(judged)], judged.verdict
        if not check.job.is_red:
            return self._standing(judged) == "new"
        is_expected = verdict.cause == "credentials" and check.run.fork_owner is not None
        # A gate also fails when the run is cancelled.
        is_gate_of_cancelled = verdict.cause == "downstream" and check.run.conclusion != "failure"
        return not (is_expected or is_gate_of_cancelled or check.has_since_passed)
