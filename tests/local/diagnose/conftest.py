"""A small project in the current folder, on which real pytest runs."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support import run

# `make` installs the shuffling plugins here. Beside pytest, they would shuffle every other test.
SHUFFLERS = Path(sys.prefix, "pytest-shufflers")


class Project:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.log = folder.parent / "job.log"

    def write(self, **modules):
        for name, source in modules.items():
            (self.folder / f"{name}.py").write_text(textwrap.dedent(source))

    def configure(self, addopts):
        (self.folder / "pytest.ini").write_text(f"[pytest]\naddopts = {addopts}\n")

    def install(self, *plugins):
        """Let pytest load these plugins, which is quicker than loading all that are installed."""
        if any("random" in each for each in plugins):
            if not SHUFFLERS.is_dir():
                pytest.skip("pytest-randomly is missing: run `make test`")
            self._monkeypatch.setenv("PYTHONPATH", str(SHUFFLERS))
        self._monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p {each}" for each in plugins))

    def shell(self, command):
        return subprocess.run(command, shell=True, capture_output=True, text=True)

    def fail_in_ci(self, *commands):
        """Keep the log of the first command that fails, as a shell with `set -x` would print it."""
        for command in commands:
            if (result := self.shell(command)).returncode == 1:
                self.log.write_text(f"+ {command}\n{result.stdout}")
                return command
        raise AssertionError(result.stdout + result.stderr)

    def diagnose(self, test, *arguments):
        with_log = ["--log", str(self.log)] if self.log.exists() else []
        result = run("diagnose", test, "--json", *with_log, *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def files(self):
        return {each: each.is_file() and each.read_bytes() for each in self.folder.rglob("*")}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in ("PYTHONHASHSEED", "PYTHONDONTWRITEBYTECODE", "PYTEST_ADDOPTS", "TRIAGE_DB"):
        monkeypatch.delenv(name, raising=False)
    made = Project(folder, monkeypatch)
    made.configure("")
    return made
