"""Infra failures by cause, and scheduled runs that never began."""

from __future__ import annotations

from triage.views.weekly.details import Details
from triage.views.weekly.frames import Frames, rows
from triage.views.weekly.period import EARLIER, THIS_WEEK, Period
from triage.views.weekly.report import InfraCause, Unstarted
from triage.views.weekly.totals import hours


def infra_causes(frames: Frames, details: Details) -> list[InfraCause]:
    """Each red job counts once, under the cause of its verdict."""
    jobs, failures = frames.jobs, frames.failures[frames.failures["verdict"] == "infra"]
    jobs = jobs[(jobs["verdict"] == "infra") & ~jobs["green"] & (jobs["week"] != EARLIER)]
    found = []
    for cause, both_weeks in jobs.groupby("cause"):
        now = both_weeks[both_weeks["week"] == THIS_WEEK]
        lost = now[now["lost"]]
        shown = (now if len(now) else both_weeks).index
        errors = failures[failures["job_id"].isin(shown) & (failures["cause"] == cause)]
        errors = errors.sort_values("fall_out", kind="stable").drop_duplicates("job_id")
        sizes = errors.groupby("cluster", dropna=False)["job_id"].transform("size")
        commonest = errors[sizes == sizes.max()].iloc[-1]
        example, _ = details.of(commonest["job_id"], commonest["position"])
        before, prs = len(both_weeks) - len(now), lost["pr"].nunique()
        found.append(InfraCause(str(cause), len(now), before, hours(lost), prs, example))
    return sorted(found, key=lambda each: (-each.hours, -each.jobs, -each.previous_jobs))


def unstarted_runs(frames: Frames, period: Period) -> list[Unstarted]:
    jobs = frames.jobs
    jobs = jobs[jobs["unstarted"] & (jobs["event"] == "schedule") & (jobs["week"] == THIS_WEEK)]
    found = []
    for _, runs in jobs.groupby("leg"):
        last = next(rows(runs.tail(1)))
        times = [period.local(time) for time in runs["time"].unique()]
        found.append(Unstarted(last.workflow, last.name, list(last.labels), times, last.url))
    return sorted(found, key=lambda each: (-len(each.times), each.workflow, each.job))
