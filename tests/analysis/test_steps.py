"""What counts beside failed tests, and when a second run makes up for the first."""

import pytest

from tests.support import OOM, failed_step, pytest_run, summary, traceback

TEST = "tests/test_a.py::test_b"
BUG = "ValueError: bad shape (3, 4)"
STARVED = pytest_run({TEST: OOM})
FAILED, PASSED = pytest_run({TEST: BUG}), pytest_run({}, [TEST])
RETRY = "Attempt 1 failed, retrying\n"
SEGFAULT = "run.sh: line 4:  812 Segmentation fault      (core dumped) ./runner"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.cc:3:1: error: unknown type name 'Tensr'", "build"),
        ("app/a.py:3:1: F401 'os' imported but unused", "lint"),
        (SEGFAULT, "crash"),
    ],
)
@pytest.mark.parametrize("order", ["{line}\n{tests}", "{tests}{line}\n"], ids=["before", "after"])
def test_an_infra_test_does_not_excuse_what_failed_beside_it(order, line, cause):
    assert summary(failed_step(order.format(line=line, tests=STARVED))) == ("real", cause, line)


def test_a_compiler_error_that_a_later_build_recovered_from_does_not_count():
    probe = "a.cc:3:1: error: unknown type name 'half'\nSuccessfully built widgets\n"
    assert failed_step(probe + STARVED).outcome == "infra"


def test_errors_with_one_first_line_are_told_apart_by_the_rest():
    head = "RuntimeError: The worker said:"
    output = traceback(f"{head}\nCUDA error: out of memory") + traceback(f"{head}\nBad shape")
    assert [each.verdict.outcome for each in failed_step(output).failures] == ["infra", "real"]


@pytest.mark.parametrize(
    "output",
    [
        FAILED + RETRY + PASSED,
        FAILED + RETRY + FAILED + RETRY + PASSED,
        "Successfully installed torch-2.9\n".join(["", FAILED + RETRY, PASSED]),
    ],
    ids=["once", "twice", "same packages"],
)
def test_an_announced_retry_that_passes_is_a_flake(output):
    assert failed_step(output, exit_code=0).outcome == "flaky"


@pytest.mark.parametrize(
    "output",
    [
        FAILED + PASSED,
        FAILED + RETRY + PASSED.replace("3.11.7", "3.12.1"),
        FAILED + RETRY + "Successfully installed torch-2.8\n" + PASSED,
        pytest_run({"tests/test_c.py::test_d": BUG}).replace("3 passed", "9 passed")
        + FAILED
        + RETRY
        + PASSED,
    ],
    ids=["unannounced", "another Python", "other packages", "an earlier run was not retried"],
)
def test_other_passes_are_not_retries(output):
    assert failed_step(output, exit_code=0).outcome == "real"
