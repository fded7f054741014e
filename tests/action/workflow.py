"""Plays the workflow that `triage init` writes, in a repository of the fake GitHub."""

import json
from contextlib import chdir

import yaml

from tests.action.expressions import evaluate
from tests.action.runner import Runner
from tests.fake_github.payloads import actions, issues, repos
from triage.cli.init import init

FILE = ".github/workflows/triage.yml"
DATABASE = "ci-triage-database"


class Workflow:
    def __init__(self, repo, folder):
        self.repo, self.gh, self.runner = repo, repo.gh, Runner(folder)
        (folder / ".git").mkdir()
        with chdir(folder):
            init(["--action", "acme/ci-triage@v1"], standalone_mode=False)
        self.file = yaml.safe_load((folder / FILE).read_text())
        [self.job] = self.file["jobs"].values()

    @property
    def databases(self):
        """The artifacts under the database's name, oldest first."""
        return [each for each in self.repo.artifacts.values() if each.name == DATABASE]

    def after(self, run, **options):
        return self.start("workflow_run", workflow_run=actions.run(run.latest), **options)

    def on_comment(self, comment, **options):
        return self.start("issue_comment", comment=issues.comment(comment), **options)

    def start(self, event="schedule", *, status=0, branch="main", inputs=(), **payload):
        """Run the job in a fresh folder. Return None if no runner starts for the event."""
        repo, runner = self.repo, self.runner
        run = repo.start_run(branch, workflow=self.file["name"], event=event)
        payload["repository"] = repos.repository(repo)
        github = {"event_name": event, "event": payload, "workflow": self.file["name"]}
        if not evaluate(self.job["if"], {"github": github}):
            run.finish("skipped")
            return None
        permissions = {name.replace("-", "_"): v for name, v in self.job["permissions"].items()}
        runner.new_job()
        runner.run = run
        runner.github = github | {"token": self.gh.workflow_token(repo, **permissions)}
        (runner.temp / "event.json").write_text(json.dumps(payload))
        runner.variables = {
            "GITHUB_API_URL": self.gh.api_url,
            "GITHUB_SERVER_URL": self.gh.web_url,
            "GITHUB_REPOSITORY": repo.full_name,
            "GITHUB_REF": f"refs/heads/{branch}",
            "GITHUB_WORKFLOW_REF": f"{repo.full_name}/{FILE}@refs/heads/{branch}",
            "GITHUB_RUN_ID": str(run.id),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(runner.temp / "event.json"),
        }
        job, requests = run.add_job("triage"), len(self.gh.requests)
        [step] = self.job["steps"]
        result = runner.use(**step["with"] | dict(inputs))
        job.finish("failure" if result.status else "success", log=result.log)
        result.run, result.requests = run.finish(), self.gh.requests[requests:]
        assert result.status == status, result.log
        return result
