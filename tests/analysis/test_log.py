"""Which steps failed the job, and whether it failed at all."""

# ruff: noqa: E501 - lines of tools' output stay whole

import pytest

from tests.support import (
    OOM,
    action,
    diagnose_log,
    failed_step,
    github_log,
    pytest_run,
    step,
    summary,
    traceback,
)
from triage.core.failure import InputError

BUG = "ValueError: bad shape (3, 4)"
DNS = "curl: (6) Could not resolve host: files.acme.dev"
FAILED_TEST = pytest_run({"tests/test_a.py::test_b": BUG})
CANCELLED = "##[error]The operation was canceled."
SHUTDOWN = "##[error]The runner has received a shutdown signal. This can happen when the runner service is stopped."
UPLOAD = action(
    "actions/upload-artifact@v4",
    "##[error]Failed to CreateArtifact: Unable to make request: ETIMEDOUT",
)


def verdict_of(*steps, conclusion=None):
    return summary(diagnose_log(github_log(*steps), conclusion))[:2]


def test_an_echoed_script_is_not_output():
    script = f"python a.py || echo '{OOM}'\n./check"
    assert verdict_of(step(script, "Error: 3 outputs are wrong", 1)) == ("real", "other")


def test_a_green_job_may_print_errors():
    assert verdict_of(step("python a.py || true", traceback(OOM))) == ("passed", None)


def test_only_the_failing_step_counts():
    assert verdict_of(step("./probe", traceback(OOM)), step("./check", "", 1)) == (
        "unknown",
        "other",
    )


def test_the_job_takes_its_worst_failure():
    job = failed_step(
        pytest_run({"tests/test_a.py::test_big": OOM, "tests/test_a.py::test_b": BUG})
    )
    assert [each.verdict.outcome for each in job.failures] == ["infra", "real"]
    assert summary(job) == ("real", "test", BUG)


def test_the_reason_may_be_far_from_the_end():
    output = "a.cc:3:1: error: unknown type name 'Tensr'\n" + "[9/99] Building b.o\n" * 5000
    assert summary(failed_step(output))[1:] == ("build", output.partition("\n")[0])


def test_failed_tests_in_a_green_job_are_swallowed():
    job = diagnose_log(github_log(step("pytest || true", FAILED_TEST)))
    assert (job.outcome, job.job.swallowed) == ("real", True)


def test_a_failed_upload_does_not_excuse_the_step_before():
    assert verdict_of(step("python a.py", traceback(BUG), 1), UPLOAD) == ("real", "other")


def test_failed_clean_up_does_not_blame_the_change():
    clean_up = step("docker rm ci", "Error: No such container: ci", 1)
    assert verdict_of(step("python a.py", traceback(OOM), 1), clean_up) == ("infra", "oom")


def test_a_reporter_that_finds_no_results_does_not_blame_the_change():
    report = step("python report.py", traceback("ValueError: No objects to concatenate"), 1)
    assert verdict_of(step("./get", DNS, 6), report) == ("infra", "network")


def test_a_step_that_only_reports_a_tolerated_failure_adds_none():
    work = [step("make a", "done"), step("make b", "done")]
    assert verdict_of(step("./get", DNS, 6), *work, step("exit 1", "", 1)) == ("infra", "network")


def test_a_tolerated_step_does_not_count():
    work = [step("make a", "done"), step("make b", "done")]
    assert verdict_of(step("./probe", traceback(BUG), 1), *work, step("./get", DNS, 6)) == (
        "infra",
        "network",
    )


def test_later_steps_do_not_excuse_a_compiler_error():
    work = [step("make stop", "done"), step("./collect", "done")]
    build = step("make", "a.c:1:5: error: unknown type name 'prise_t'", 2)
    assert verdict_of(build, *work, step("./get", DNS, 6)) == ("real", "build")


@pytest.mark.parametrize("script", ["./verify", "./verify > out.log", "./report --log-level 2"])
def test_a_tolerated_infra_error_does_not_excuse_the_next_step(script):
    assert verdict_of(step("./get", DNS, 6), step(script, traceback(BUG), 1))[0] == "real"


def test_a_tolerated_infra_error_does_not_excuse_a_later_silent_step():
    work = [step("make a", "done"), step("make b", "done")]
    assert verdict_of(step("./get", DNS, 6), *work, step("cmp a b", "", 1))[0] == "unknown"


def test_swallowed_tests_are_not_excused_by_a_failed_upload():
    assert verdict_of(step("pytest || true", FAILED_TEST), UPLOAD) == ("real", "test")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            "Trusted publishing exchange failure: \nToken request failed: the server refused the request "
            "for the following reasons:\n\n* `invalid-publisher`: valid token, but no corresponding publisher\n"
            + "* `claim`: `value`\n"
            * 14,
            "credentials",
        ),
        (
            "Could not assume role with OIDC: Not authorized to perform sts:AssumeRoleWithWebIdentity",
            "credentials",
        ),
        (
            "Action failed:\n" + "  detail\n" * 3 + "Error: getaddrinfo EAI_AGAIN files.acme.dev",
            "network",
        ),
    ],
)
def test_an_actions_message_is_read_whole(message, cause):
    assert verdict_of(action("acme/publish@v1", f"##[error]{message}")) == ("infra", cause)


def test_a_scripts_annotation_is_read_whole():
    output = f"##[error]The download went wrong:\n{DNS}\n" + "detail\n" * 12
    assert summary(failed_step(output)) == ("infra", "network", DNS)


def test_an_actions_message_wins_over_what_it_logged():
    output = f"{DNS}\nUsing the mirror\n##[error]Version 9.9 of the tool does not exist"
    assert verdict_of(action("acme/setup@v1", output))[0] == "real"


