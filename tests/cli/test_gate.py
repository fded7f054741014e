"""Runs `triage gate` on real test runners."""

import json
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from classifiers.verdict import Verdict
from tests.past import ERROR, TEST, at, green, red
from tests.support import OOM, github_log, pytest_run, run, step
from triage.local.gate import allowed_as

pytestmark = pytest.mark.slow

PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
UNITTEST = (sys.executable, "-m", "unittest")
FLAKE = "test_a.py::test_flake"
SUITE = """
def test_flake():
    raise TimeoutError("no answer")

def test_fine():
    pass
"""
CASES = """
import unittest

class A(unittest.TestCase):
    def test_1_flake(self):
        print("error: this is only output")
        raise TimeoutError("no answer")

    def test_2_fine(self):
        pass
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for name in ("PYTEST_ADDOPTS", "TRIAGE_DB"):
        monkeypatch.delenv(name, raising=False)
    subprocess.run(["git", "init", "-q"], check=True)
    write("test_a.py", SUITE)
    quarantine(FLAKE)


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


def quarantine(*tests, until="2999-01-01"):
    entries = (f"- {{test: '{test}', reason: slow disk, until: {until}}}\n" for test in tests)
    write(".github/quarantine.yml", "tests:\n" + "".join(entries))


def quarantine_for(error_type, message):
    failure = {"error_type": error_type, "message": message, "version": 2}
    entry = {"test": FLAKE, "reason": "r", "until": "2999-01-01", "failures": [failure]}
    write(".github/quarantine.yml", json.dumps({"tests": [entry]}))


def gate(*command, options=()):
    """Return the exit status, and the gate's own lines."""
    result = run("gate", *options, "--", *command)
    return result.exit_code, result.stderr


def replay(output, *options, status=1):
    write("output.txt", output)
    return gate("sh", "-c", f"cat output.txt; exit {status}", options=options)


@pytest.mark.parametrize(
    "options", [(), ("-q",), ("--tb=no", "--color=yes"), ("-p", "xdist.plugin", "-n", "1")]
)
def test_a_quarantined_failure_passes(options):
    status, said = gate(*PYTEST, *options)
    assert status == 0
    assert f"{FLAKE}: quarantined until 2999-01-01: slow disk" in said


def test_a_passing_command_passes_even_with_a_bad_file_but_nothing_else_does():
    write(".github/quarantine.yml", "tests: [")
    assert gate("true")[0] == 0
    status, said = gate(*PYTEST)
    assert status == 1 and "not valid YAML" in said


@pytest.mark.parametrize(
    ("file", "text", "options", "expected", "why"),
    [
        ("test_b.py", "def test_flake(): assert 0", (), 1, "test_b.py::test_flake: it is not"),
        ("test_b.py", "def test_b(): assert 0", ("-x",), 1, "stopped early"),
        ("test_b.py", "import missing", (), 2, "stopped early"),
        ("test_b.py", "import missing", ("--continue-on-collection-errors",), 1, "stopped early"),
        ("test_b.py", "import os\ndef test_b(): os._exit(1)", (), 1, "no summary"),
        ("test_b.py", "import os\ndef test_b(): os.kill(os.getpid(), 9)", (), 137, "no summary"),
        ("test_b.py", "import pytest\ndef test_b(): pytest.exit('', 1)", (), 1, "stopped early"),
        ("test_b.py", "import pytest\ndef test_b(): pytest.exit('a\\nb', 1)", (), 1, "stopped"),
        (
            "conftest.py",
            "def pytest_runtest_teardown(item): item.session.shouldfail = 'a\\nb'",
            (),
            1,
            "stopped early",
        ),
        ("test_b.py", "", ("-qq",), 1, "no summary"),
        ("test_b.py", "", ("--tb=no", "-rN"), 1, "is 1, but 0 could be read"),
        ("test_b.py", "", ("-k", "nothing"), 5, "let nothing through"),
        (
            "test_a.py",
            "import os\ndef test_flake(): os._exit(1)",
            ("-p", "xdist.plugin", "-n", "1", "--tb=no"),
            1,
            "crashed",
        ),
        (
            "conftest.py",
            "def pytest_terminal_summary(terminalreporter):\n"
            "    terminalreporter.line('FAIL Required test coverage of 90% not reached.')",
            (),
            1,
            "another error: FAIL Required test coverage",
        ),
        (
            "conftest.py",
            "def pytest_terminal_summary(terminalreporter):\n"
            "    terminalreporter.section('leak check')\n"
            "    terminalreporter.line('ERROR: 3 sockets are open')",
            (),
            1,
            "another error: ERROR: 3 sockets",
        ),
        ("conftest.py", "def pytest_unconfigure(): 1 / 0", (), 1, "another error"),
    ],
)
def test_what_must_not_pass(file, text, options, expected, why):
    write(file, text)
    status, said = gate(*PYTEST, *options)
    assert status == expected and why in said


