"""Jobs. Each is also a check run with the same id, which holds its annotations."""

from tests.fake_github.payloads import actions as payloads
from tests.fake_github.state.commits import as_bytes
from tests.fake_github.state.locking import locked


def annotation(given):
    """Fill in an annotation's fields. A string is taken as an error that the runner reported."""
    fields = {"message": given} if isinstance(given, str) else given
    return {
        "path": ".github",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "failure",
    } | fields


class Job:
    def __init__(self, attempt, name, runner, labels, continue_on_error=False):
        self.attempt = attempt
        self.run = attempt.run
        self.repo = self.run.repo
        self.gh = self.run.gh
        self.id = self.gh.next_id()
        self.html_url = f"{self.run.html_url}/job/{self.id}"
        self.name = name if len(name) <= 100 else f"{name[:97]}..."
        self.head_sha = self.run.head_sha
        self.runner = runner
        self.labels = labels
        self.continue_on_error = continue_on_error
        self.status = "queued"
        self.created_at = self.started_at = self.run.clock.now()
        self.conclusion = self.completed_at = self.log = None
        self.log_misses = 0
        self.log_expired = self.log_missing_on_blob_host = False
        self.steps = {}
        self.annotations = []
        attempt.jobs.append(self)
        self.repo.jobs[self.id] = self

    def __repr__(self):
        return f"<job {self.name}: {self.conclusion or self.status}>"

    def start(self):
        self._set_status("queued")
        if self.runner:
            self.run.set_status("in_progress")
            self.steps = {"Set up job": "success", "Run tests": None}
            self._set_status("in_progress")

    @locked
    def finish(
        self,
        conclusion="success",
        *,
        log=None,
        log_misses=0,
        annotations=(),
        artifacts=None,
        steps=None,
    ):
        """`steps` maps names to conclusions; None is a step that a lost runner left running."""
        self.completed_at = self.run.clock.tick()
        self.conclusion = conclusion
        self.log, self.log_misses = as_bytes(log), log_misses
        self.annotations = [annotation(each) for each in annotations]
        if conclusion == "skipped":
            self.runner, self.steps = None, {}
        usual = {name: end or conclusion for name, end in self.steps.items()}
        self.steps = usual if steps is None else steps
        for name, content in (artifacts or {}).items():
            self.run.add_artifact(name, content)
        self._set_status("completed")
        return self

    def copy_into(self, attempt):
        """Copy a job that a re-run skips: new id, old times, no log and no annotations."""
        copy = Job(attempt, self.name, self.runner, self.labels, self.continue_on_error)
        copy.started_at, copy.completed_at = self.started_at, self.completed_at
        copy.conclusion, copy.steps = self.conclusion, self.steps
        copy._set_status("completed")

    def _set_status(self, status):
        self.status = status
        self.run.emit("workflow_job", status, workflow_job=payloads.job(self))


class OtherCheckRun(Job):
    """A check run that a step made. It is listed as a job, with no runner, steps, log or event."""

    def __init__(self, attempt, name, conclusion):
        super().__init__(attempt, name, runner=None, labels=[])
        self.conclusion = conclusion
        self.status = "completed" if conclusion else "in_progress"
        self.completed_at = conclusion and self.run.clock.now()
