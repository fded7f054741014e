"""Which result of each job stands, among the runs and attempts of one workflow on one commit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from triage.core.actions import WorkflowJob, WorkflowRun

Verdicts = Mapping[int | None, str]
"""Of the recorded jobs that have failures, by their id in the store."""


def standing_jobs(
    every: list[WorkflowJob], attempts: list[WorkflowRun], verdicts: Verdicts
) -> list[WorkflowJob]:
    """`attempts` are oldest first."""
    originals = {job.execution: job for job in reversed(every)}
    by_attempt: dict[tuple[int, int], list[WorkflowJob]] = defaultdict(list)
    for job in every:
        by_attempt[job.run_id, job.attempt] += [job] * job.is_read
    standing: dict[str, list[WorkflowJob]] = {}
    for run in attempts:
        # Legs may share a name, since GitHub cuts long ones.
        legs: dict[str, list[WorkflowJob]] = defaultdict(list)
        for listed in by_attempt[run.id, run.attempt]:
            is_copy = not listed.job_id and listed.is_copy(run)
            job = originals[listed.execution] if is_copy else listed
            if run.id == attempts[-1].id or _outlasts(job, run, verdicts):
                legs[job.name].append(job)
        for name, later in legs.items():
            if name not in standing or _replaces(later, standing[name], verdicts):
                standing[name] = later
    return sorted((job for legs in standing.values() for job in legs), key=lambda job: job.name)


def _outlasts(job: WorkflowJob, run: WorkflowRun, verdicts: Verdicts) -> bool:
    """Whether it counts although a later run of its workflow has begun."""
    if job.conclusion == "success" or verdicts.get(job.job_id) == "real":
        return True
    return job.conclusion == "failure" and run.conclusion != "cancelled"


def _replaces(later: list[WorkflowJob], earlier: list[WorkflowJob], verdicts: Verdicts) -> bool:
    if len(later) < len(earlier) or all(job.conclusion == "skipped" for job in later):
        return False
    # A try that never got to the tests says nothing against the failure before it.
    was_real = any(verdicts.get(job.job_id) == "real" for job in earlier)
    now = {verdicts.get(job.job_id) for job in later}
    return not was_real or "real" in now or now.isdisjoint(("infra", "unknown"))
