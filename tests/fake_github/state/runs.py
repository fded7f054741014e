"""Workflow runs and their attempts."""

from dataclasses import dataclass, field
from datetime import datetime

from tests.fake_github.clock import Clock
from tests.fake_github.payloads import actions as payloads
from tests.fake_github.state.artifacts import Artifact
from tests.fake_github.state.jobs import Job, OtherCheckRun
from tests.fake_github.state.locking import locked

UNSUCCESSFUL = ("failure", "timed_out", "cancelled")
# Longer than the clock skew that a client allows when it looks for copied jobs.
SECONDS_BEFORE_RERUN = 120


@dataclass
class Workflow:
    id: int
    name: str
    runs: int = 0

    @property
    def path(self):
        return f".github/workflows/{self.name.lower().replace(' ', '-')}.yml"


@dataclass(eq=False)
class Attempt:
    run: "Run" = field(repr=False)
    number: int
    actor: str
    started_at: datetime
    updated_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    jobs: list = field(default_factory=list)

    @property
    def workflow_jobs(self):
        return [job for job in self.jobs if not isinstance(job, OtherCheckRun)]


class Run:
    def __init__(self, repo, workflow, event, head_repo, branch, head, actor, at):
        self.gh = repo.gh
        self.repo = repo
        self.id = self.gh.next_id()
        self.check_suite_id = self.gh.next_id()
        self.html_url = f"{repo.html_url}/actions/runs/{self.id}"
        workflow.runs += 1
        self.workflow = workflow
        self.number = workflow.runs
        self.event = event
        self.head_repo = head_repo
        self.branch = branch
        self.head = head
        self.head_sha = head.sha
        self.actor = actor
        self.clock = Clock(at) if at else self.gh.clock
        self.created_at = self.clock.now() if at else self.clock.tick()
        self.attempts = []
        self.artifacts = []
        repo.runs[self.id] = self
        self._start_attempt(actor, self.created_at)

    @property
    def latest(self):
        return self.attempts[-1]

    def job(self, name):
        """Return the job of that name in the latest attempt."""
        return {job.name: job for job in self.latest.jobs}[name]

    @locked
    def add_job(
        self, name, *, runner="GitHub Actions 1", labels=("ubuntu-latest",), continue_on_error=False
    ):
        """Add a job that is running, or with `runner=None` one that is still queued."""
        job = Job(self.latest, name, runner, list(labels), continue_on_error)
        job.start()
        return job

    @locked
    def add_check_run(self, name, conclusion):
        """Add a check run such as a test reporter's. With no conclusion, it never ends."""
        return OtherCheckRun(self.latest, name, conclusion)

    @locked
    def approve(self, by="maintainer"):
        """Hold a new run for approval and give it: attempt 1 stays empty, and attempt 2 starts."""
        assert not self.latest.jobs
        self.finish("action_required")
        self._start_attempt(by, self.clock.tick(SECONDS_BEFORE_RERUN))
        return self

    @locked
    def add_artifact(self, name, content, **options):
        """`content` maps paths to contents, or is one raw file. Options: `size`, `expired`."""
        artifact = Artifact(self, name, content, **options)
        self.artifacts.append(artifact)
        self.repo.artifacts[artifact.id] = artifact
        return artifact

    @locked
    def finish(self, conclusion=None):
        """Jobs that are still running pass, or are cancelled along with the run."""
        for job in self.latest.workflow_jobs:
            if job.status != "completed":
                job.finish("cancelled" if conclusion == "cancelled" else "success")
        ends = {job.conclusion for job in self.latest.workflow_jobs if not job.continue_on_error}
        worst = next((each for each in UNSUCCESSFUL if each in ends), "success")
        self.latest.conclusion = conclusion or worst
        self.set_status("completed")
        return self

    @locked
    def rerun(self, failed_only=True, *, only=None, by="maintainer"):
        """Start the next attempt; finish its jobs through `job(name)`. `only` is a single job."""
        assert self.latest.status == "completed", "This workflow is already running"
        earlier = self.latest.workflow_jobs
        self._start_attempt(by, self.clock.tick(SECONDS_BEFORE_RERUN))
        if not failed_only:
            for artifact in self.artifacts:
                del self.repo.artifacts[artifact.id]
            self.artifacts = []
        for job in earlier:
            again = job is only if only else not failed_only or job.conclusion in UNSUCCESSFUL
            if again:
                Job(self.latest, job.name, job.runner, job.labels, job.continue_on_error).start()
            else:
                job.copy_into(self.latest)
        return self

    def _start_attempt(self, actor, at):
        self.attempts.append(Attempt(self, len(self.attempts) + 1, actor, at, at))
        if len(self.attempts) == 1:  # GitHub does not send `requested` for a re-run.
            self._announce("requested")

    def set_status(self, status):
        if self.latest.status != status:
            self.latest.status, self.latest.updated_at = status, self.clock.now()
            self._announce(status)

    def _announce(self, action):
        self.emit(
            "workflow_run",
            action,
            workflow_run=payloads.run(self.latest),
            workflow=payloads.workflow(self.repo, self.workflow),
        )

    def emit(self, event, action, **parts):
        if self.repo.installation and self.clock.now() >= self.repo.installed_at:
            self.gh.emit(self.repo, event, action, self.latest.actor, **parts)
