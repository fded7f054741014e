"""`triage diagnose` as a command: its inputs, its errors, how it stops and what it leaves."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import run
from triage.local.diagnose import experiments

pytestmark = pytest.mark.slow

FAILS = "def test_it(): assert False"
HANGS = """
    import os, pathlib, time, pytest
    @pytest.fixture
    def resource():
        yield
        pathlib.Path("../torn-down").touch()
    def test_it(resource):
        pathlib.Path("../pid").write_text(str(os.getpid()))
        time.sleep(600)
"""


@pytest.fixture(autouse=True)
def few_seeds(monkeypatch):
    monkeypatch.setattr(experiments, "_OTHER_SEEDS", 1)


def test_no_file_changes_and_the_json_is_as_documented(project):
    project.install("rerunfailures", "xdist")
    project.configure("--junitxml=out.xml --log-file=out.log --basetemp=kept --reruns 2 -n2 --lf")
    (project.folder / "kept").mkdir()
    project.write(test_a="def test_it(tmp_path, cache): cache.set('a/b', 1); assert False")
    project.write(**{"kept/data": "", "test_broken": "import missing"})
    before = project.files()
    report = project.diagnose("test_it")
    assert project.files() == before
    assert (report["schema"], report["kind"], report["error"]) == (1, "always", "assert False")
    page = (Path(__file__).parents[3] / "docs/fixing-flakes.md").read_text()
    rows = re.findall(r"(?m)^\| (.*?) \|", page.partition("## JSON")[2].partition("\n## ")[0])
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == set(report)


def test_it_works_without_the_cache_plugin(project):
    project.configure("-p no:cacheprovider --strict-config -W error")
    project.write(test_a=FAILS)
    assert project.diagnose("test_it")["kind"] == "always"


def test_names_in_a_log_are_never_run_or_opened(project):
    outside = project.folder.parent
    (outside / "test_outside.py").write_text("open('../imported', 'w')\ndef test_x(): pass")
    (project.folder / "options.py::x").write_text("--junitxml=../written")
    project.write(test_a="def test_it(): pass")
    names = ["../test_outside.py::test_x", f"{outside}/test_outside.py::test_x", "@options.py::x"]
    names += ["--junitxml=../written.py::x", "a.py::x[$(touch ../shell)]"]
    lines = ["Using --randomly-seed=1;touch ../shell", "PYTHONHASHSEED=9999999999"]
    lines += [f"{each} PASSED" for each in names] + ["test_a.py::test_it FAILED"]
    project.log.write_text("\n".join(lines))
    assert project.diagnose("test_it")["kind"] == "not-reproduced"
    for name in names[:3]:
        assert "is not among" in run("diagnose", name).stderr
    assert {each.name for each in outside.iterdir()} == {"job.log", "project", "test_outside.py"}


def test_an_odd_id_is_quoted_in_the_command(project):
    source = "import pytest\n@pytest.mark.parametrize('x', ['$(touch a) \\'', 'b'])\n"
    project.write(**{"-x_test": source + "def test_it(x): assert x == 'b'"})
    assert "may mean 2 tests" in run("diagnose", "test_it").stderr
    project.fail_in_ci("pytest")
    result = project.shell(project.diagnose("test_it")["command"])
    assert "1 failed in" in result.stdout
    assert not (project.folder / "a").exists()


def test_the_seed_comes_from_history_even_after_pruning(project):
    project.write(test_a="import os\ndef test_it(): assert os.environ['PYTHONHASHSEED'] != '77'")
    project.fail_in_ci("PYTHONHASHSEED=77 pytest")
    db = ["--db", str(project.folder.parent / "ci.db")]
    job = ["--repo", "a/b", "--sha", "abc", "--branch", "main", "--job", "test"]
    assert run("ingest", str(project.log), *db, *job, "--time", "2020-01-01").exit_code == 0
    project.log.unlink()
    assert project.diagnose("test_it", *db)["seed"] == 77
    assert run("prune", *db, "--days", "1").exit_code == 0
    assert project.diagnose("test_it", *db)["seed"] == 77


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["test_a.py::test_ti"], "Did you mean test_a.py::test_it?"),
        (["test_broken.py::test_x"], "cannot collect test_broken.py: E   ModuleNotFoundError"),
        (["test_skipped"], "does not run test_a.py::test_skipped here: Skipped: needs a GPU"),
        (["test_it", "--", "no-such-pytest"], "cannot start no-such-pytest"),
        (["test_it", "--", sys.executable, "-S", "-m", "pytest"], "No module named pytest"),
        (["test_it", "--", "--no-such-option"], "unrecognized arguments: --no-such-option"),
        (["test_it", "--log", "missing.log"], "missing.log: "),
        (["test_it", "pytest"], "unexpected extra argument"),
    ],
)
def test_errors_name_their_cause(project, arguments, message):
    skips = "import pytest\ndef test_skipped(): pytest.skip('needs a GPU')"
    project.write(test_a=f"{FAILS}\n{skips}", test_broken="import missing")
    result = run("diagnose", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_test_that_needs_an_earlier_one_is_told_which(project):
    source = "s = []\ndef test_a(): pass\ndef test_b(): s.append(1)\ndef test_c(): pass\n"
    project.write(test_a=source + "def test_it(): assert s")
    report = project.diagnose("test_it")
    assert report["kind"] == "always"
    assert report["notes"] == [
        "It passes after test_a.py::test_b, so it needs what is set up there."
    ]


def test_a_suite_too_slow_for_the_budget_leaves_time_for_the_seeds(project, monkeypatch):
    source = "import os, time\ndef test_slow(): time.sleep(600)\n"
    project.write(test_a=source + "def test_it(): assert os.environ['PYTHONHASHSEED'] == '1'")
    half = experiments.PytestRunner.half_of_the_time

    @contextmanager
    def one_second(runner):
        with half(runner):
            runner._deadline = time.monotonic() + 1
            yield

    monkeypatch.setattr(experiments.PytestRunner, "half_of_the_time", one_second)
    report = project.diagnose("test_it")
    assert (report["kind"], report["confirmed"], report["stopped"]) == ("seed", True, "budget")
    assert "not enough time" in report["notes"][0]


def test_the_budget_ends_a_run_that_hangs(project, monkeypatch):
    project.write(test_a=HANGS)
    # The clock jumps to just before the deadline once the tests are collected.
    collect = experiments.PytestRunner.collect

    def collect_slowly(runner, seeds):
        collected = collect(runner, seeds)
        runner._deadline = time.monotonic() + 1
        return collected

    monkeypatch.setattr(experiments.PytestRunner, "collect", collect_slowly)
    report = project.diagnose("test_it")
    assert (report["stopped"], report["confirmed"], report["runs"]) == ("budget", False, 2)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_pytest_and_prints_what_is_known(project, ending):
    project.write(test_a=HANGS)
    pid, (screen, terminal) = project.folder.parent / "pid", pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "triage", "diagnose", "test_it", "--json", "--budget", "120"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        # A shell makes its background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    shown = b""
    while not (pid.exists() and pid.read_text() and b"alone" in shown):
        shown += os.read(screen, 4096)
    process.send_signal(ending)
    with suppress(OSError):
        while os.read(screen, 4096):
            pass
    os.close(screen)
    assert json.loads(process.communicate()[0])["stopped"] == "interrupt"
    assert process.returncode == 130
    assert b"of at most 0:02:00" in shown
    assert (project.folder.parent / "torn-down").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
