"""An error that only says that something did not work takes the infra error printed before it."""

# ruff: noqa: E501 - lines of tools' output stay whole

import pytest

from tests.support import failed_step, pytest_run, summary, traceback

NO_DEVICE = "RuntimeError: operation cuInit(0) failed: CUDA_ERROR_NO_DEVICE"
LOGGED = traceback(NO_DEVICE).replace("<module>", "discover_plugins")
NO_BACKEND = "RuntimeError: Unable to initialize backend 'cuda': it is not among the known backends"
OLD_DRIVER = "NCCL WARN Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'"
HANG = "HW Exception by GPU node-5 (Agent handle: 0x2b61f0a0) reason :GPU Hang"
ABORT = 'Fatal Python error: Aborted\n\nCurrent thread 0x7f00 (most recent call first):\n  File "a.py", line 3 in run\n'
DNS = "Error in download_and_extract: Error downloading [https://files.acme.dev/a.tar]: Temporary failure in name resolution"
NOT_FETCHED = "ERROR: /ws/BUILD:4:1: //:a depends on @b//:b in repository @b which failed to fetch."
THROTTLED = "WARNING  huggingface_hub:_http.py:446 HTTP Error 429 thrown while requesting HEAD https://huggingface.co/a/b/resolve/main/config.json"
FRAMES = "\tat acme.Tool.run(Tool.java:12)\n" * 40
FULL = "java.io.IOException: No space left on device"
GOAL = "[ERROR] Failed to execute goal acme:gen-maven-plugin:1.0:generate (default) on project app: {} -> [Help 1]"
GIT_503 = "stderr: fatal: unable to access 'https://git.acme.dev/a.git/': The requested URL returned error: 503"
NO_MEMORY = "# There is insufficient memory for the Java Runtime Environment to continue."
TEST = "tests/test_a.py::test_b"


def captured(error, output):
    section = f"--- Captured log call ---\n{output}\n"
    return pytest_run({TEST: error}).replace("=== short", f"{section}=== short")


def gtest(output):
    return (
        f"[ RUN      ] Pool.Opens\n{output}\nunknown file: Failure\n"
        'C++ exception with description "unhandled cuda error" thrown in the test body.\n'
        "[  FAILED  ] Pool.Opens (310 ms)\n"
    )


def jenkins_clone(stderr):
    error = "ERROR: Error cloning remote repo 'origin'"
    raised = 'hudson.plugins.git.GitException: Command "git fetch" returned status code 128:'
    return f"{error}\n{raised}\nstdout:\n{stderr}\n\n{FRAMES}{error}"


def timed_out(function):
    output = captured("Failed: Timeout >15.0s", THROTTLED)
    return output.replace("engine.py:40: in run", f"_http.py:40: in {function}")


@pytest.mark.parametrize(
    ("output", "cause", "line"),
    [
        (LOGGED + traceback(NO_BACKEND), "driver", NO_DEVICE),
        (captured(NO_BACKEND, LOGGED), "driver", NO_DEVICE),
        (gtest(OLD_DRIVER), "driver", OLD_DRIVER),
        (f"{HANG}\n{ABORT}", "driver", HANG),
        (f"{DNS}\n{NOT_FETCHED}", "network", DNS),
        (timed_out("http_backoff"), "rate-limit", THROTTLED),
        (jenkins_clone(GIT_503), "network", GIT_503),
        (f"{FULL}\n{FRAMES}{GOAL.format('Error creating output directory')}", "disk", FULL),
        (
            f"#\n{NO_MEMORY}\n# An error report file is saved as:\n# hs_err_pid7.log",
            "oom",
            NO_MEMORY,
        ),
    ],
)
def test_the_cause_is_followed(output, cause, line):
    assert summary(failed_step(output)) == ("infra", cause, line)


@pytest.mark.parametrize(
    "output",
    [
        traceback(NO_BACKEND),
        LOGGED + traceback("ValueError: bad shape (3, 4)"),
        LOGGED + traceback("AssertionError: failed to initialize the CUDA graph"),
        LOGGED + pytest_run({}) + traceback(NO_BACKEND),
        f"{OLD_DRIVER}; falling back to the CPU\n{traceback(NO_BACKEND)}",
        f"{DNS}\n{traceback(NO_BACKEND)}",
        f"{DNS}\n{ABORT}",
        f"{HANG}\n" + "step\n" * 9 + ABORT,
        f"WARNING: {DNS}\nError in download_and_extract: Checksum was 1a but wanted 2b\n{NOT_FETCHED}",
        timed_out("wait_for_lock"),
        jenkins_clone("stderr: fatal: couldn't find remote ref refs/heads/gone"),
        f"{FULL}\n{FRAMES}{GOAL.format('The schema has no root element')}",
        f"{NO_MEMORY}\n{traceback('KeyError: 1')}",
        f"{NO_MEMORY}\nerror: coverage is below the threshold",
        f"{NO_MEMORY}\n" + "step\n" * 100 + "error: the decoder is too large",
    ],
)
def test_an_unrelated_infra_error_is_no_cause(output):
    assert failed_step(output).outcome == "real"


def test_a_device_that_is_missing_explains_every_test_that_cannot_start_it():
    job = failed_step(LOGGED + pytest_run({f"{TEST}{n}": NO_BACKEND for n in range(300)}))
    assert {each.verdict.cause for each in job.failures} == {"driver"}