GATE = 'if [[ "failure" == "failure" ]]; then\n  echo "ERROR: a job failed"\n  exit 1\nfi'


def test_a_gate_is_downstream():
    assert verdict_of(step(GATE, "ERROR: a job failed", 1)) == ("unknown", "downstream")


@pytest.mark.parametrize("output", ["Error: 3 outputs are wrong", traceback(BUG)])
def test_a_step_that_also_works_is_no_gate(output):
    script = 'if [ "failure" == "success" ]; then echo cached; fi\npython verify.py'
    assert verdict_of(step(script, output, 1)) == ("real", "other")


def test_a_missing_artifact_is_downstream():
    message = (
        "##[error]Unable to download artifact(s): Artifact not found for name: model\n"
        "        Please ensure that your artifact is not expired."
    )
    assert verdict_of(action("actions/download-artifact@v4", message)) == ("unknown", "downstream")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (CANCELLED, ("unknown", "cancelled")),
        ("##[error]The action 'Test' has timed out after 30 minutes.", ("unknown", "timeout")),
        (f"{SHUTDOWN}\n{CANCELLED}", ("infra", "runner")),
        (f"##[error]Process completed with exit code 143.\n{SHUTDOWN}", ("infra", "runner")),
        (f"{DNS}\nRetrying\n{CANCELLED}", ("unknown", "cancelled")),
        (f"{traceback('KeyboardInterrupt')}{CANCELLED}", ("unknown", "cancelled")),
        (f"{FAILED_TEST}{SHUTDOWN}\n{CANCELLED}", ("real", "test")),
        (f"{traceback(BUG)}{SHUTDOWN}\n{CANCELLED}", ("real", "other")),
    ],
)
def test_timeouts_and_cancellations(output, expected):
    assert verdict_of(step("./ci.sh", output)) == expected


@pytest.mark.parametrize(("error", "verdict"), [(OOM, "infra"), (BUG, "real")])
@pytest.mark.parametrize(
    "shape",
    [
        'Executing "step_script" stage\n$ ./probe\n{dns}\n$ python a.py\n{error}Running after_script\n{dns}\nERROR: Job failed: exit code 1\n',
        "~~~ Running commands\n$ python a.py\n{error}🚨 Error: The command exited with status 1\n~~~ Running global pre-exit hook\n{dns}\n",
        "[Pipeline] sh\n+ python a.py\n{error}[Pipeline] }}\n[Pipeline] End of Pipeline\nERROR: script returned exit code 1\nFinished: FAILURE\n",
        "ci@box:~/app$ python a.py\n{error}ci@box:~/app$ \n",
    ],
    ids=["gitlab", "buildkite", "jenkins", "terminal"],
)
def test_logs_of_other_ci_systems(shape, error, verdict):
    found = summary(diagnose_log(shape.format(error=traceback(error), dns=DNS)))
    assert (found[0], found[2]) == (verdict, error)


@pytest.mark.parametrize("last_line", ["Job succeeded", "Finished: SUCCESS"])
def test_other_systems_say_that_a_job_is_green(last_line):
    assert diagnose_log(f"{traceback(OOM)}{last_line}\n").outcome == "passed"


def test_the_conclusion_says_whether_the_job_failed():
    assert verdict_of(step("./a", traceback(BUG), 1), conclusion="success") == ("passed", None)
    assert verdict_of(step("./a", "done"), conclusion="failure") == ("unknown", "other")


@pytest.mark.parametrize(
    "log",
    [
        "Successfully installed widgets-1.0\n",
        "Successfully installed widgets-1.0\n+ pytest\n",
        pytest_run({}) + "=== test session starts ===\ntests/test_b.py ..",
        pytest_run({}) + "+ python export.py\nExporting\n",
        pytest_run({}) + 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n',
        "\n".join(step("pytest", pytest_run({}))) + "\n##[group]Run ./export\n./export",
    ],
)
def test_a_log_that_was_cut_off_is_not_green(log):
    assert diagnose_log(log).outcome in ("unknown", "real")


def test_a_fragment_that_ends_in_passed_tests_is_green():
    assert diagnose_log(pytest_run({})).outcome == "passed"


def test_too_many_failed_steps_are_refused(monkeypatch):
    monkeypatch.setattr("triage.analysis.log.MAX_FAILED_STEPS", 2)
    failed = step("make", "error: no rule", 1)
    assert diagnose_log(github_log(failed, failed)).outcome == "real"
    with pytest.raises(InputError, match="too many failed steps: the limit is 2"):
        diagnose_log(github_log(failed, failed, failed))


@pytest.mark.parametrize("output", [DNS, f"##[group]Fetch\n{DNS}\n##[endgroup]"])
def test_an_excerpt_has_none_of_the_runners_group_marks(output):
    excerpt = failed_step(output, 6).worst.failure.excerpt
    assert excerpt.split("\n") == [DNS, "Process completed with exit code 6."]


def test_status_124_from_xargs_is_no_timeout():
    error = "syntax error at bin/import.pl line 88"
    job = failed_step(f"{error}\nxargs: perl: exited with status 255; aborting", 124)
    assert (job.outcome, job.worst.failure.line) == ("real", error)
    assert summary(failed_step("Checking bin/import.pl", 124))[:2] == ("unknown", "timeout")


def test_steps_that_all_fail_with_one_error_after_infra_add_nothing():
    error = traceback("TypeError: the job has no pod")
    later = [step("cat test.log", error, 1), step("./upload", error, 1)]
    assert verdict_of(step("./get", DNS, 6), *later) == ("infra", "network")
