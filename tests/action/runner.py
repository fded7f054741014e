"""Runs the steps of action.yml as GitHub's runner does, with stand-ins for the actions it uses."""

import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import time_machine
import yaml

from tests.action.expressions import evaluate, fill
from tests.action.python import ROOT, stand_in_python
from tests.server.processes import clean_environment

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Runner:
    """Set `variables` and `github` for a job's environment and context, and `run` for artifacts."""

    def __init__(self, folder):
        self.job_folder, self.cache = folder / "job", folder / "cache"
        self.workspace, self.temp = self.job_folder / "work space", self.job_folder / "runner temp"
        self._pip_calls = folder / "pip-calls"
        self._pip_calls.touch()
        self.python, self.action_path = stand_in_python(), ROOT
        self.is_in_container = False
        self.failing_uploads = set()
        self.while_running = {}
        """For a step's id, a function that is given its process, and may call `cancel`."""
        self.new_job()

    def new_job(self):
        """Start afresh. Only GitHub's cache outlives a job."""
        shutil.rmtree(self.job_folder, ignore_errors=True)
        self.workspace.mkdir(parents=True)
        self.temp.mkdir()
        self.variables, self.github, self.run = {}, {"event_name": "push"}, None
        self._is_cancelled = self._is_lost = False

    def write(self, name, text):
        (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (self.workspace / name).write_text(text)

    @property
    def pip_calls(self):
        """The environment, working folder, arguments and PIP_ variables of each."""
        return list(map(json.loads, self._pip_calls.read_text().splitlines()))

    def cancel(self, process, is_lost=False):
        """A runner that is lost runs no further step, not even one that is to run `always()`."""
        self._is_cancelled, self._is_lost = True, is_lost
        process.send_signal(signal.SIGKILL if is_lost else signal.SIGINT)

    def use(self, **given):
        context = {"github": self.github, "steps": {}}
        inputs = {name: fill(each["default"], context) for name, each in ACTION["inputs"].items()}
        given = {name.replace("_", "-"): value for name, value in given.items()}
        assert given.keys() <= inputs.keys()
        context["inputs"] = inputs | given
        (summary := self.temp / "summary").write_text("")
        result = SimpleNamespace(status=0, log="", steps=context["steps"])
        for step in ACTION["runs"]["steps"]:
            status, outputs, outcome = 0, {}, "skipped"
            if self._is_to_run(step.get("if", "'yes'"), context, result.status):
                if "run" in step:
                    status, outputs, log = self._run_shell(step, context)
                    result.log += log
                else:
                    status, outputs = self._run_action(step, context)
                outcome = "failure" if status else "success"
            context["steps"][step["id"]] = {"outputs": outputs, "outcome": outcome}
            result.status = result.status or status
        result.verdict = fill(ACTION["outputs"]["verdict"]["value"], context)
        result.summary = summary.read_text()
        return result

    def _is_to_run(self, condition, context, status):
        is_plain = not re.search(r"\b(always|cancelled)\(", condition)
        if self._is_lost or (is_plain and (status or self._is_cancelled)):
            return False
        return evaluate(condition, context, always=lambda: 1, cancelled=lambda: self._is_cancelled)

    def _run_shell(self, step, context):
        (output := self.temp / "output").write_text("")
        variables = clean_environment() | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(self.action_path),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.temp),
            "PYTHONPATH": str(self.workspace),
            "TEST_PIP_CALLS": str(self._pip_calls),
            "TEST_LIBRARIES": str(self.python.parents[1] / "lib") if self.is_in_container else "",
            "TEST_NOW": str(time.time()) if time_machine.escape_hatch.is_travelling() else "",
        }
        variables |= self.variables | {name: fill(v, context) for name, v in step["env"].items()}
        with subprocess.Popen(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            env=variables,
            cwd=self.workspace,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # A shell that starts the tests in the background has them ignore this signal.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            self.while_running.pop(step["id"], lambda _: None)(process)
            log = process.communicate()[0]
        return process.returncode, dict(re.findall(r"(.*?)=(.*)", output.read_text())), log

    def _run_action(self, step, context):
        given = {name: fill(value, context) for name, value in step["with"].items()}
        match step["uses"].partition("@")[0]:
            case "actions/setup-python":
                return 0, {"python-path": str(self.python)}
            case "actions/cache/restore":
                if is_hit := (self.cache / given["key"]).exists():
                    shutil.copytree(self.cache / given["key"], given["path"], symlinks=True)
                return 0, {"cache-hit": "true" if is_hit else ""}
            case "actions/cache/save":
                shutil.copytree(given["path"], self.cache / given["key"], symlinks=True)
                return 0, {}
            case "actions/upload-artifact":
                return self._upload(given)

    def _upload(self, given):
        path = Path(given["path"])
        if not path.exists():
            assert given["if-no-files-found"] == "ignore"
            return 0, {}
        if given.get("name") in self.failing_uploads:
            return 1, {}
        if given.get("archive") == "false":
            artifact = self.run.add_artifact(path.name, path.read_bytes())
        else:
            files = list(path.iterdir()) if path.is_dir() else [path]
            artifact = self.run.add_artifact(given["name"], {f.name: f.read_bytes() for f in files})
        return 0, {"artifact-id": str(artifact.id)}
