"""Replay a default branch's history through the App's issue logic, and count what it does.

    python -m benchmarks.issue_replay FOLDER [--settings triage.yml] [--out FOLDER]

FOLDER has a file `runs.csv`, with a row for each run of one job and these columns:

    time      when it ran, in ISO 8601 with a time zone
    commit    the commit that it tested
    seconds   how long it took
    path      its JUnit file, log or folder of both, relative to FOLDER

Each run is recorded, and then the issues are reviewed with the clock at that run's time. The App
is installed before the first run. The issue tracker is kept in memory, so no request is sent.
"""

import argparse
import csv
import logging
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from triage.analysis.pipeline import Classifier
from triage.bot.context import BotContext, RepoTask, TokenClient
from triage.bot.tasks.issues import update_issues
from triage.core.context import JobContext
from triage.core.failure import InputError
from triage.core.settings import parse_settings
from triage.core.text import decode_text
from triage.github.api import Api, Credentials, GitHubError
from triage.github.payloads import GitHubIssue
from triage.github.repository import RepositoryClient
from triage.history.ingest import IngestOptions, ingest
from triage.store import installed
from triage.store.database import Database
from triage.store.task_queue import TaskAttempt

REPO = "acme/replay"


@dataclass(frozen=True, slots=True)
class ReplayedRun:
    path: Path
    context: JobContext


class NoRequests(Credentials):
    """Fails every request before it is sent, so issues are written without their commits."""

    def token(self) -> str:
        raise GitHubError("the replay has no GitHub")


class IssueTracker(RepositoryClient):
    """A repository's issues in memory, with a list of the changes of their states."""

    def __init__(self, api: Api, now: datetime) -> None:
        super().__init__(api, REPO)
        self.now = now
        self.issues: dict[int, GitHubIssue] = {}
        self.titles: dict[int, str] = {}
        self.changes: list[tuple[datetime, str, int]] = []

    def issues_by(self, login: str, updated_since: datetime | None) -> list[GitHubIssue]:
        every = self.issues.values()
        return [each for each in every if updated_since is None or each.updated >= updated_since]

    def title_and_labels(self, number: int) -> tuple[str, list[str]]:
        return self.titles[number], []

    def write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        if path == "issues":
            issue = GitHubIssue(len(self.issues) + 1, "", "", True, None, self.now, self.now, None)
            self.changes.append((self.now, "opened", issue.number))
        else:
            issue = self.issues[int(path.split("/")[1])]
        if "state" in body:
            is_open = body["state"] == "open"
            issue = replace(issue, is_open=is_open, closed=None if is_open else self.now)
            self.changes.append((self.now, "reopened" if is_open else "closed", issue.number))
        if "title" in body:
            self.titles[issue.number] = body["title"]
        text = body.get("body", issue.body)
        self.issues[issue.number] = replace(issue, body=text, updated=self.now)
        return {"number": issue.number, "html_url": "", "created_at": self.now.isoformat()}


def read_runs(folder: Path) -> list[ReplayedRun]:
    """Return the runs of `runs.csv`, oldest first."""
    index, runs = folder / "runs.csv", []
    rows = csv.DictReader(decode_text(index.read_bytes()).splitlines(), restval="")
    if missing := {"time", "commit", "seconds", "path"}.difference(rows.fieldnames or ()):
        raise InputError(f"{index} has no column {', '.join(sorted(missing))}")
    for row in rows:
        try:
            when, seconds = datetime.fromisoformat(row["time"]), float(row["seconds"])
        except ValueError as error:
            raise InputError(f"{index}, line {rows.line_num}: {error}") from None
        if when.tzinfo is None:
            raise InputError(f"{index}, line {rows.line_num}: the time has no time zone")
        run = str(rows.line_num)
        context = JobContext("tests", row["commit"], "main", when, run, duration=seconds)
        runs.append(ReplayedRun(folder / row["path"], context))
    if not runs:
        raise InputError(f"{index} lists no runs")
    return sorted(runs, key=lambda run: run.context.time)


def replay(runs: list[ReplayedRun], database: Database, settings: str = "") -> IssueTracker:
    """Record each run and review the issues. Return the tracker as the last run left it."""
    start, classifier = runs[0].context.time, Classifier(parse_settings(settings).rule_book)
    with database.writing() as connection:
        repo_id = installed.save(connection, 1, 1, REPO, start).repo_id
        installed.change(connection, repo_id, has_history=True, settings=settings)
    api = Api("http://127.0.0.1", NoRequests())
    attempt = TaskAttempt("issues", 1, repo_id, {}, failures=0, crashes=0, follows_crash=False)
    task = RepoTask(BotContext(TokenClient(api, "ci-triage[bot]"), database), attempt)
    task.client = tracker = IssueTracker(api, start)
    for run in runs:
        read = ingest(database, [str(run.path)], IngestOptions(REPO), run.context, classifier)
        if read.refusals:
            raise InputError(f"{run.path}: {read.refusals[0].message}")
        tracker.now = run.context.time
        update_issues(task, tracker.now)
    return tracker


def write_issues(tracker: IssueTracker, folder: Path) -> None:
    """Write a file for each issue, with its last text and the changes of its state."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, issue in tracker.issues.items():
        changes = [f"- {when:%F %R} {what}" for when, what, of in tracker.changes if of == number]
        lines = [f"# {tracker.titles[number]}", "", issue.body, "", *changes, ""]
        (folder / f"{number}.md").write_text("\n".join(lines), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--settings", type=Path, help="a .github/triage.yml")
    parser.add_argument("--out", type=Path, help="write the issues to this folder")
    arguments = parser.parse_args()
    started = time.process_time()
    try:
        runs = read_runs(arguments.folder)
        settings = decode_text(arguments.settings.read_bytes()) if arguments.settings else ""
        with tempfile.TemporaryDirectory() as folder, Database(f"{folder}/h.db", create=True) as db:
            tracker = replay(runs, db, settings)
    except (InputError, OSError) as error:
        parser.error(str(error))
    if arguments.out:
        write_issues(tracker, arguments.out)
    counts = Counter(what for _, what, _ in tracker.changes)
    print(f"{len(runs):,} runs in {time.process_time() - started:.0f} s of CPU")
    for what in ("opened", "reopened", "closed"):
        print(f"{what:10}{counts[what]:6,}")
    print(f"{'left open':10}{sum(each.is_open for each in tracker.issues.values()):6,}")


if __name__ == "__main__":
    # Each break would log that its commits were not read.
    logging.getLogger("triage").setLevel(logging.ERROR)
    main()
