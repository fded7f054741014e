import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import diagnose_log, pytest_run, traceback
from triage.core.failure import Failure
from triage.readers.log.sessions import SessionReader

RED = pytest_run({"test_a.py::test_one": "KeyError: 1"})
TESTS = "def test_one():\n    assert False\n\ndef test_two():\n    pass\n"


def sessions(log, failures=None):
    reader = SessionReader()
    reader.feed(f"\n{log}".encode())
    return reader.finished_sessions(failures or diagnose_log(log, "failure").job.failures)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "other_file", "expected"),
    [
        ("", "", 1),
        ("-q", "", 1),
        ("-q -x", "", 0),
        ("--stepwise", "", 0),
        ("--continue-on-collection-errors --tb=no", "import missing", 0),
        ("", "import os\ndef test_dies():\n    os._exit(1)", 0),
    ],
)
def test_real_pytest(tmp_path, options, other_file, expected):
    (tmp_path / "test_a.py").write_text(TESTS)
    (tmp_path / "test_b.py").write_text(other_file)
    command = [sys.executable, "-m", "pytest", "--color=no", *options.split()]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert sessions(log) == expected


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("Test Suites: 1 failed, 1 passed, 2 total\nTests:       1 failed, 3 passed, 4 total", 1),
        ("Test Suites: 1 failed, 1 of 2 total\nTests:       1 failed, 1 passed, 2 total", 0),
        (" Test Files  2 failed (2)\n      Tests  2 failed | 4 passed (6)", 1),
        (" Test Files  1 failed (1)\n      Tests  1 failed (3)", 0),
        (" Test Files  1 failed (2)\n      Tests  1 failed | 2 passed (3)", 0),
        ("     Summary [   0.021s] 3 tests run: 2 passed (1 flaky), 1 failed, 0 skipped", 1),
        ("     Summary [   0.021s] 2/3 tests run: 1 passed, 1 failed, 0 skipped", 0),
        ("=== 3 passed in 1.00s ===\nRan 1 test in 0.001s\n\nFAILED (failures=1)", 0),
        ("1 file failed in 2.0s", 0),
    ],
)
def test_other_runners(summary, expected):
    assert sessions(summary, [Failure("no", "test", "loads")]) == expected


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_test_file_that_cannot_be_loaded(runner):
    sample = Path(__file__).parent / "formats" / "samples" / f"{runner}.txt"
    assert sessions(sample.read_text(encoding="utf-8")) == 0


def test_every_session_must_end_and_only_tests_may_fail():
    assert sessions(pytest_run({}) + RED) == 2
    assert sessions("=== test session starts ===\n" + RED) == 0
    assert sessions(RED + "=== test session starts ===\n") == 0
    assert sessions(RED + traceback("KeyError: 2")) == 0
    assert sessions(RED + "##[error]The operation was canceled.\n") == 0
    assert sessions(RED, [Failure("worker crashed", "crash", "test_one")]) == 0
