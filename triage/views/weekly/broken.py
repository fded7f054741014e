"""Tests that fail for real on a watched branch, and the commits between which they broke."""

from __future__ import annotations

from collections import defaultdict

import pandas as pd

from triage.core.context import Repository
from triage.environment.platforms import platforms
from triage.views.weekly.details import Details
from triage.views.weekly.grid import Grid
from triage.views.weekly.period import THIS_WEEK, Period
from triage.views.weekly.report import BrokenTest
from triage.views.weekly.streaks import Streak, Streaks
from triage.views.weekly.subjects import Subjects


def broken_tests(
    jobs: pd.DataFrame,
    failures: pd.DataFrame,
    subjects: Subjects,
    grid: Grid,
    details: Details,
    streaks: Streaks,
    repo: Repository,
    period: Period,
) -> list[BrokenTest]:
    """Those that failed this week and have not passed since. What hit most PRs comes first."""
    real = failures[(failures["week"] == THIS_WEEK) & (failures["verdict"] == "real")]
    real = real.dropna(subset="test").join(jobs[["branch", "from_fork"]], on="job_id")
    prs_hit = real[real["preexisting"]].groupby("subject")["pr"].nunique().to_dict()
    watched = [branch for branch in real["branch"].unique() if repo.watches(branch)]
    suspects = real[real["branch"].isin(watched) & real["pr"].isna() & ~real["from_fork"]]
    by_test: dict[tuple[int, str], list[Streak]] = defaultdict(list)
    for (leg, branch), group in suspects.groupby(["leg", "branch"]):
        for subject, streak in streaks.of(str(leg), str(branch), set(group["subject"])).items():
            by_test[subject, str(branch)].append(streak)

    found = []
    for (subject, branch), legs in by_test.items():
        oldest = min(legs, key=lambda each: (each.first.time, each.last_pass is None))
        latest = max(legs, key=lambda each: each.last.time)
        example, owners = details.of(latest.last.id, latest.position)
        found.append(
            BrokenTest(
                subjects.names[subject] or "",
                branch,
                since=oldest.first.time.astimezone(period.zone),
                last_good=oldest.last_pass.sha if oldest.last_pass else None,
                first_bad=oldest.first.sha,
                compare_url=_compare_url(oldest),
                failures_in_a_row=max(each.length for each in legs),
                prs_hit=int(prs_hit.get(subject, 0)),
                jobs=sorted({each.last.name for each in legs}),
                platforms=platforms((e.last.name, tuple(e.last.runner_labels)) for e in legs),
                owners=owners,
                example=example,
                days=grid.cells(subject),
            )
        )
    return sorted(found, key=_rank)


def _compare_url(streak: Streak) -> str | None:
    home, is_actions, _ = (streak.first.url or "").rpartition("/actions/runs/")
    if not (is_actions and streak.last_pass) or streak.last_pass.sha == streak.first.sha:
        return None
    return f"{home}/compare/{streak.last_pass.sha}...{streak.first.sha}"


def _rank(test: BrokenTest) -> tuple[object, ...]:
    """A test that never passed is no regression, and comes last."""
    return test.last_good is None, -test.prs_hit, test.since, test.test, test.branch
