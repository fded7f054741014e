"""Model servers that die in a subprocess, while the test only sees that they are gone."""

# ruff: noqa: E501 - lines of tools' output stay whole

import pytest

from tests.support import OOM, diagnose_log, failed_step, prefixed, pytest_run, summary, traceback

BUG = "AttributeError: 'LlamaConfig' object has no attribute 'head_size'"
NO_GPU = "RuntimeError: No CUDA GPUs are available"
ENGINE = (
    "RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}"
)
EXITED = "RuntimeError: Server exited unexpectedly."
TEST = "tests/test_chat.py::test_stream"
RULE = "-" * 70


def logged(error):
    return traceback(error).replace("<module>", "run_engine")


def vllm(error):
    core = prefixed(
        "ERROR 01-02 03:04:05 [core.py:708] ", "EngineCore failed to start.\n" + logged(error)
    )
    core += "Process EngineCore_DP0:\n" + traceback(error).replace("<module>", "_bootstrap")
    return prefixed("(EngineCore_DP0 pid=91) ", core) + prefixed(
        "(APIServer pid=80) ", traceback(ENGINE)
    )


def sglang(error):
    return (
        f"[2026-01-02 03:04:05 TP0] Scheduler hit an exception: {logged(error)}\n"
        "[2026-01-02 03:04:05] Received sigquit from a child process. It usually means the child failed.\n"
    )


def captured(output, error=EXITED):
    section = f"--- Captured stderr call ---\n{output}"
    return pytest_run({TEST: error}).replace("=== short", f"{section}=== short")


def uncaptured(output, error=EXITED):
    return pytest_run({TEST: error}).replace(
        f"{TEST} FAILED [100%]", f"{TEST} INFO start\n{output}FAILED"
    )


def quiet(output, error=EXITED):
    return pytest_run({TEST: error}).replace(
        f"{TEST} FAILED [100%]", f"tests/test_chat.py \n{output}F"
    )


def under_unittest(
    output, error="Exception: Server process exited with code -9. Check server logs for errors."
):
    report = traceback(error, "popen_launch_server").replace("<module>", "setUpClass")
    return (
        f"command=python3 -m sglang.launch_server\n{output}E\n{'=' * 70}\n"
        f"ERROR: setUpClass (__main__.TestChat)\n{RULE}\n{report}\n{RULE}\n"
        "Ran 0 tests in 41.2s\n\nFAILED (errors=1)\n"
    )


def under_a_suite(output):
    return under_unittest(output) + traceback(
        "AssertionError: test_chat.py exited with code 1", "run_suite"
    )


def never_healthy(output):
    return under_unittest(output, "TimeoutError: Server failed to start within the timeout period.")


def alone(output):
    return output


@pytest.mark.parametrize("server", [vllm, sglang])
@pytest.mark.parametrize(
    "runner", [captured, uncaptured, quiet, under_unittest, under_a_suite, never_healthy, alone]
)
@pytest.mark.parametrize(
    ("error", "verdict"),
    [(OOM, "infra"), (NO_GPU, "infra"), (BUG, "real")],
    ids=["oom", "driver", "bug"],
)
def test_the_servers_error_decides(server, runner, error, verdict):
    for job in (failed_step(runner(server(error))), diagnose_log(runner(server(error)))):
        assert (job.outcome, job.worst.failure.line) == (verdict, error)


@pytest.mark.parametrize("runner", [captured, uncaptured, quiet, under_unittest])
def test_a_test_with_an_error_of_its_own_keeps_it(runner):
    job = failed_step(runner(vllm(OOM), "AssertionError: assert 0.41 > 0.6"))
    assert summary(job) == ("real", "test", "AssertionError: assert 0.41 > 0.6")


@pytest.mark.parametrize("runner", [captured, uncaptured, quiet, under_unittest])
@pytest.mark.parametrize("errors", [(BUG, OOM), (OOM, BUG)], ids=["bug-first", "bug-last"])
def test_a_bug_in_one_worker_is_not_excused_by_another(runner, errors):
    job = failed_step(runner("".join(map(sglang, errors))))
    assert (job.outcome, job.worst.failure.line) == ("real", BUG)


@pytest.mark.parametrize("runner", [captured, uncaptured, quiet, under_unittest])
def test_an_error_that_the_server_got_over_explains_nothing(runner):
    warned = prefixed("WARNING 01-02 03:04:05 [graph.py:70] ", logged(OOM))
    assert failed_step(runner(warned + "INFO serving\n" * 30, EXITED)).outcome == "real"


def test_another_tests_output_explains_nothing():
    other = f"tests/test_chat.py::test_limit INFO start\n{vllm(OOM)}PASSED\n"
    log = uncaptured("", ENGINE).replace(f"{TEST} INFO", f"{other}{TEST} INFO")
    assert failed_step(log).outcome == "real"


def test_an_earlier_runs_output_explains_nothing():
    earlier = f"{sglang(OOM)}.\n{RULE}\nRan 1 test in 9.0s\n\nOK\n"
    assert failed_step(earlier + under_unittest("", ENGINE)).outcome == "real"


@pytest.mark.parametrize(
    "wrapper",
    [
        "requests.exceptions.ConnectionError: HTTPConnectionPool(host='127.0.0.1', port=2157): "
        "Max retries exceeded with url: /generate",
        "openai.APIConnectionError: Connection error.",
        "RuntimeError: Server failed to start in time.",
        "AssertionError: function <function test_stream at 0x7f00> failed when called with args () and kwargs {}",
    ],
)
def test_ways_to_say_that_the_server_is_gone(wrapper):
    assert summary(failed_step(uncaptured(vllm(OOM), wrapper))) == ("infra", "oom", OOM)
    assert failed_step(uncaptured("", wrapper)).outcome == "real"


def test_a_script_that_waited_for_the_server():
    waiting = "Waiting for the server...\n" * 40
    job = failed_step(f"{vllm(OOM)}{waiting}Error: server failed to start within 600 seconds")
    assert summary(job) == ("infra", "oom", OOM)
