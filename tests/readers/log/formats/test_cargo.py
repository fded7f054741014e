"""`cargo test` and nextest."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries


def test_a_passing_run_is_passed():
    assert read(sample("cargo_green"), exit_code=0).outcome == "passed"


@pytest.mark.parametrize("name", ["cargo_test", "nextest"])
def test_failures_in_a_green_step_are_swallowed(name):
    job = read(sample(name), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)


@pytest.mark.parametrize("name", ["cargo_test", "cargo_quiet", "cargo_nocapture"])
def test_tests_of_one_name_in_two_binaries_are_two_failures(name):
    found = summaries(read(sample(name)))

    assert found[:2] == [
        ("loads", "infra/oom", "CUDA error: out of memory"),
        ("loads", "real/test", "assertion `left == right` failed"),
    ]
    assert [test for test, _, _ in found[2:4]] == ["parses", "rejects"]


def test_failures_that_are_no_panic_and_doctests():
    assert [(test, line) for test, _, line in summaries(read(sample("cargo_test")))[2:]] == [
        ("parses", 'Error: "bad header"'),
        ("rejects", "note: test did not panic as expected at tests/b.rs:3:28"),
        ("src/lib.rs - one (line 1)", "assertion failed: app::one() == 2"),
    ]


def test_a_later_pass_is_no_retry():
    again = sample("cargo_green").replace("fine", "loads")

    assert read(sample("cargo_test") + again, exit_code=0).outcome == "real"


def test_nextest_credits_a_retry_only_in_its_own_binary():
    assert sorted(summaries(read(sample("nextest")))) == [
        ("loads", "flaky/test", "not ready"),
        ("loads", "real/test", "bad header"),
    ]
