"""The closing accounts of build tools."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries


def test_a_passing_run_is_passed():
    assert read(sample("cmake_green"), exit_code=0).outcome == "passed"


@pytest.mark.parametrize(
    ("name", "cause", "headline"),
    [
        ("cmake_package", "build", 'By not providing "FindTorch.cmake"'),
        ("ninja_compile", "build", "bad.c:2:10: error:"),
        ("ninja_command", "build", "schema.fbs: unknown type Tensor"),
        ("make_rule", "build", "No rule to make target 'missing.o'"),
        ("cargo_build_script", "build", "protoc is not installed"),
        ("uv_conflict", "dependency", "Because you require six==1.0 and six==2.0"),
    ],
)
def test_the_reason_is_the_headline(name, cause, headline):
    [(test, verdict, line)] = summaries(read(sample(name)))

    assert (test, verdict) == (None, f"real/{cause}")
    assert headline in line


def test_a_broken_pom():
    assert summaries(read(sample("maven_pom")))[0] == (
        None,
        "real/build",
        "[FATAL] 'groupId' is missing. @ line 1, column 10",
    )


def test_gradle_gives_the_reason_under_the_task():
    reason = "> Could not resolve all files for configuration ':app:classpath'."
    output = f"* What went wrong:\nExecution failed for task ':app:jar'.\n{reason}\n\n* Try:"

    assert [line for _, _, line in summaries(read(output))] == [reason]
