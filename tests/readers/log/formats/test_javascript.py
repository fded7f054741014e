"""Jest, Vitest, Mocha and Node's own runner."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries, verdicts


@pytest.mark.parametrize("name", ["jest_green", "vitest_green", "mocha_green", "node_green"])
def test_a_passing_run_is_passed(name):
    assert read(sample(name), exit_code=0).outcome == "passed"


@pytest.mark.parametrize(
    "name", ["jest", "vitest", "vitest_unhandled", "mocha", "node_tap", "node_spec"]
)
def test_failures_in_a_green_step_are_swallowed(name):
    job = read(sample(name), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)


@pytest.mark.parametrize(
    ("name", "test", "headline"),
    [
        ("jest", "store › loads", "● store › loads"),
        ("vitest", "store > loads", "AssertionError: expected 2 to be 3"),
        ("mocha", "store loads", "Expected values to be strictly equal"),
        ("node_tap", "loads", "Expected values to be strictly equal"),
        ("node_spec", "loads", "Expected values to be strictly equal"),
    ],
)
def test_tests_of_one_name_in_two_files_are_two_failures(name, test, headline):
    job = read(sample(name))

    lines = {verdict: line for each, verdict, line in summaries(job) if each.endswith(test)}
    assert "EAI_AGAIN" in lines["infra/network"]
    assert headline in lines["real/test"]
    assert job.outcome == "real"


@pytest.mark.parametrize("name", ["jest", "vitest"])
def test_a_file_that_cannot_be_loaded(name):
    found = {test: (verdict, line) for test, verdict, line in summaries(read(sample(name)))}

    assert found["b/broken.test.js"][0] == "real/dependency"
    assert "Cannot find module './gone'" in found["b/broken.test.js"][1]


def test_jest_repeating_its_failures_adds_none():
    report = sample("jest")

    assert summaries(read(f"{report}Summary of all failing tests\n{report}")) == summaries(
        read(report)
    )


def test_an_unhandled_rejection_fails_a_run_whose_tests_pass():
    found = summaries(read(sample("vitest_unhandled")))

    assert found == [(None, "real/test", "TypeError: socket is closed")]


def test_a_vitest_retry_is_flaky():
    job = read(sample("vitest_retry"), exit_code=0)

    assert verdicts(job) == [("u.spec.js > settles", "flaky/test")]


@pytest.mark.parametrize("name", ["jest", "vitest", "mocha"])
def test_a_later_pass_is_no_retry(name):
    assert read(sample(name) + sample(f"{name}_green"), exit_code=0).outcome == "real"


def test_bullets_of_other_tools_are_no_tests():
    status = "● docker.service - Docker Application Container Engine\n  1) Install\n# fail 0"

    assert read(status, exit_code=0).outcome == "passed"
