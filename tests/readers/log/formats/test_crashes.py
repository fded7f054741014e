"""Crashes and their stacks."""

import pytest

from tests.readers.log.formats.helpers import functions, read, sample, summaries, verdicts
from tests.support import traceback


@pytest.mark.parametrize(
    ("name", "headline", "error_type", "stack"),
    [
        ("segv", "Segmentation fault", "SIGSEGV", []),
        ("assert", "Assertion `n == 5' failed.", "SIGABRT", []),
        ("double_free", "free(): double free detected", "SIGABRT", []),
        ("terminate", "what():  no such layer: 7", "std::out_of_range", []),
        ("faulthandler", "Fatal Python error: Segmentation", "SIGSEGV", ["read", "string_at"]),
        ("access_violation", "access violation", "access violation", ["test_add", "run"]),
        ("gdb", "Program received signal SIGSEGV", "SIGSEGV", ["main", "load"]),
        ("asan", "heap-use-after-free", "AddressSanitizer", ["main", "load"]),
        ("asan_segv", "SEGV on unknown address", "AddressSanitizer", ["main", "load"]),
        ("lsan", "detected memory leaks", "LeakSanitizer", ["main", "__interceptor_malloc"]),
        ("ubsan", "signed integer overflow", None, ["__libc_start_call_main", "main"]),
        ("c10", "an illegal memory access", "c10::Error", ["??", "c10::Error::Error"]),
    ],
)
def test_a_crash_is_one_failure_with_its_innermost_frames(name, headline, error_type, stack):
    job = read(sample(name), exit_code=139)

    [(_, verdict, line)] = summaries(job)
    assert (verdict, job.worst.failure.error_type) == ("real/crash", error_type)
    assert headline in line
    assert functions(job)[-2:] == stack


def test_an_assertion_takes_the_debuggers_stack():
    job = read(sample("gdb_abort"))

    assert verdicts(job) == [(None, "real/crash")]
    assert "Assertion `n == 5' failed." in job.worst.failure.line
    assert functions(job)[0] == "main"


def test_a_dump_names_the_test_on_its_stack():
    assert verdicts(read(sample("access_violation"))) == [("test_ops.py::test_add", "real/crash")]


def test_a_crash_that_a_green_step_provoked_is_no_failure():
    assert read(sample("asan") + sample("gtest_green"), exit_code=0).outcome == "passed"


SHELL_REPORT = "ci.sh: line 1:  5368 Segmentation fault      python -m unittest -v"


@pytest.mark.parametrize(
    "report",
    [
        SHELL_REPORT,
        f"loading\n{SHELL_REPORT}",
        f"loading\ntesting 3 files\n{SHELL_REPORT}",
        "Fatal Python error: Segmentation fault",
        traceback("RuntimeError: test_io failed! Received signal: SIGSEGV"),
    ],
)
@pytest.mark.parametrize(
    "started",
    ["test_b (test_io.Io.test_b)", "test_b (test_io.Io)", "test_b (test_io.Io)\nReads a file."],
)
def test_a_crash_under_verbose_unittest_names_the_running_test(started, report):
    job = read(f"test_a (test_io.Io.test_a) ... ok\n{started} ... {report}", exit_code=139)
    assert verdicts(job) == [("test_io.Io.test_b", "real/crash")]


@pytest.mark.parametrize("ending", ["ok", "skipped 'no GPU'", "loading\nok"])
def test_a_crash_after_a_unittest_has_ended_names_no_test(ending):
    job = read(f"test_a (test_io.Io.test_a) ... {ending}\n{SHELL_REPORT}", exit_code=139)
    assert verdicts(job) == [(None, "real/crash")]


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("Worker 3 was terminated by signal SIGSEGV", "real/crash"),
        ("Installing a handler for SIGSEGV", "real/other"),
    ],
)
def test_a_signals_name_alone_is_no_crash(line, verdict):
    assert verdicts(read(line)) == [(None, verdict)]
