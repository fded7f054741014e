"""Bazel's build errors and test targets."""

from tests.readers.log.formats.helpers import read, sample, summaries, verdicts


def with_output(status):
    banner = "==================== Test output for //math:test:"
    return f"{banner}\n{sample('gtest')}{'=' * 80}\n//math:test     {status} in 0.1s\n"


def test_a_passing_run_is_passed():
    output = "//math:test    PASSED in 0.1s\n\nExecuted 1 out of 1 test: 1 test passes."

    assert read(output, exit_code=0).outcome == "passed"


def test_a_target_without_output_is_a_test_even_in_a_green_step():
    output = "//io:test    FAILED in 0.1s\n\nExecuted 1 out of 1 test: 1 fails locally."

    assert verdicts(read(output, exit_code=0)) == [("//io:test", "real/test")]


def test_the_tests_that_a_target_printed_take_its_place():
    assert summaries(read(with_output("FAILED"))) == summaries(read(sample("gtest")))


def test_a_flaky_target_excuses_its_own_tests_and_no_others():
    output = with_output("FLAKY, failed in 1 out of 2") + "//io:test    FAILED in 0.1s"

    found = verdicts(read(output))

    assert [each for each in found if each[1] != "flaky/test"] == [("//io:test", "real/test")]
    assert ("Math.Divides", "flaky/test") in found


def test_a_target_that_does_not_build_is_not_hidden_by_failed_tests():
    job = read(with_output("FAILED") + "//io:test    FAILED TO BUILD")

    assert ("//io:test", "real/build") in verdicts(job)


def test_an_analysis_error():
    error = "ERROR: /home/runner/work/app/io/BUILD:3:10: no such target '//math:gone'"
    output = f"{error}\nINFO: Elapsed time: 0.3s\nERROR: Build did NOT complete successfully"

    assert summaries(read(output)) == [(None, "real/build", error)]