@pytest.mark.parametrize("option", ["--no-cov-on-fail", "--max-warnings=0"])
def test_a_threshold_that_a_failed_test_turns_off_does_not_pass(option):
    write("output.txt", pytest_run({FLAKE: ERROR}))
    status, said = gate("sh", "-c", "cat output.txt; exit 1", option)
    assert status == 1 and "keeps a threshold from being checked" in said


def test_only_a_known_failure_covers_an_error_in_teardown():
    fixture = "import pytest\n@pytest.fixture(scope='session', autouse=True)\ndef shared():\n"
    write("test_a.py", "def test_flake(): pass")
    write("conftest.py", fixture + "    raise KeyError('leak')")
    assert gate(*PYTEST)[0] == 0
    write("conftest.py", fixture + "    yield\n    raise KeyError('leak')")
    for options in ((), ("--tb=no",)):
        status, said = gate(*PYTEST, *options)
        assert status == 1 and "a fixture which other tests share" in said
    quarantine_for("KeyError", "'leak'")
    assert gate(*PYTEST)[0] == 0


def test_a_result_file_completes_an_error_that_pytest_cut_short(monkeypatch):
    for name in ("CI", "BUILD_NUMBER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    message = "the mirror at the far end of the world gave no answer in time"
    write("test_a.py", SUITE.replace("no answer", message))
    quarantine_for("TimeoutError", message)
    command = (*PYTEST, "--tb=no", "--junitxml=out.xml")
    status, said = gate(*command)
    assert status == 1 and "does not show its whole error" in said
    assert gate(*command, options=("--junit", "out.xml"))[0] == 0


def test_an_expired_entry_does_not_pass():
    quarantine(FLAKE, until="2020-01-01")
    status, said = gate(*PYTEST)
    assert status == 1 and "expired after 2020-01-01" in said


def test_a_chain_does_not_pass_with_another_error_run_or_status():
    output = pytest_run({FLAKE: ERROR})
    assert replay(output)[0] == 0
    assert replay(output + "a.py:1: error: Name 'x' is not defined  [name-defined]\n")[0] == 1
    assert "one at a time" in replay(output + pytest_run({}))[1]
    assert replay(output, status=2)[0] == 2
    assert "is 2, but 1 could" in replay(output.replace("1 failed", "2 failed"))[1]


def test_a_result_file_names_the_tests_and_must_be_fresh():
    junit, quiet = ("--junit", "out.xml"), (*PYTEST, "--tb=no", "-rN")
    assert "no result file" in gate(*PYTEST, options=junit)[1]
    assert gate(*quiet, "--junitxml=out.xml", options=junit)[0] == 0
    write("test_a.py", "def test_other(): assert 0")
    status, said = gate(*quiet, options=junit)
    assert status == 1 and "out.xml is stale" in said


@pytest.mark.parametrize(
    "xml",
    [
        "<testsuite><testcase name='other'><failure message='no'/></testcase></testsuite>",
        "<testsuite><testcase name='other'/><testcase na",
        "not XML",
        "",
    ],
)
def test_a_result_file_with_more_failures_or_damage_does_not_pass(xml):
    write("output.txt", pytest_run({FLAKE: ERROR}))
    write("new.txt", xml)
    script = "cat output.txt; cp new.txt out.xml; exit 1"
    assert gate("sh", "-c", script, options=("--junit", "out.xml"))[0] == 1


def test_base_ignores_the_entries_of_the_checkout():
    def commit(*paths):
        subprocess.run(["git", "add", *paths], check=True)
        identity = ("-c", "user.name=t", "-c", "user.email=t@example.com")
        subprocess.run(["git", *identity, "commit", "-qm", "c", "--no-gpg-sign"], check=True)

    output = pytest_run({FLAKE: ERROR})
    commit("test_a.py")
    assert "not quarantined" in replay(output, "--base", "HEAD")[1]
    commit(".github")
    quarantine()
    assert replay(output, "--base", "HEAD")[0] == 0
    quarantine(FLAKE)
    for ref in ("missing", "", "--output=x"):
        status, said = replay(output, f"--base={ref}")
        assert status == 1 and "git knows no commit" in said


def test_an_entry_from_history_covers_only_that_failure(past, db):
    log = subprocess.run(PYTEST, capture_output=True, text=True).stdout
    past.flake("a", (datetime.now(UTC) - at(0)).days - 1, github_log(step("pytest", log, 1)))
    quarantine()
    run("quarantine", "add", FLAKE, "--reason", "r", "--db", db)
    assert gate(*PYTEST)[0] == gate(*PYTEST, "--tb=short")[0] == 0
    write("test_a.py", SUITE.replace('TimeoutError("no answer")', "KeyError('axis')"))
    status, said = gate(*PYTEST)
    assert status == 1 and f"quarantined for another failure ({ERROR})" in said


def test_allow_takes_proven_verdicts_only(past, db, monkeypatch):
    def status(allow, failed, *options):
        context = ("--db", db, "--time", at(9).isoformat(), "--job", "tests", "--pr", 7)
        return replay(pytest_run(failed), "--allow", allow, *context, *options)[0]

    broken, comes_and_goes = "t.py::test_broken", "t.py::test_comes_and_goes"
    past.flake("a", 1)
    past.flake("b", 2)
    for n in range(6):
        past.add(red({comes_and_goes: ERROR}) if n % 2 else green(), f"c{n}", 3 + n / 2)
    past.add(red({broken: "KeyError: 1"}), "d", 8)
    everything = "flaky,preexisting,infra"
    assert status("flaky", {TEST: ERROR, FLAKE: ERROR}) == 0
    assert status("infra,preexisting", {TEST: ERROR}) == 1
    assert status(everything, {TEST: "KeyError: 2"}) == 1
    assert status(everything, {TEST: ERROR}, "--changed-file", "tests/test_io.py") == 1
    assert status("preexisting", {broken: "KeyError: 1"}) == 0
    assert status("flaky", {broken: "KeyError: 1"}) == 1
    assert status("infra", {"t.py::test_big": OOM}) == 0
    assert status(everything, {comes_and_goes: ERROR}) == 1
    assert status("flaky", {TEST: ERROR}, "--db", "missing.db") == 1
    quarantine(TEST, until="2020-01-01")
    assert status("flaky", {TEST: ERROR}) == 1
    monkeypatch.setenv("TRIAGE_DB", db)
    assert "--allow needs --db" in replay("", "--allow", "flaky")[1]


def test_a_guess_of_the_model_is_never_allowed():
    assert allowed_as(Verdict("flaky", "test", "history", ())) == "flaky"
    assert allowed_as(Verdict("flaky", "test", "model", ())) == ""


def test_unittest():
    write("test_a.py", CASES)
    quarantine("test_a.A.test_1_flake", "unittest.loader._FailedTest.test_b")
    assert gate(*UNITTEST)[0] == gate(*UNITTEST, "-v")[0] == 0
    for command in ((*UNITTEST, "-vf"), ("sh", "-c", '"$0" -m unittest -f', sys.executable)):
        status, said = gate(*command)
        assert status == 1 and "--failfast" in said
    for text, why in (
        ("import missing", "could not be loaded"),
        (CASES, "test_b.A.test_1_flake: it is not quarantined"),
        (CASES.replace("pass", "import os; os._exit(1)"), "no summary"),
    ):
        write("test_b.py", text)
        status, said = gate(*UNITTEST)
        assert status == 1 and why in said


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_cargo():
    write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n')
    write("src/lib.rs", '#[test] fn flake() { panic!("no answer") }\n#[test] fn fine() {}')
    quarantine("flake")
    cargo = ("cargo", "test", "--offline")
    assert gate(*cargo, "--no-fail-fast")[0] == 0
    status, said = gate(*cargo)
    assert status == 101 and "use --no-fail-fast" in said
    write("tests/b.rs", "#[test] fn dies() { std::process::abort() }")
    status, said = gate(*cargo, "--no-fail-fast")
    assert status == 101 and "crashed" in said


def start(*command):
    arguments = [sys.executable, "-m", "triage", "gate", "--", *command]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(arguments, **pipes, start_new_session=True)


def test_input_output_and_status_are_passed_through():
    process = start("sh", "-c", r"cat; printf 'e\377\n' >&2; exit 7")
    stdout, stderr = process.communicate(b"a\r\0b")
    assert (process.returncode, stdout) == (7, b"a\r\0b")
    assert stderr.startswith(b"e\xff\ntriage gate: let nothing through")
    assert gate("no-such-command")[0] == 127


def test_a_process_that_is_left_behind_is_not_waited_for():
    process = start("sh", "-c", "exec 3<&0; cat <&3 & exit 3")
    assert process.wait(timeout=60) == 3
    process.communicate()


def test_a_signal_reaches_the_command_and_that_run_never_passes():
    write("output.txt", pytest_run({FLAKE: ERROR}))
    script = "trap 'cat output.txt; exit 1' TERM; echo ready; while :; do sleep 0.1; done"
    process = start("sh", "-c", script)
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(signal.SIGTERM)
    stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 1 and b"1 failed" in stdout and b"interrupted" in stderr
