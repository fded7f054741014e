"""Lines that say that something succeeded, or is being tried again."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries, verdicts
from tests.support import pytest_run

TEST = "tests/test_io.py::test_load"


@pytest.mark.parametrize(
    ("between", "verdict"),
    [
        ("Attempt 1 failed. Reason: Child_process exited with error code 1", "flaky/test"),
        ("Tests failed, retrying", "flaky/test"),
        ("Retrying download of the fixtures", "real/test"),
    ],
)
def test_only_a_retry_of_the_tests_makes_them_flaky(between, verdict):
    output = f"{pytest_run({TEST: 'ValueError: bad rank'})}{between}\n{pytest_run({}, [TEST])}"

    assert verdicts(read(output, exit_code=0)) == [(TEST, verdict)]


def test_a_compiler_error_before_a_finished_configuration_was_a_probe():
    output = sample("gcc") + sample("cmake_green") + sample("make_rule")

    assert summaries(read(output)) == summaries(read(sample("make_rule")))
