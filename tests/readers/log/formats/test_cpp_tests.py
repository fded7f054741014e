"""GoogleTest and CTest."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries, verdicts


@pytest.mark.parametrize("name", ["gtest_green", "ctest_green"])
def test_a_passing_run_is_passed(name):
    assert read(sample(name), exit_code=0).outcome == "passed"


@pytest.mark.parametrize("name", ["gtest", "ctest", "ctest_quiet"])
def test_failures_in_a_green_step_are_swallowed(name):
    job = read(sample(name), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)


NO_MEMORY = 'C++ exception with description "CUDA error: out of memory" thrown in the test body.'
UNEQUAL = "Expected equality of these values:"


def test_gtest_gives_each_test_its_first_failure():
    assert summaries(read(sample("gtest"))) == [
        ("Math.Divides", "real/test", UNEQUAL),
        ("Gpu.Allocates", "infra/oom", NO_MEMORY),
        ("Gpu.Both", "real/test", "Value of: 1 > 2"),
        ("Small/Sizes.Even/1", "real/test", UNEQUAL),
    ]


def test_gtest_with_brief_output():
    brief = [line for line in sample("gtest").split("\n") if not line.startswith("[ RUN")]

    assert summaries(read("\n".join(brief))) == summaries(read(sample("gtest")))


def test_tests_of_one_name_in_two_binaries_are_two_failures():
    second = sample("gtest").replace("CUDA error: out of memory", "bad rank")

    found = verdicts(read(sample("gtest") + second))

    assert {("Gpu.Allocates", "infra/oom"), ("Gpu.Allocates", "real/test")} <= set(found)


def test_a_crash_is_not_hidden_by_an_earlier_infra_failure():
    first = (
        f"[ RUN      ] Gpu.Big\nunknown file: Failure\n{NO_MEMORY}\n[  FAILED  ] Gpu.Big (0 ms)\n"
    )

    assert verdicts(read(first + sample("gtest_crash"), exit_code=139)) == [
        ("Gpu.Big", "infra/oom"),
        ("Crash.Dies", "real/crash"),
    ]


@pytest.mark.parametrize("name", ["ctest", "ctest_verbose"])
def test_ctest_takes_errors_from_each_tests_output(name):
    assert summaries(read(sample(name)))[:2] == [
        ("gpu", "infra/oom", "CUDA error: out of memory"),
        ("Math.Divides", "real/test", UNEQUAL),
    ]


def test_ctest_without_output():
    assert verdicts(read(sample("ctest_quiet"))) == [
        ("gpu", "real/test"),
        ("math", "real/test"),
        ("crash", "real/crash"),
        ("slow", "real/test"),
    ]


def test_ctest_until_pass_is_flaky():
    assert verdicts(read(sample("ctest_retry"), exit_code=0)) == [("once", "flaky/test")]


def test_a_pass_in_another_build_is_no_retry():
    other = sample("ctest_green").replace("fine", "math")

    assert ("math", "real/test") in verdicts(read(sample("ctest_quiet") + other, exit_code=0))
