"""Each machine's infra rate, and the machines whose rate stands out."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from classifiers.verdict import NOT_THE_MACHINE
from triage.core.context import is_named_runner
from triage.views.weekly.frames import Frames, rows
from triage.views.weekly.period import THIS_WEEK
from triage.views.weekly.rates import SIGNIFICANT, chance_of_excess, rate
from triage.views.weekly.report import Rate, Runner

Labels = tuple[str, ...]
_FEWEST_FAULTS, _FEWEST_TO_COMPARE, _LEAST_RATIO = 3, 5, 2


@dataclass(slots=True)
class _Tally:
    """A named machine, or the short-lived runners of one set of labels."""

    jobs: Counter[Labels] = field(default_factory=Counter)
    faults: Counter[Labels] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    hours: float = 0.0
    past_jobs: int = 0
    past_faults: int = 0

    @property
    def rate(self) -> Rate:
        return rate(self.faults.total(), self.jobs.total())


def runners(frames: Frames) -> list[Runner]:
    """All that ran a job this week: the sick ones first, then by the number of faults."""
    tallies = _tallies(frames)
    machines = {name: tally for name, tally in tallies.items() if isinstance(name, str)}
    healthy = _Tally()
    for tally in tallies.values():
        healthy.jobs += tally.jobs
        healthy.faults += tally.faults
    # The more machines there are, the likelier it is that one looks bad by luck.
    level = SIGNIFICANT / max(1, len(machines))
    sick: set[str] = set()
    # A sick machine is no measure for the others, and could hide a second one.
    for name, tally in sorted(machines.items(), key=lambda m: (-(m[1].rate.low or 0), m[0])):
        if _stands_out(tally.rate, _baseline(tally, healthy, is_included=True)[1], level):
            sick.add(name)
            healthy.jobs -= tally.jobs
            healthy.faults -= tally.faults

    found = []
    for key, tally in tallies.items():
        named = key if isinstance(key, str) else None
        basis, baseline = _baseline(tally, healthy, key not in sick) if named else (None, None)
        labels = sorted({label for labels in tally.jobs for label in labels})
        causes, hours = dict(tally.causes.most_common()), round(tally.hours, 4)
        found.append(Runner(named, labels, tally.rate, causes, hours, basis, baseline, key in sick))
    return sorted(found, key=lambda r: (not r.sick, -r.rate.count, r.name or "", r.labels))


def _baseline(
    own: _Tally, healthy: _Tally, is_included: bool
) -> tuple[Literal["peers", "past"] | None, Rate | None]:
    jobs = sum(healthy.jobs[labels] for labels in own.jobs) - is_included * own.jobs.total()
    faults = sum(healthy.faults[labels] for labels in own.jobs) - is_included * own.faults.total()
    if jobs >= _FEWEST_TO_COMPARE:
        return "peers", rate(faults, jobs)
    if own.past_jobs >= _FEWEST_TO_COMPARE:
        return "past", rate(own.past_faults, own.past_jobs)
    return None, None


def _stands_out(own: Rate, baseline: Rate | None, level: float) -> bool:
    return (
        baseline is not None
        and own.count >= _FEWEST_FAULTS
        and own.count * baseline.total >= _LEAST_RATIO * baseline.count * own.total
        and chance_of_excess(own, baseline) < level
    )


def _tallies(frames: Frames) -> dict[str | Labels, _Tally]:
    jobs = frames.jobs.dropna(subset="runner")
    jobs = jobs[["runner", "labels", "week", "lost", "verdict", "hours"]].assign(
        fault=_faults(frames.failures).reindex(jobs.index),
        # A name that comes only once is taken for a short-lived runner's.
        recurs=jobs["runner"].duplicated(keep=False),
    )
    named = {
        (name, labels)
        for name, labels in set(zip(jobs["runner"], jobs["labels"], strict=True))
        if is_named_runner(name, labels)
    }
    tallies: dict[str | Labels, _Tally] = defaultdict(_Tally)
    for job in rows(jobs):
        is_named = job.recurs and (job.runner, job.labels) in named
        tally = tallies[job.runner if is_named else job.labels]
        if job.week != THIS_WEEK:
            tally.past_jobs += 1
            tally.past_faults += bool(job.fault)
            continue
        tally.jobs[job.labels] += 1
        if job.fault:
            tally.faults[job.labels] += 1
            tally.causes[job.fault] += 1
            tally.hours += (job.hours or 0) * (job.lost and job.verdict == "infra")
    return {key: tally for key, tally in tallies.items() if tally.jobs}


def _faults(failures: pd.DataFrame) -> pd.Series[str]:
    """By job, the first cause that may lie with its machine. A model's guess blames none."""
    infra = failures[(failures["verdict"] == "infra") & (failures["basis"] != "model")]
    infra = infra[~infra["cause"].isin(NOT_THE_MACHINE)]
    return infra.drop_duplicates("job_id").set_index("job_id")["cause"]
