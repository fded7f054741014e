"""XCTest."""

from tests.readers.log.formats.helpers import read, sample, verdicts


def test_failures_in_a_green_step_are_swallowed():
    job = read(sample("xctest"), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)


def test_a_passing_run_is_passed():
    output = "Test Suite 'All tests' passed at 2026-01-02 03:04:06.000.\n** TEST SUCCEEDED **"

    assert read(output, exit_code=0).outcome == "passed"


def test_each_test_has_its_first_failed_assertion():
    job = read(sample("xctest"), exit_code=65)

    assert verdicts(job) == [
        ("AppTests.CacheTests.testLoad", "infra/disk"),
        ("AppTests.ModelTests.testLoad", "real/test"),
    ]
    assert job.worst.failure.line == 'XCTAssertEqual failed: ("2") is not equal to ("3")'


def test_a_pass_in_the_next_iteration_is_flaky():
    job = read(sample("xctest_retry"), exit_code=0)

    assert verdicts(job) == [("AppTests.QueueTests.testDrain", "flaky/test")]


def test_a_flake_on_another_simulator_is_no_retry():
    other = sample("xctest_retry").replace("QueueTests testDrain", "ModelTests testLoad")

    assert read(sample("xctest") + other, exit_code=0).outcome == "real"
