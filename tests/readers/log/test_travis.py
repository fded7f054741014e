"""A Travis log has a step for each command."""

import pytest

from tests.support import OOM, diagnose_log, summary, traceback
from triage.core.clean_log import clean_chunks
from triage.readers.log.steps import StepSplitter

BUG = "ValueError: bad shape (3, 4)"
HEAD = "travis_fold:start:worker_info\r\x1b[0K\x1b[33;1mWorker information\x1b[0m\n"
DONE = "\nDone. Your build exited with 1.\n"


def command(script, output, ending=None):
    text = f"travis_time:start:04b6fbee\r\x1b[0K$ {script}\n{output}"
    text += "travis_time:end:04b6fbee:start=1,finish=3,duration=2\r\x1b[0K"
    return text + (f'\x1b[31;1mThe command "{script}" {ending}.\x1b[0m\n' if ending else "\n")


def failed_steps(log):
    steps = [s for s in StepSplitter().split(clean_chunks([log.encode()])) if s.failed]
    for step in steps:
        step.scan.finish(tests_only=False)
    return steps


@pytest.mark.parametrize("ending", ["exited with 2", "failed and exited with 2 during install"])
@pytest.mark.parametrize(("error", "other", "verdict"), [(BUG, OOM, "real"), (OOM, BUG, "infra")])
def test_only_the_failed_command_counts(ending, error, other, verdict):
    log = (
        HEAD
        + command("./install", traceback(other))
        + command("./probe", traceback(other), "exited with 0")
        + command("./train", traceback(error), ending)
        + command("./docs", traceback(other), "exited with 0")
        + command("./after_failure", traceback(other))
        + DONE
    )
    found = summary(diagnose_log(log))
    assert (found[0], found[2]) == (verdict, error)
    assert [step.title for step in failed_steps(log)] == ["./train"]


def test_a_later_infra_error_excuses_no_earlier_command():
    passed = command("./check", "ok\n", "exited with 0")
    first, last = (command("./run", traceback(error), "exited with 1") for error in (BUG, OOM))
    assert diagnose_log(HEAD + first + passed * 3 + last + DONE).outcome == "real"


def test_a_command_that_a_program_echoes_starts_no_step():
    [step] = failed_steps(HEAD + command("yarn ci", "1 failing\n$ eslint .\n", "exited with 1"))
    assert step.scan.text.startswith(b"\n$ yarn ci\n1 failing\n$ eslint .\nThe command")


def test_a_command_of_several_lines_is_not_output():
    [step] = failed_steps(HEAD + command("if true; then\n  make\nfi", "oops\n", "exited with 1"))
    assert step.scan.text.endswith(b"\noops")
    assert list(step.errors) == [(8, 'The command "if true; then …" exited with 1.')]


def test_output_without_a_last_line_break_is_kept():
    [step] = failed_steps(HEAD + command("make", "3 of 4 ", "exited with 1") + DONE)
    assert step.scan.text.endswith(b'\n3 of 4 The command "make" exited with 1.')


def test_a_green_build():
    log = HEAD + command("./probe", traceback(OOM), "exited with 0") + DONE.replace("1", "0")
    assert diagnose_log(log).outcome == "passed"
