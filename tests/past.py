"""Builds a repository's history for tests."""

from datetime import UTC, datetime, timedelta
from functools import cache

from tests.support import OOM, document, github_log, pytest_run, rules, step, traceback
from triage.analysis.pipeline import Classifier
from triage.core.context import JobContext
from triage.core.document import JobFiles
from triage.history import cluster_edits
from triage.history.cache import HistoryCache
from triage.history.record import prepare, record
from triage.history.refresh import job_result, refresh_verdicts
from triage.store import repositories
from triage.store.database import Database

START = datetime(2026, 3, 1, tzinfo=UTC)
REPO = "acme/models"
TEST = "tests/test_io.py::test_load"
ERROR = "TimeoutError: no answer"


def red(failed=None, passed=(), installed=None):
    setup = [step("pip install .", f"Successfully installed {installed}")] if installed else []
    failed = {TEST: ERROR} if failed is None else failed
    return github_log(*setup, step("pytest", pytest_run(failed, passed), int(bool(failed))))


def green(passed=(), installed=None):
    return red({}, passed, installed)


def died(exception=OOM):
    return github_log(step("python run.py", traceback(exception), 1))


def at(day):
    return START + timedelta(days=day)


@cache
def classifier():
    return Classifier(rules())


class Past(Database):
    def __init__(self, db):
        super().__init__(db, create=True)

    def add(self, log, sha, day, attempt=1, repo=REPO, reader=None, artifacts=(), **facts):
        """Record a job, on main unless it has a `pr`. Return its id."""
        branch = f"topic-{facts['pr']}" if "pr" in facts else "main"
        facts = {"name": "tests", "branch": branch, "run": sha} | facts
        time = at(day) + timedelta(minutes=attempt)
        context = JobContext(sha=sha, time=time, attempt=attempt, **facts)
        files = JobFiles(log=document(log), artifacts=list(artifacts))
        prepared = prepare("job.log", files, context, reader or classifier())
        with self.writing() as connection:
            return record(connection, repositories.lock(connection, repo), context, prepared)[0]

    def flake(self, sha, day, log=None, **facts):
        first = self.add(log or red(), sha, day, **facts)
        self.add(green(), sha, day, attempt=2, **facts)
        return first

    def job(self, job_id):
        repo = refresh_verdicts(self, None)[0]
        with self.reading() as connection:
            return job_result(HistoryCache(connection, repo), job_id)

    def verdict(self, job_id):
        verdict = self.job(job_id).worst.verdict
        return verdict.outcome, verdict.basis

    def reasons(self, job_id):
        return [reason.code for reason in self.job(job_id).worst.verdict.reasons]

    def cluster(self, job_id):
        return self.job(job_id).worst.cluster

    def edit(self, change, *arguments):
        with self.writing() as connection:
            return change(connection, repositories.lock(connection, REPO), *arguments)

    def correct(self, job_id, verdict, day):
        self.edit(cluster_edits.label, self.cluster(job_id), verdict, "maintainer", at(day))
