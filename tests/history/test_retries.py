"""Rows 3 and 4 of the verdict table: what other attempts and pushes of a job show."""

import pytest

from tests.past import ERROR, TEST, died, green, red
from tests.support import github_log, step

OTHER = "tests/test_io.py::test_save"
FLAKY, REAL, INFRA = ("flaky", "retry"), ("real", "default"), ("infra", "rule")
NETWORK = "curl: (6) Could not resolve host: files.acme.dev"


def test_a_later_pass_revises_the_first_attempt(past):
    first = past.add(red(), "a", 1)
    assert past.verdict(first) == REAL
    past.add(green(), "a", 1, attempt=2)
    assert past.verdict(first) == FLAKY


def test_a_later_run_of_the_same_commit_counts(past):
    first = past.add(red(), "a", 1)
    past.add(green(), "a", 2, run="nightly")
    assert past.reasons(first) == ["passed-run"]


@pytest.mark.parametrize(
    "elsewhere",
    [{"sha": "b"}, {"name": "tests (windows)"}, {"workflow": "other"}, {"repo": "acme/other"}],
    ids=str,
)
def test_a_pass_elsewhere_is_no_retry(past, elsewhere):
    first = past.add(red(), "a", 1)
    past.add(green(), **{"sha": "a", "day": 1, "attempt": 2} | elsewhere)
    assert past.verdict(first) == REAL


def test_a_pass_before_the_failure_is_no_retry(past):
    past.add(green(), "a", 1)
    assert past.verdict(past.add(red(), "a", 1, attempt=2)) == REAL


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (red({OTHER: ERROR}, passed=[TEST]), FLAKY),
        (red({OTHER: ERROR}), REAL),
        (green(passed=[OTHER]), REAL),
        (died(), REAL),
        (red().replace("##[error]Process completed with exit code 1.", ""), REAL),
    ],
    ids=["passed in a red job", "not seen", "left out", "never ran", "swallowed"],
)
def test_the_test_must_really_have_run_and_passed(past, second, expected):
    first = past.add(red(), "a", 1)
    past.add(second, "a", 1, attempt=2)
    assert past.verdict(first) == expected


def test_a_repaired_nightly_is_no_flake(past):
    first = past.add(red(installed="torch-2.9.0.dev1 tqdm-4.1"), "a", 1)
    past.add(green(installed="torch-2.9.0.dev2 tqdm-4.1"), "a", 1, attempt=2)
    assert (past.verdict(first), past.reasons(first)[-1]) == (REAL, "dependency-fix")


def test_an_unrelated_package_may_move(past):
    first = past.add(red(installed="torch-2.9.0 tqdm-4.1"), "a", 1)
    past.add(green(installed="torch-2.9.0 tqdm-4.2"), "a", 1, attempt=2)
    assert past.verdict(first) == FLAKY


def test_infra_stays_infra_when_a_later_attempt_passes(past):
    assert past.verdict(past.flake("a", 1, log=died())) == INFRA


def test_a_cancelled_attempt_is_no_flake(past):
    cancelled = github_log([*step("pytest"), "##[error]The operation was canceled."])
    assert past.verdict(past.flake("a", 1, log=cancelled)) == ("unknown", "default")


def test_a_flake_in_a_changed_test_says_so(past):
    first = past.flake("a", 1, pr=1, changed_files=("tests/test_io.py",))
    assert past.reasons(first) == ["passed-attempt", "flake-in-changed-test"]


@pytest.mark.parametrize("again", [{"sha": "p1", "attempt": 2}, {"sha": "p2"}], ids=str)
def test_oom_twice_in_a_row_is_real_while_the_base_is_green(past, again):
    past.add(green(), "base", 1)
    first = past.add(died(), "p1", 2, pr=1)
    assert (past.verdict(first), past.reasons(first)[-1]) == (INFRA, "first-oom")
    second = past.add(died(), day=3, pr=1, **again)
    assert past.verdict(first) == past.verdict(second) == ("real", "history")


