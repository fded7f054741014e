"""The report's infra sections: failures by cause, runner health, and jobs that got no runner."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from classifiers.verdict import NOT_THE_MACHINE
from triage.core.context import is_named_runner
from triage.views.weekly.data import EARLIER, THIS_WEEK, ReportData, rows, total_hours
from triage.views.weekly.rates import SIGNIFICANCE_LEVEL, p_value_of_excess, rate
from triage.views.weekly.report import InfraCause, Rate, RunnerHealth, UnstartedJob

_RunnerLabels = tuple[str, ...]
_MIN_FAULTS_TO_BE_SICK = 3
_MIN_RATIO_TO_BASELINE = 2
_MIN_JOBS_IN_BASELINE = 5


def infra_causes(data: ReportData) -> list[InfraCause]:
    """Return the causes, the costliest first. Each red job counts once, under its main cause."""
    jobs, failures = data.jobs, data.failures[data.failures["verdict"] == "infra"]
    jobs = jobs[(jobs["verdict"] == "infra") & ~jobs["green"] & (jobs["week"] != EARLIER)]
    causes = []
    for cause, both_weeks in jobs.groupby("cause"):
        now = both_weeks[both_weeks["week"] == THIS_WEEK]
        lost = now[now["lost"]]
        # The example is the latest error of the commonest cluster, from this week if possible.
        job_ids = (both_weeks if now.empty else now).index
        errors = failures[failures["job_id"].isin(job_ids) & (failures["cause"] == cause)]
        errors = errors.sort_values("is_secondary", kind="stable").drop_duplicates("job_id")
        sizes = errors.groupby("cluster", dropna=False)["job_id"].transform("size")
        commonest = errors[sizes == sizes.max()].iloc[-1]
        example, _ = data.example_and_owners(commonest["job_id"], commonest["position"])
        before, prs = len(both_weeks) - len(now), lost["pr"].nunique()
        causes.append(InfraCause(str(cause), len(now), before, total_hours(lost), prs, example))
    return sorted(causes, key=lambda each: (-each.hours, -each.jobs, -each.previous_jobs))


def unstarted_jobs(data: ReportData) -> list[UnstartedJob]:
    """Return this week's scheduled jobs that never got a runner, the most frequent first."""
    jobs = data.jobs
    jobs = jobs[jobs["unstarted"] & (jobs["event"] == "schedule") & (jobs["week"] == THIS_WEEK)]
    unstarted = []
    for _, runs in jobs.groupby("leg"):
        last = next(rows(runs.tail(1)))
        times = [data.period.local_time(time) for time in runs["time"].unique()]
        unstarted.append(UnstartedJob(last.workflow, last.name, list(last.labels), times, last.url))
    return sorted(unstarted, key=lambda each: (-len(each.times), each.workflow, each.job))


@dataclass(slots=True)
class _RunnerCounts:
    """The jobs of a runner or a group of runners: this week's by their labels, and earlier ones.

    A fault is a job with an infra failure that the machine may have caused.
    """

    jobs: Counter[_RunnerLabels] = field(default_factory=Counter)
    faults: Counter[_RunnerLabels] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    hours: float = 0.0
    past_jobs: int = 0
    past_faults: int = 0

    @property
    def rate(self) -> Rate:
        return rate(self.faults.total(), self.jobs.total())


