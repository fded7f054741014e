"""The work behind `triage demo`: record the sample history, and render what the App would post."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

import yaml

from triage.analysis.pipeline import Classifier
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.core.bundled import bundled
from triage.core.commits import BranchCommit, CommitRange
from triage.core.context import JobContext, Repository
from triage.core.failure import InputError
from triage.core.settings import IssueSettings, Settings
from triage.history.cache import HistoryCache
from triage.history.ingest import IngestOptions, ingest
from triage.history.refresh import refresh_verdicts
from triage.render.github.comment import render_comment
from triage.render.github.issue import render_issue
from triage.render.markdown import code
from triage.render.report import render_report
from triage.store.commits import save_range
from triage.store.database import Database
from triage.views.checks import Checks
from triage.views.issues import find_problems
from triage.views.issues.plan import DetailsLookup, plan_issues
from triage.views.pull_request import PullRequestSummary
from triage.views.records import IssueLink
from triage.views.weekly.build import weekly_report

_DAYS = 14
_FOLDER = bundled("data/demo")


def record_sample_history(database: Database, now: datetime) -> tuple[Repository, Checks]:
    """Ingest every job of history.yaml. Return the repository and the checks of the last run."""
    history = yaml.safe_load((_FOLDER / "history.yaml").read_bytes())
    classifier, options = Classifier(), IngestOptions(history["repo"])
    for number, run in enumerate(history["runs"], 1):
        checks = Checks(run["sha"])
        for log, context in _job_attempts(history["jobs"], run, number, now):
            path = str(_FOLDER / "logs" / f"{log}.log")
            classification = ingest(database, [path], options, context, classifier)
            if classification.refusals:
                raise InputError(f"{path}: {classification.refusals[0].message}")
            [result] = classification.jobs
            if result.failures:
                checks.add_failed(*_github_records(context), result)
            else:
                checks.passed.append(context.name)
    [repo] = refresh_verdicts(database, options.repo)
    with database.writing() as connection:
        for commit_range in _commit_ranges(history["runs"]):
            save_range(connection, repo, commit_range, now)
    return repo, checks


def sample_posts(
    database: Database, repo: Repository, checks: Checks, now: datetime
) -> list[tuple[str, str, str]]:
    """Return a file name, a description and the text of the comment, the issues and the report."""
    codeowners = (_FOLDER / "CODEOWNERS").read_text(encoding="utf-8")
    # These are the issues that the App would have open, had it been installed from the start.
    installed, no_daily_limit = now - timedelta(days=_DAYS + 1), IssueSettings(per_day=1000)
    with database.reading() as connection:
        history = HistoryCache(connection, repo)
        problems = find_problems(history, Settings(), now)
        details = DetailsLookup(history, codeowners)
        plan = plan_issues(problems, details.of, [], no_daily_limit, installed, now)
    links: dict[str, IssueLink] = {}
    issues = []
    for number, planned in enumerate(plan, 1):
        links |= dict.fromkeys(planned.clusters, IssueLink(number, "issues.md", is_open=True))
        issue = render_issue(planned, f"https://github.example/{repo.name}", mention_owners=False)
        issues.append(f"## Issue {number}: {code(issue.title)}\n\n{issue.body}\n")
    report = weekly_report(database, repo.name, now, codeowners=codeowners)
    return [
        ("comment.md", "the PR comment", render_comment(PullRequestSummary(checks), links) + "\n"),
        ("issues.md", "the issues", "\n".join(issues)),
        ("report.html", "the weekly report", render_report(report, "html")),
    ]


def _commit_ranges(runs: list[dict[str, Any]]) -> Iterator[CommitRange]:
    """Yield the range that GitHub would list for each run of history.yaml that has `commits`."""
    for before, run in pairwise(runs):
        if listed := run.get("commits"):
            commits = tuple(
                BranchCommit(**each | {"files": tuple(each["files"])}) for each in listed
            )
            yield CommitRange(before["sha"], run["sha"], "listed", len(commits), commits)


def _github_records(context: JobContext) -> tuple[WorkflowRun, WorkflowJob]:
    """Return the run and the job that GitHub would list for this failed job."""
    run_id, attempt, time = int(context.run), context.attempt, context.time
    run = WorkflowRun(
        run_id,
        attempt,
        workflow=context.workflow,
        title=context.workflow,
        event=context.event or "push",
        sha=context.sha,
        branch=context.branch,
        fork_owner=None,
        created=time,
        started=time,
        conclusion="failure",
        url="",
    )
    return run, WorkflowJob(0, run_id, attempt, context.name, "failure", time, time, None, (), None)


def _job_attempts(
    jobs: dict[str, dict[str, Any]], run: dict[str, Any], number: int, now: datetime
) -> Iterator[tuple[str, JobContext]]:
    """Yield the log's name and the context of each job attempt in a run of history.yaml."""
    run_fields = {"branch": "main", "event": "pull_request" if "pr" in run else "push"}
    run_fields |= {
        name: value for name, value in run.items() if name not in ("day", "commits", *jobs)
    }
    time = now - timedelta(days=_DAYS - run["day"], hours=1)
    for key, job in jobs.items():
        runners = job["runners"] or [None]
        usual = [job["usual"]] if "usual" in job else []
        for attempt, entry in enumerate(run.get(key, usual), 1):
            log, _, runner = entry.partition("@")
            fields: dict[str, Any] = {
                **run_fields,
                "name": job["name"],
                "workflow": job["workflow"],
                "duration": job.get("duration"),
                "runner": runner or runners[number % len(runners)],
                "runner_labels": tuple(job["runner_labels"]),
                "changed_files": tuple(run.get("changed_files", ())),
            }
            yield log, JobContext(time=time, run=str(number), attempt=attempt, **fields)
