"""Runs the shell steps of action.yml as a runner does. Only venv and pip are stood in for."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.past import died, green, red
from tests.support import github_log, step

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PYTHON = f"""#!/bin/sh
case "$2 $3" in
  "-m venv") mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
  "-m pip") echo "$0 $*" >>"$RUNNER_TEMP/pip-calls" ;;
  *) exec "{sys.executable}" "$@" ;;
esac
"""
RULE = """
cause: runner
verdict: infra
rules:
  - id: licence-server
    patterns: ['seat pool is drained']
    advice: Wait for a seat.
    examples: ['ValueError: seat pool is drained']
    counter_examples: ['seat pool is full']
"""


class Runner:
    def __init__(self, folder):
        self.workspace, self.temp = folder / "work space", folder / "runner temp"
        self.workspace.mkdir()
        self.temp.mkdir()
        self.python = folder / "python"
        self.python.write_text(PYTHON)
        self.python.chmod(0o755)

    def write(self, name, text):
        (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (self.workspace / name).write_text(text)

    def use(self, **given):
        inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
        inputs |= {name.replace("_", "-"): value for name, value in given.items()}
        known = {f"inputs.{name}": value for name, value in inputs.items()}
        known["steps.python.outputs.python-path"] = str(self.python)

        def evaluate(expression):
            names = re.fullmatch(r"\$\{\{ (.*) \}\}", expression)[1].split(" || ")
            return next(filter(None, map(known.get, names)), "")

        output, summary = self.temp / "output", self.temp / "summary"
        summary.write_text("")
        variables = os.environ | {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.temp),
            "PYTHONPATH": str(self.workspace),
        }
        for part in (each for each in ACTION["runs"]["steps"] if "run" in each):
            output.write_text("")
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", part["run"]],
                env=variables | {name: evaluate(value) for name, value in part["env"].items()},
                cwd=self.workspace,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            for name, value in re.findall(r"(.*?)=(.*)", output.read_text()):
                known[f"steps.{part['id']}.outputs.{name}"] = value
            if done.returncode:
                break
        return SimpleNamespace(
            status=done.returncode,
            verdict=evaluate(ACTION["outputs"]["verdict"]["value"]),
            summary=summary.read_text(),
            log=done.stdout + done.stderr,
        )


@pytest.fixture
def runner(tmp_path):
    made = Runner(tmp_path)
    for name, log in {"real": red(), "infra": died(), "passed": green()}.items():
        made.write(f"{name}.log", log)
    return made


@pytest.mark.parametrize(
    ("verdict", "fail_on", "status", "shown"),
    [
        ("real", "", 0, "1 real failure needs your attention"),
        ("real", "real", 1, "tests/test_io.py::test_load"),
        ("infra", "real", 0, "CUDA out of memory"),
        ("infra", "flaky", 1, "CUDA out of memory"),
        ("passed", "flaky", 0, "1 job passed"),
    ],
)
def test_the_summary_the_output_and_the_status(runner, verdict, fail_on, status, shown):
    result = runner.use(paths=f"{verdict}.log", fail_on=fail_on)
    assert (result.verdict, result.status) == (verdict, status), result.log
    assert shown in result.summary


def test_a_models_guess_excuses_nothing(runner):
    full = "fatal: storage volume is full, no free space remains on the disk"
    runner.write("guess.log", github_log(step("./ci.sh", full, 1)))
    result = runner.use(paths="guess.log", fail_on="real")
    assert "1 failure may be caused by this PR" in result.summary
    assert (result.verdict, result.status) == ("real", 1)


def test_globs_and_several_paths_give_the_worst_verdict(runner):
    runner.write("my logs/deep/er/one.log", red())
    result = runner.use(paths="infra.log\r\n\n  my logs/**/*.log\n")
    assert result.verdict == "real"
    assert "CUDA out of memory" in result.summary


def test_a_file_is_read_once_and_an_exact_name_is_no_glob(runner):
    runner.write("logs/one.log", green())
    runner.write("shard[1].log", green())
    runner.write("-", green())
    result = runner.use(paths="logs/**\npassed.log\n./pass*.log\nshard[1].log\n-")
    assert "4 jobs passed" in result.summary


@pytest.mark.parametrize(("fail_on", "status", "level"), [("", 0, "warning"), ("real", 2, "error")])
def test_a_missing_file_excuses_nothing(runner, fail_on, status, level):
    result = runner.use(paths="infra.log\nresults/*.xml", fail_on=fail_on)
    assert (result.verdict, result.status) == ("unknown", status)
    assert "Not read: `results/*.xml`" in result.summary
    assert f"::{level} title=ci-triage::results/*.xml: nothing matches" in result.log


def test_rules_of_your_own(runner):
    runner.write("seats.log", died("ValueError: seat pool is drained"))
    runner.write(".github/rules/seats.yaml", RULE)
    result = runner.use(paths="seats.log", rules=".github/rules/*.yaml")
    assert result.verdict == "infra", result.log
    assert "Wait for a seat." in result.summary


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"paths": " \n"}, "paths is empty"),
        ({"fail_on": "true"}, "fail-on is 'true'"),
        ({"rules": "none.yaml"}, "nothing matches none.yaml"),
        ({"rules": "real.log"}, "real.log"),
        ({"python": "false"}, "needs Python 3.11"),
    ],
)
def test_a_bad_input_is_named(runner, inputs, cause):
    result = runner.use(**{"paths": "passed.log"} | inputs)
    assert (result.status, result.verdict) == (2, "")
    assert result.log.startswith("::error")
    assert cause in result.log


def test_inputs_and_file_names_stay_text(runner):
    assert not any("${{" in each.get("run", "") for each in ACTION["runs"]["steps"])
    runner.write("odd\n::notice::%0A.zip", "")
    result = runner.use(paths='$(touch ran)\n"; touch ran; "\n`touch ran`\nodd*')
    assert not (runner.workspace / "ran").exists()
    *warnings, last = result.log.splitlines()
    assert [line[:10] for line in warnings] == ["::warning "] * 4
    assert "%250A" in result.log
    assert last.startswith("Verdict: unknown")


def test_the_jobs_own_modules_are_not_imported(runner):
    runner.write("triage/__init__.py", "raise SystemExit(9)")
    assert runner.use(paths="real.log").verdict == "real"


def test_it_installs_its_own_folder_once_into_a_private_venv(runner):
    assert [runner.use(paths="passed.log").status for _ in range(2)] == [0, 0]
    [call] = (runner.temp / "pip-calls").read_text().splitlines()
    assert call.startswith(f"{runner.temp}/ci-triage-")
    assert call.endswith(f"-c {ROOT}/constraints.txt {ROOT}")
