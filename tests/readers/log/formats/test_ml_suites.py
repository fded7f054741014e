"""PyTorch's `run_test.py`, and the suites that print a status per model."""

import pytest

from tests.readers.log.formats.helpers import read, summaries, verdicts
from tests.support import diagnose_log, document, github_log, pytest_run, step, traceback


@pytest.mark.parametrize(
    "line",
    [
        "Test resnet50 failed [iree-compile]",
        "resnet50        FAIL:     accuracy=fail_accuracy, expected=pass",
        "Real failed models: 1 [['resnet50', 'fail_accuracy']]",
    ],
)
def test_a_failed_model_is_real_even_in_a_green_step(line):
    assert verdicts(read(line, exit_code=0)) == [("resnet50", "real/test")]


def test_no_failed_model_is_passed():
    assert read("Test resnet50 passed\nReal failed models: 0 []", exit_code=0).outcome == "passed"


LOST = "RuntimeError: level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)"
BUG = "KeyError: 'logits'"


def benchmark(errors, rows):
    output = "".join(f"xpu  train T5Small   {traceback(each)}fail_to_run\n" for each in errors)
    table = "dev,name,batch_size,accuracy\nxpu,T5Small,1,fail_to_run\n"
    names = (f"inductor_huggingface_{dtype}_training_xpu_accuracy.csv" for dtype in rows)
    log = github_log(step("./benchmark.sh || true", output))
    job = diagnose_log(log, artifacts=[document(table, name) for name in names])
    return [(each.verdict.outcome, each.failure.line) for each in job.failures]


def test_a_row_takes_the_error_that_its_model_printed():
    assert benchmark([LOST], ["float32"]) == [("infra", LOST)]
    assert benchmark([BUG, BUG], ["float32", "float16"]) == [("real", BUG)] * 2
    assert benchmark([LOST], []) == []


@pytest.mark.parametrize("errors", [[LOST, BUG], [LOST]])
def test_one_runs_error_does_not_excuse_another_run_of_the_model(errors):
    assert benchmark(errors, ["float32", "float16"]) == [("real", "T5Small: fail_to_run")] * 2


TEST = "test_ops.py::test_add"
FAILED = pytest_run({TEST: "ValueError: bad rank"})


def test_a_pass_in_a_new_process_is_flaky():
    line = f"The following tests failed and then succeeded when run in a new process['test/{TEST}']"

    assert summaries(read(FAILED + line, exit_code=0)) == [
        (TEST, "flaky/test", "ValueError: bad rank")
    ]


def test_a_consistent_failure_is_reported_once():
    line = f"The following tests failed consistently: ['test/{TEST}']"

    assert summaries(read(FAILED + FAILED + line)) == [(TEST, "real/test", "ValueError: bad rank")]
