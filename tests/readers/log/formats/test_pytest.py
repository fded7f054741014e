"""Run pytest itself, and parse its output."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries, verdicts
from tests.support import OOM, pytest_run

NO_MEMORY = "RuntimeError: CUDA error: out of memory"
SUITE = {
    "test_gpu": """
        def test_load():
            raise RuntimeError("CUDA error: out of memory")
    """,
    "test_io": """
        import pytest

        @pytest.fixture
        def config():
            raise KeyError("url")

        def test_load():
            print("RuntimeError: CUDA error: out of memory")
            assert 1 + 1 == 3

        def test_fine():
            print("Traceback (most recent call last):\\nValueError: only printed")

        def test_connect(config):
            pass

        class TestShapes:
            @pytest.mark.parametrize("shape", ["[2, 3] - wide"])
            def test_rank(self, shape):
                raise ValueError("bad rank")
    """,
}
VERDICTS = {
    "test_gpu.py::test_load": "infra/oom",
    "test_io.py::test_load": "real/test",
    "test_io.py::test_connect": "real/test",
    "test_io.py::TestShapes::test_rank[[2, 3] - wide]": "real/test",
}
HEADLINES = {
    "test_gpu.py::test_load": NO_MEMORY,
    "test_io.py::test_load": "assert (1 + 1) == 3",
    "test_io.py::test_connect": "KeyError: 'url'",
    "test_io.py::TestShapes::test_rank[[2, 3] - wide]": "ValueError: bad rank",
}
FAILS_ONCE = """
    from pathlib import Path

    def test_settles():
        if not Path("seen").exists():
            Path("seen").touch()
            raise ValueError("not ready")
