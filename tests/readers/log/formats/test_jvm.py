"""Surefire and Gradle."""

import pytest

from tests.readers.log.formats.helpers import functions, read, sample, summaries, verdicts


@pytest.mark.parametrize("name", ["surefire", "gradle"])
def test_failures_in_a_green_step_are_swallowed(name):
    job = read(sample(name), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)


NO_SPACE = "java.io.IOException: No space left on device"
UNEQUAL = "org.opentest4j.AssertionFailedError"


def test_a_passing_run_is_passed():
    output = "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS"

    assert read(output, exit_code=0).outcome == "passed"


def test_surefire_names_tests_with_their_packages():
    job = read(sample("surefire"))

    assert summaries(job) == [
        ("dev.acme.gpu.StoreTest.loads", "infra/disk", NO_SPACE),
        ("dev.acme.io.StoreTest.loads", "real/test", f"{UNEQUAL}: expected: <3> but was: <2>"),
    ]
    assert functions(job) == ["loads"]


def test_each_failed_run_of_a_surefire_flake_is_flaky():
    job = read(sample("surefire_flake"), exit_code=0)

    assert set(verdicts(job)) == {("dev.acme.QueueTest.drains", "flaky/test")}


def test_a_flake_in_another_module_is_no_retry():
    other = sample("surefire_flake").replace(
        "dev.acme.QueueTest.drains", "dev.acme.io.StoreTest.loads"
    )

    assert read(sample("surefire") + other, exit_code=0).outcome == "real"


def test_gradle_tests_of_one_name_in_two_projects_are_two_failures():
    assert summaries(read(sample("gradle"))) == [
        ("StoreTest > loads()", "infra/disk", NO_SPACE),
        ("StoreTest > loads()", "real/test", f"{UNEQUAL} at StoreTest.java:20"),
    ]