def runner_health(data: ReportData) -> list[RunnerHealth]:
    """Return the runners that ran a job this week: sick ones first, then by number of faults."""
    by_runner = _count_by_runner(data)
    machines = {name: counts for name, counts in by_runner.items() if isinstance(name, str)}
    healthy = _RunnerCounts()
    for counts in by_runner.values():
        healthy.jobs += counts.jobs
        healthy.faults += counts.faults
    # Bonferroni correction: the more machines there are, the likelier one looks bad by luck.
    level = SIGNIFICANCE_LEVEL / max(1, len(machines))
    sick: set[str] = set()
    # Check the worst first. A sick machine leaves the baseline, or it could hide a second one.
    for name in sorted(machines, key=lambda name: (-(machines[name].rate.low or 0), name)):
        counts = machines[name]
        _, baseline = _baseline(counts, healthy, is_among_healthy=True)
        if baseline and _is_sick(counts.rate, baseline, level):
            sick.add(name)
            healthy.jobs -= counts.jobs
            healthy.faults -= counts.faults

    runners = []
    for key, counts in by_runner.items():
        compared_with, baseline = None, None
        if key in machines:
            compared_with, baseline = _baseline(counts, healthy, is_among_healthy=key not in sick)
        machine = key if isinstance(key, str) else None
        labels = sorted({label for labels in counts.jobs for label in labels})
        causes, hours = dict(counts.causes.most_common()), round(counts.hours, 4)
        comparison = compared_with, baseline, key in sick
        runners.append(RunnerHealth(machine, labels, counts.rate, causes, hours, *comparison))
    return sorted(runners, key=lambda r: (not r.sick, -r.rate.count, r.name or "", r.labels))


def _baseline(
    machine: _RunnerCounts, healthy: _RunnerCounts, is_among_healthy: bool
) -> tuple[Literal["peers", "past"] | None, Rate | None]:
    """Return the fault rate of other healthy runners with its labels, or else of its own past."""
    jobs = sum(healthy.jobs[labels] for labels in machine.jobs)
    faults = sum(healthy.faults[labels] for labels in machine.jobs)
    if is_among_healthy:
        jobs -= machine.jobs.total()
        faults -= machine.faults.total()
    if jobs >= _MIN_JOBS_IN_BASELINE:
        return "peers", rate(faults, jobs)
    if machine.past_jobs >= _MIN_JOBS_IN_BASELINE:
        return "past", rate(machine.past_faults, machine.past_jobs)
    return None, None


def _is_sick(faults: Rate, baseline: Rate, level: float) -> bool:
    return (
        faults.count >= _MIN_FAULTS_TO_BE_SICK
        and faults.count * baseline.total >= _MIN_RATIO_TO_BASELINE * baseline.count * faults.total
        and p_value_of_excess(faults, baseline) < level
    )


def _count_by_runner(data: ReportData) -> dict[str | _RunnerLabels, _RunnerCounts]:
    """Count the jobs of each long-lived machine by name, and of short-lived runners by labels."""
    jobs = data.jobs.dropna(subset="runner")
    jobs = jobs[["runner", "labels", "week", "lost", "verdict", "hours"]].assign(
        fault=_fault_by_job(data.failures).reindex(jobs.index),
        # A runner whose name appears only once is taken to be short-lived.
        name_recurs=jobs["runner"].duplicated(keep=False),
    )
    distinct_runners = set(zip(jobs["runner"], jobs["labels"], strict=True))
    named = {runner for runner in distinct_runners if is_named_runner(*runner)}
    by_runner: dict[str | _RunnerLabels, _RunnerCounts] = defaultdict(_RunnerCounts)
    for job in rows(jobs):
        is_long_lived = job.name_recurs and (job.runner, job.labels) in named
        counts = by_runner[job.runner if is_long_lived else job.labels]
        if job.week != THIS_WEEK:
            counts.past_jobs += 1
            if job.fault:
                counts.past_faults += 1
            continue
        counts.jobs[job.labels] += 1
        if job.fault:
            counts.faults[job.labels] += 1
            counts.causes[job.fault] += 1
            if job.lost and job.verdict == "infra":
                counts.hours += job.hours or 0
    return {key: counts for key, counts in by_runner.items() if counts.jobs}


def _fault_by_job(failures: pd.DataFrame) -> pd.Series[str]:
    """Return each job's first infra cause that may be the machine, except the model's guesses."""
    infra = failures[(failures["verdict"] == "infra") & (failures["basis"] != "model")]
    infra = infra[~infra["cause"].isin(NOT_THE_MACHINE)]
    return infra.drop_duplicates("job_id").set_index("job_id")["cause"]
