"""What the top of a comment tells its author."""

from dataclasses import replace

import pytest

from tests.past import TEST
from tests.render.github import posts
from tests.support import OOM, github_log, pytest_run, step
from triage.render.github.comment import render_comment
from triage.views.checks import Checks
from triage.views.pull_request import PullRequestSummary


def comment(jobs, **others):
    return render_comment(posts.summary_of(jobs, **others), {})


@pytest.mark.parametrize("attribution", ["broken", "flaky", "infra"])
def test_a_job_that_an_excused_failure_stopped_does_not_look_safe(attribution):
    body = comment({"first": [posts.failure(attribution)], "second": [posts.downstream_failure()]})
    assert body.startswith("### ⚠️")
    assert "`second`" in body.partition("**Not tested:**")[2].partition("\n")[0]
    assert "<details open>" in body


def test_a_gate_tests_nothing_so_it_is_never_untested():
    body = comment(
        {"test": [posts.failure("flaky")], "gate": [posts.downstream_failure("downstream")]}
    )
    assert body.startswith("### ✅ 1 failure is not caused by this PR\n")
    assert "<details open>" not in body


@pytest.mark.parametrize("stop", ["", "!!! stopping after 1 failures !!!\n"])
def test_a_job_whose_tests_ran_to_their_end_was_tested(past, stop):
    output = pytest_run({TEST: OOM}).replace("=== 1 failed", f"{stop}=== 1 failed")
    result = past.job(past.add(github_log(step("pytest", output, 1)), "a", 1, pr=1))
    checks = Checks("a", [posts.RUN])
    checks.add_failed(posts.RUN, posts.run_job("tests"), result)
    assert result.outcome == "infra"
    assert PullRequestSummary(checks).untested == (["tests"] if stop else [])


def test_infra_stays_folded_beside_a_new_failure():
    body = comment({"test": [posts.failure("new")], "gpu": [posts.failure("infra")]})
    assert "**Not tested:** `gpu`" in body
    assert "<details open>" not in body


def test_a_test_that_no_other_pull_request_fails_is_named_within_its_cluster():
    shared = posts.failure(
        "new", environment_change=posts.update("torch", other_prs=3), test="a.py::test_a"
    )
    own = posts.failure(
        "new", environment_change=posts.update("torch", doubt="only-here"), test="a.py::test_b"
    )
    assert "other PRs have it too" in comment({"test": [shared]})
    body = comment({"test": [shared, own]})
    assert "other PRs have it too" not in body
    assert "**Seen only on this PR:** `a.py::test_b`" in body


def test_a_test_name_is_no_option_or_command_in_the_line_to_copy():
    def command(test):
        failure = posts.failure("new", test=test)
        failure.failure = replace(failure.failure, details={})
        return comment({"test": [failure]}).partition("**Reproduce:** ")[2].partition("\n")[0]

    assert command("a.py::test[$(id); x]") == "`pytest 'a.py::test[$(id); x]'`"
    assert command("--basetemp=a.py::test") == ""


@pytest.mark.parametrize("attribution", posts.VERDICTS)
def test_only_on_is_not_said_of_flakes_and_infra(attribution):
    failed = {f"test (macos, {python})": [posts.failure(attribution)] for python in (3.11, 3.12)}
    body = comment(failed, passed=["test (linux, 3.12)"])
    assert ("Only on" in body) == (attribution in ("new", "unexplained", "broken"))


def test_only_on_does_not_repeat_the_name_of_a_single_job():
    body = comment({"test (ubuntu, 3.12)": [posts.failure("new")]}, passed=["test (macos, 3.12)"])
    assert "Only on" not in body
