"""A failed test's command has the seeds of its own run, in every format."""

import pytest

from tests.readers.log.formats.helpers import sample
from tests.support import diagnose_log, github_log, pytest_run, run, run_json, step
from triage.core.reproduce import reproduce_command
from triage.render.github import evidence

TEST = "tests/test_a.py::test_a"
FAILS = pytest_run({TEST: "KeyError: 'a'"})


def job_log(output):
    return github_log(step("./ci.sh", output, 1))


def commands(log):
    return [reproduce_command(each.failure) for each in diagnose_log(log).failures]


def both(options):
    return f"pytest {TEST} {options} && pytest {options}"


@pytest.mark.parametrize(
    ("printed", "command"),
    [
        ("Using --randomly-seed=1234", both("--randomly-seed=1234")),
        ("+ pytest -q --randomly-seed 5", both("--randomly-seed=5")),
        (
            "Using --random-order-bucket=class\nUsing --random-order-seed=9",
            both("--random-order-seed=9 --random-order-bucket=class"),
        ),
        ("py311 run-test-pre: PYTHONHASHSEED='381'", f"PYTHONHASHSEED=381 pytest {TEST}"),
        ("$ export PYTHONHASHSEED=0", f"PYTHONHASHSEED=0 pytest {TEST}"),
        ("PYTHONHASHSEED=random --randomly-seed=1x --randomly-seed=$(id)", f"pytest {TEST}"),
        (f"Using --randomly-seed={'9' * 30}", f"pytest {TEST}"),
    ],
)
def test_seeds_in_the_output(printed, command):
    assert commands(job_log(f"{printed}\n{FAILS}")) == [command]


def test_seeds_in_the_step_header():
    log = github_log(step("pytest --randomly-seed=3", FAILS, 1))
    log = log.replace("##[endgroup]", "env:\n  PYTHONHASHSEED: 12\n##[endgroup]")
    alone, suite = both("--randomly-seed=3").split(" && ")
    assert commands(log) == [f"PYTHONHASHSEED=12 {alone} && PYTHONHASHSEED=12 {suite}"]


def test_each_run_in_a_step_has_its_own_seed():
    runs = [pytest_run({f"a.py::test_{n}": "KeyError: 'a'"}) for n in range(3)]
    output = "Using --randomly-seed=1\n{}\nUsing --randomly-seed=2\n{}\n{}".format(*runs)
    failures = diagnose_log(job_log(output)).failures
    assert [each.failure.details.get("randomly_seed") for each in failures] == ["1", "2", None]


def test_a_seed_in_a_traceback_or_an_earlier_step_is_not_taken():
    fails = pytest_run({TEST: "KeyError: 'PYTHONHASHSEED=4'"})
    log = github_log(step("pytest --randomly-seed=1"), step("pytest", fails, 1))
    assert commands(log) == [f"pytest {TEST}"]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("go-shuffle", "go test -shuffle=1798229801876090898 ./..."),
        ("gtest-shuffle", "./TEST_PROGRAM --gtest_shuffle --gtest_random_seed=3421"),
    ],
)
def test_every_format_shows_the_command(name, command, tmp_path):
    (log := tmp_path / "job.log").write_text(job_log(sample(name)))
    [failure] = run_json("classify", log)["jobs"][0]["failures"]
    assert failure["details"]["reproduce"] == command
    assert command in run("classify", log).stdout
    assert command in run("classify", log, "--format", "markdown").stdout
    assert command in evidence.details(diagnose_log(log.read_text()).worst.failure)["Reproduce"]
