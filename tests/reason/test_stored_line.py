"""The line that a failure is fingerprinted by, when no format reads the tool's output.

Stored clusters stop matching if another line is chosen, so these must not change.
"""

import pytest

from tests.support import diagnose_log, failed_step, traceback

WORK = "".join(f"step {n} loss 0.5\n" for n in range(80))
OUTPUTS = {
    "the first error of the last group": f"error: early\n{WORK}»error: a\nerror: b\nbye",
    "an error, before a line that only sounds wrong": "3 keys are missing\n»error: a",
    "a complaint just before an exit status": "1 key is missing\n»2 keys are invalid\n"
    "make: *** [check] Error 1",
    "what a script says before it exits": "+ git log\n+ echo Rebase\n»Rebase\nThanks\n+ exit 1",
    "the last output, if nothing sounds wrong": "Checking\n»3 of 4",
    "an error far above the end": f"»error: a\n{WORK}",
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_line(name):
    (diagnosis,) = failed_step(OUTPUTS[name].replace("»", "")).failures
    assert diagnosis.failure.line == OUTPUTS[name].partition("»")[2].partition("\n")[0]


def test_an_error_long_after_an_exception_is_a_failure_too():
    job = failed_step(f"{traceback('KeyError: 1')}{WORK * 2}error: a")
    assert [each.failure.line for each in job.failures] == ["KeyError: 1", "error: a"]


def test_a_partial_log_that_went_on_working_has_no_error():
    assert diagnose_log(f"3 keys are missing\n{WORK}").outcome == "unknown"
