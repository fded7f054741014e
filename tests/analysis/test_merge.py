"""Joining a job's log to its artifacts."""

from tests.support import OOM, diagnose_log, document, github_log, pytest_run, step, summary
from triage.core.safe_text import safe_line

TEST = "tests/test_io.py::test_load"
METHOD = "test_output_match_opinfo__gather_cpu_float32"
ERROR = "[ONNXRuntimeError] : 2 : INVALID_ARGUMENT : Error while running Gather node."
REPORT = f"""
### Summary

ONNX Runtime raises `{ERROR}` when executing test `ops_test.Ops.{METHOD}` in ONNX Script.

### Full error stack

```
{ERROR}
  File "ops_test_common.py", line 5, in run
```

### Environment

```
onnxruntime==1.23.0
```
"""


def junit(error="KeyError: 'weights'"):
    return document(
        '<testsuite name="pytest"><testcase classname="tests.test_io" name="test_load">'
        f'<failure message="{error}">app/engine.py:40: in run\nE   {error}</failure>'
        "</testcase></testsuite>",
        "junit.xml",
    )


def test_a_failure_reported_twice_is_one_and_keeps_its_line_in_the_log():
    job = diagnose_log(pytest_run({TEST: "KeyError: 'weights'"}), artifacts=[junit()])
    (only,) = job.failures
    assert (only.failure.test, only.failure.line_number, only.failure.document) == (TEST, 11, None)


def test_junit_completes_a_summary_line_that_was_cut():
    job = diagnose_log(f"FAILED {TEST} - torch.OutOfMe...\n", artifacts=[junit(OOM)])
    assert summary(job) == ("infra", "oom", OOM)


def test_an_infra_error_in_the_log_does_not_hide_another_error_of_that_test():
    assert diagnose_log(pytest_run({TEST: OOM}), artifacts=[junit()]).outcome == "real"


def test_junit_explains_a_silent_step():
    job = diagnose_log(github_log(step("./ci.sh", exit_code=1)), artifacts=[junit()])
    assert [each.failure.test for each in job.failures] == [TEST]


def test_failed_results_turn_a_green_job_real():
    job = diagnose_log(github_log(step("./ci.sh || true")), artifacts=[junit()])
    assert (job.outcome, job.job.swallowed) == ("real", True)


def test_a_report_alone_leaves_a_green_job_green():
    job = diagnose_log(github_log(step("nox")), artifacts=[document(REPORT, "report.md")])
    assert job.outcome == "passed"


def test_a_report_adds_its_facts_to_its_test():
    log = pytest_run({f"ops_test.py::{METHOD}": f"RuntimeError: {ERROR}"}).replace(
        f"::{METHOD}", f"::Ops::{METHOD}"
    )
    log = log.replace(f"____ {METHOD}", f"____ Ops.{METHOD}")
    (only,) = diagnose_log(log, artifacts=[document(REPORT, "report.md")]).failures
    details = only.failure.details
    assert (details["op"], details["status"]) == ("Gather", "INVALID_ARGUMENT")
    assert details["versions"] == "onnxruntime 1.23.0"
    assert details["reproduce"].endswith(f"-k {METHOD}")


def test_a_report_given_by_itself_is_classified():
    assert summary(diagnose_log(None, artifacts=[document(REPORT, "r.md")])) == (
        "real",
        "test",
        ERROR,
    )


def test_unreadable_results_keep_a_job_from_being_called_passed():
    broken = document('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><testsuite>', "junit.xml")
    job = diagnose_log(github_log(step("pytest")), artifacts=[broken])
    assert job.outcome == "unknown"
    assert "entit" in job.job.warnings[0].lower()


def test_a_secret_is_redacted_before_its_line_is_cut():
    token = "ghp_" + "a1B2" * 9
    assert "ghp_" not in safe_line("x " * 245 + token)
    (only,) = diagnose_log(pytest_run({TEST: f"ValueError: bad {token}"})).failures
    assert token not in repr(only)


def test_a_result_file_that_is_cut_off_excuses_nothing():
    starved = f'<testsuite><testcase name="a"><failure message="{OOM}"/></testcase>'
    assert diagnose_log(None, artifacts=[document(starved + "</testsuite>")]).outcome == "infra"
    assert diagnose_log(None, artifacts=[document(starved + "<testcase na")]).outcome == "unknown"


def test_a_model_that_the_log_and_a_status_table_name_is_one_failure():
    table = (
        "Status report for run: test-onnx using mode:onnx todtype:default backend:llvm-cpu\n\n"
        "| tests | model-run | inference |\n|:--|:--|:--|\n| models/cnn | passed | mismatch |\n"
    )
    output = "Test models/cnn failed [mismatch]\nTest models/rnn failed [model-run]"
    log = github_log(step("python run.py", output))
    job = diagnose_log(log, artifacts=[document(table, "statusreport.md")])
    assert [each.failure.test for each in job.failures] == [
        "models/rnn",
        "models/cnn[onnx-llvm-cpu]",
    ]