@pytest.mark.parametrize(
    ("base", "log", "between"),
    [
        (None, died(), None),
        (died(), died(), None),
        (green(), died(), green()),
        (green(), github_log(step("./fetch.sh", NETWORK, 6)), None),
    ],
    ids=["base unknown", "base fails too", "not in a row", "network"],
)
def test_otherwise_repeated_infra_stays_infra(past, base, log, between):
    if base:
        past.add(base, "base", 1)
    past.add(log, "p1", 2, pr=1)
    if between:
        past.add(between, "p2", 3, pr=1)
    assert past.verdict(past.add(log, "p3", 4, pr=1)) == INFRA


def test_a_driver_error_after_a_changed_image_says_so(past):
    log = died("RuntimeError: Found no NVIDIA driver on your system.")
    assert past.reasons(past.add(log, "a", 1, pr=1, changed_files=("a.py",))) == ["rule"]
    changed = past.add(log, "b", 1, pr=2, changed_files=("docker/Dockerfile",))
    assert past.reasons(changed) == ["rule", "changed-environment"]


def test_a_fork_is_told_why_it_has_no_token(past):
    log = github_log(step("hf auth login", "Error: Option '--token' requires an argument.", 2))
    assert "fork" in past.job(past.add(log, "a", 1, pr=1, from_fork=True)).worst.verdict.advice


def test_a_gate_takes_the_verdict_of_the_job_that_it_waited_for(past):
    gate = past.add(github_log(step('[ "failure" = "success" ]', "", 1)), "a", 1, name="gate")
    assert past.job(gate).outcome == "unknown"
    past.add(died(), "a", 1)
    assert (past.job(gate).outcome, past.job(gate).caused_by.job.name) == ("infra", "tests")


@pytest.mark.parametrize("base_sha", [None, "new"])
def test_repeated_oom_stays_infra_once_the_base_has_it_too(past, base_sha):
    past.add(green(), "old", 1)
    mine = [past.add(died(), "p", 3, attempt, pr=1, base_sha=base_sha) for attempt in (1, 2)]
    assert past.verdict(mine[1]) == ("real", "history")
    past.add(died(), "new", 2)
    assert (past.verdict(mine[1]), past.reasons(mine[1])) == (INFRA, ["rule"])


def test_a_gate_follows_a_job_that_proves_flaky(past):
    gate = past.add(github_log(step('[ "failure" = "success" ]', "", 1)), "a", 1, name="gate")
    past.flake("a", 1)
    assert (past.job(gate).outcome, past.job(gate).caused_by.job.name) == ("flaky", "tests")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"event": "pull_request", "base_sha": "m"}, {}, FLAKY),
        ({"event": "pull_request", "base_sha": "m"}, {"base_sha": "n"}, REAL),
        ({"event": "pull_request"}, {}, REAL),
        ({"event": "workflow_dispatch"}, {}, REAL),
        ({}, {"day": 0}, REAL),
    ],
    ids=["same merge", "another base", "base unknown", "own inputs", "earlier"],
)
def test_another_run_must_be_later_and_of_the_same_code(past, first, second, expected):
    job = past.add(red(), "a", 1, **first)
    past.add(green(), "a", **{"day": 2, "run": "second"} | first | second)
    assert past.verdict(job) == expected


def test_a_job_that_swallows_failures_must_name_the_test_that_passed(past):
    first = past.add(red(), "a", 1, conclusion="success")
    past.add(green(), "a", 1, attempt=2)
    assert past.verdict(first) == REAL
    past.add(green([TEST]), "a", 1, attempt=3)
    assert past.verdict(first) == FLAKY


def test_a_step_did_not_pass_in_an_attempt_that_failed_otherwise(past):
    first = past.add(died("KeyError: 'a'"), "a", 1)
    past.add(died(), "a", 1, attempt=2)
    assert past.verdict(first) == REAL