"""
RERUNS, XDIST = "-p pytest_rerunfailures", "-p xdist.plugin"


@pytest.fixture
def run(tmp_path):
    def run_pytest(options="", **modules):
        for name, source in modules.items():
            (tmp_path / f"{name}.py").write_text(dedent(source))
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        return subprocess.run(
            [sys.executable, "-m", "pytest", *options.split()],
            cwd=tmp_path,
            env=kept | {"CI": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout

    return run_pytest


@pytest.mark.parametrize(
    "options",
    [
        "--tb=long -v",
        "--tb=short -q",
        "--tb=line",
        "--tb=native",
        "--tb=no",
        "--tb=no -v",
        "--color=yes -v",
        "-rA --showlocals",
        "-rN",
        "-rN --tb=native -v",
        f"{XDIST} -n2 -v",
    ],
)
@pytest.mark.slow
def test_each_style_gives_each_test_its_own_error(run, options):
    job = read(run(options, **SUITE))

    found = {test: line for test, _, line in summaries(job)}
    if options == "-rN":
        # Nothing says in which file the test of a broken fixture is.
        assert found.pop("test_connect") == "KeyError: 'url'"
        assert found.items() < HEADLINES.items() and len(found) == 3
    else:
        assert sorted(verdicts(job)) == sorted(VERDICTS.items())
        assert all(HEADLINES[test] in line for test, line in found.items())
    assert job.outcome == "real"


@pytest.mark.slow
def test_reports_find_their_files_whatever_order_the_summary_has(run):
    broken_fixture = """
        import pytest

        @pytest.fixture
        def config():
            raise KeyError("url")

        def test_load(config):
            pass
    """
    job = read(run(test_gpu=SUITE["test_gpu"], test_io=broken_fixture))

    assert sorted(summaries(job)) == [
        ("test_gpu.py::test_load", "infra/oom", NO_MEMORY),
        ("test_io.py::test_load", "real/test", "KeyError: 'url'"),
    ]


@pytest.mark.slow
def test_a_passing_run_is_passed_whatever_it_prints(run):
    assert read(run("-rA -k fine", **SUITE), exit_code=0).outcome == "passed"


@pytest.mark.slow
def test_failures_in_a_green_step_are_swallowed(run):
    job = read(run("-q", **SUITE), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)
    assert dict(verdicts(job)) == VERDICTS


@pytest.mark.slow
def test_collection_errors(run):
    job = read(run(test_a="import gone", test_b="def f(:"), exit_code=2)

    assert [(test, line) for test, _, line in summaries(job)] == [
        ("test_a.py", "ModuleNotFoundError: No module named 'gone'"),
        ("test_b.py", "SyntaxError: invalid syntax"),
    ]
    assert job.outcome == "real"


@pytest.mark.slow
def test_a_broken_conftest(run):
    job = read(run(conftest="import gone"), exit_code=4)

    assert summaries(job) == [
        (None, "real/dependency", "ModuleNotFoundError: No module named 'gone'")
    ]


@pytest.mark.parametrize("options", ["-v", "--tb=no"])
@pytest.mark.slow
def test_a_subtest_that_lacks_memory_does_not_hide_the_next(run, options):
    source = """
        def test_sizes(subtests):
            with subtests.test(size=1):
                raise ValueError("bad rank")
            with subtests.test("large", size=2):
                raise RuntimeError("CUDA error: out of memory")
    """
    job = read(run(options, test_a=source))

    assert verdicts(job) == [
        ("test_a.py::test_sizes", "real/test"),
        ("test_a.py::test_sizes", "infra/oom"),
    ]
    assert job.worst.failure.line.endswith("ValueError: bad rank")


@pytest.mark.slow
def test_subtests_that_all_lack_memory_are_infra(run):
    source = """
        def test_sizes(subtests):
            with subtests.test(size=1):
                raise RuntimeError("CUDA error: out of memory")
    """

    assert summaries(read(run(test_a=source))) == [
        ("test_a.py::test_sizes", "infra/oom", NO_MEMORY)
    ]


@pytest.mark.parametrize("options", ["-v", "-rR", f"{XDIST} -n1 -v"])
@pytest.mark.slow
def test_a_pass_on_a_rerun_is_flaky(run, options):
    job = read(run(f"{RERUNS} --reruns 1 {options}", test_a=FAILS_ONCE), exit_code=0)

    assert verdicts(job) == [("test_a.py::test_settles", "flaky/test")]


@pytest.mark.slow
def test_a_rerun_excuses_only_the_test_that_passed(run):
    always = "def test_settles(): assert 1 == 2"
    job = read(run(f"{RERUNS} --reruns 1 -v", test_a=FAILS_ONCE, test_b=always))

    assert sorted(verdicts(job)) == [
        ("test_a.py::test_settles", "flaky/test"),
        ("test_b.py::test_settles", "real/test"),
    ]


@pytest.mark.slow
def test_a_pass_under_last_failed_is_flaky(run):
    job = read(run(test_a=FAILS_ONCE) + run("--lf"), exit_code=0)

    assert summaries(job) == [("test_a.py::test_settles", "flaky/test", "ValueError: not ready")]


def test_a_pass_under_another_python_is_no_retry():
    test, between = "tests/test_io.py::test_load", "py312: commands[0]> pytest\n"
    second = pytest_run({}, [test]).replace("3.11.7", "3.12.1")

    job = read(pytest_run({test: "ValueError: bad rank"}) + between + second, exit_code=0)

    assert verdicts(job) == [(test, "real/test")]


def test_a_test_of_the_same_name_in_a_deeper_folder_is_no_retry():
    first = pytest_run({"test_io.py::test_load": "ValueError: bad rank"})
    second = pytest_run({"gpu/test_a.py::test_big": OOM}, ["gpu/test_io.py::test_load"])

    assert read(f"{first}Retrying\n{second}").outcome == "real"


@pytest.mark.slow
def test_a_failure_that_the_run_does_not_name_is_not_excused(run):
    job = read(run("--tb=no -rf", **SUITE))

    assert (None, "real/test") in verdicts(job)


@pytest.mark.slow
def test_a_rerun_that_ends_in_a_fixture_error_is_not_flaky(run):
    job = read(run(f"{RERUNS} --reruns 1 -rR -k connect", **SUITE))

    assert [verdict for _, verdict in verdicts(job)] == ["real/test"]


@pytest.mark.slow
def test_a_crashed_worker(run):
    source = "import ctypes\ndef test_reads(): ctypes.string_at(0)\ndef test_fine(): pass"
    job = read(run(f"{XDIST} -n1", test_a=source))

    assert verdicts(job) == [("test_a.py::test_reads", "real/crash")]
    assert job.worst.failure.details["signal"] == "SIGSEGV"


@pytest.mark.parametrize(
    ("options", "test", "line"),
    [
        ("", "test_a.py::test_mended", "[XPASS(strict)] known bug"),
        ("--runxfail", "test_a.py::test_known", "assert 1 == 2"),
    ],
)
@pytest.mark.slow
def test_expected_failures(run, options, test, line):
    source = """
        import pytest

        @pytest.mark.xfail(strict=True, reason="known bug")
        def test_mended(): pass

        @pytest.mark.xfail
        def test_known(): assert 1 == 2
    """

    assert summaries(read(run(f"-rA {options}", test_a=source))) == [(test, "real/test", line)]


@pytest.mark.slow
def test_an_internal_error(run):
    hook = "def pytest_collection_modifyitems(): raise TypeError('bad hook')"
    job = read(run(conftest=hook, test_a=FAILS_ONCE), exit_code=3)

    assert summaries(job) == [(None, "real/other", "TypeError: bad hook")]


@pytest.mark.slow
def test_a_wrong_option(run):
    job = read(run("--cov=app"), exit_code=4)

    assert job.outcome == "real"
    assert job.worst.failure.line.endswith("error: unrecognized arguments: --cov=app")


def test_a_timeout_that_ends_the_process_names_the_test():
    [(test, verdict, line)] = summaries(read(sample("pytest_timeout_thread")))

    assert (test, verdict) == ("test_slow.py::test_hangs", "real/crash")
    assert "+ Timeout +" in line


@pytest.mark.parametrize("subtest", ["(i=1)", "[odd]", "[odd] (i=1)"])
def test_a_subtest_as_pytest_subtests_reports_it(subtest):
    job = read(f"{subtest} SUBFAIL tests/test_a.py::test_b - assert 1 == 0")
    assert verdicts(job) == [("tests/test_a.py::test_b", "real/test")]
