"""`go test`."""

import pytest

from tests.readers.log.formats.helpers import functions, read, sample, summaries, verdicts


def test_a_passing_run_is_passed():
    assert read(sample("go_green"), exit_code=0).outcome == "passed"


@pytest.mark.parametrize("name", ["go_test", "go_verbose"])
def test_failures_in_a_green_step_are_swallowed(name):
    job = read(sample(name), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)


NO_SPACE = ("TestLoad", "infra/disk", "a_test.go:3: write /tmp/x: no space left on device")


@pytest.mark.parametrize("name", ["go_test", "go_verbose"])
def test_tests_of_one_name_in_two_packages_are_two_failures(name):
    assert summaries(read(sample(name))) == [
        NO_SPACE,
        ("TestLoad", "real/test", "b_test.go:3: got 2, want 3"),
        ("TestSizes", "real/test", "--- FAIL: TestSizes (0.00s)"),
        ("TestSizes/small", "real/test", "b_test.go:5: size is off by one"),
    ]


def test_a_silent_failure_does_not_borrow_the_error_of_a_test_with_the_same_name():
    first = sample("go_verbose").partition("FAIL\n")[0] + "FAIL\tacme.dev/app/a\t0.1s\n"
    second = "=== RUN   TestLoad\n--- FAIL: TestLoad (0.00s)\nFAIL\tacme.dev/app/b\t0.1s"

    assert verdicts(read(first + second)) == [("TestLoad", "infra/disk"), ("TestLoad", "real/test")]


def test_a_pass_in_another_package_is_no_retry():
    other = sample("go_green").replace("TestFine", "TestLoad")

    assert ("TestLoad", "real/test") in verdicts(read(sample("go_verbose") + other, exit_code=0))


def test_a_package_that_does_not_build_is_not_hidden_by_a_failed_test():
    assert summaries(read(sample("go_build"))) == [
        (None, "real/build", "d/d.go:2:23: undefined: count"),
        NO_SPACE,
    ]


def test_a_package_that_exits_is_not_hidden_by_a_failed_test():
    exits = "error: bad schema\nFAIL\tacme.dev/app/db\t0.1s\n"
    fails = f"--- FAIL: TestLoad (0.00s)\n    {NO_SPACE[2]}\nFAIL\tacme.dev/app/a\t0.1s"

    assert summaries(read(exits + fails)) == [(None, "real/test", "error: bad schema"), NO_SPACE]


def test_a_panic_has_its_stack():
    job = read(sample("go_panic"))

    assert verdicts(job) == [("TestIndex", "real/test")]
    assert job.worst.failure.line.startswith("panic: runtime error: index out of range")
    assert functions(job) == ["acme.dev/app/c.TestIndex", "acme.dev/app/c.get"]


def test_a_timeout_names_the_test_that_hung():
    assert summaries(read(sample("go_timeout"))) == [
        NO_SPACE,
        ("TestHangs", "real/crash", "panic: test timed out after 200ms"),
    ]
