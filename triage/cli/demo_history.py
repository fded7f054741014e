"""Play the bundled sample history through the real pipeline."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import yaml

from triage.analysis.pipeline import Classifier
from triage.analysis.results import JobResult
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.core.bundled import bundled
from triage.core.context import JobContext, Repository
from triage.core.failure import InputError
from triage.core.settings import IssueSettings, Settings
from triage.history.cache import HistoryCache
from triage.history.ingest import Target, ingest
from triage.history.refresh import refresh_verdicts
from triage.store.database import Database
from triage.views.issues import find_topics
from triage.views.issues.details import Stories
from triage.views.issues.plan import PlannedIssue, plan_issues
from triage.views.pull_request import Check, Checks

DAYS = 14
_FOLDER = bundled("data/demo")


def play(database: Database, now: datetime) -> tuple[Repository, Checks]:
    """Gives the repository, and how its last run stands."""
    history = yaml.safe_load((_FOLDER / "history.yaml").read_bytes())
    classifier, target = Classifier(), Target(history["repo"])
    for number, run in enumerate(history["runs"], 1):
        checks = Checks(run["sha"])
        for log, context in _attempts(history["jobs"], run, number, now):
            path = str(_FOLDER / "logs" / f"{log}.log")
            found = ingest(database, [path], target, context, classifier)
            if found.refusals:
                raise InputError(f"{path}: {found.refusals[0].message}")
            [judged] = found.jobs
            if judged.failures:
                checks.failed.append(_as_check(context, judged))
            else:
                checks.passed.append(context.name)
    [repo] = refresh_verdicts(database, target.repo)
    return repo, checks


def issues(database: Database, repo: Repository, now: datetime) -> list[PlannedIssue]:
    """Those that the App would have open by now."""
    settings, installed = Settings(), now - timedelta(days=DAYS + 1)
    no_daily_cap = IssueSettings(per_day=1000)
    with database.reading() as connection:
        history_cache = HistoryCache(connection, repo)
        topics, stories = (
            find_topics(history_cache, settings, now),
            Stories(history_cache, codeowners()),
        )
        return plan_issues(topics, stories.of, [], no_daily_cap, installed, now)


def _as_check(context: JobContext, judged: JobResult) -> Check:
    """As GitHub would describe it."""
    number, time, workflow = int(context.run), context.time, context.workflow
    where = (context.event or "push", context.sha, context.branch, None)
    run = WorkflowRun(
        number, context.attempt, workflow, workflow, *where, time, time, "failure", ""
    )
    job = WorkflowJob(
        0, number, context.attempt, context.name, "failure", time, time, None, (), None
    )
    return Check(run, job, judged)


def codeowners() -> str:
    """The sample repository's CODEOWNERS file."""
    return (_FOLDER / "CODEOWNERS").read_text(encoding="utf-8")


def _attempts(
    jobs: dict[str, dict[str, Any]], run: dict[str, Any], number: int, now: datetime
) -> Iterator[tuple[str, JobContext]]:
    facts: dict[str, Any] = {"branch": "main", "event": "pull_request" if "pr" in run else "push"}
    facts |= {name: value for name, value in run.items() if name != "day" and name not in jobs}
    time = now - timedelta(days=DAYS - run["day"], hours=1)
    for key, job in jobs.items():
        runners = job["runners"] or [None]
        for attempt, entry in enumerate(run.get(key, [job["usual"]] if "usual" in job else []), 1):
            log, _, runner = entry.partition("@")
            own = {
                "name": job["name"],
                "workflow": job["workflow"],
                "duration": job.get("duration"),
                "runner": runner or runners[number % len(runners)],
                "runner_labels": tuple(job["runner_labels"]),
                "changed_files": tuple(run.get("changed_files", ())),
            }
            yield log, JobContext(time=time, run=str(number), attempt=attempt, **(facts | own))
