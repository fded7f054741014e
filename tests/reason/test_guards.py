"""A real failure stays real, whatever infra error is printed near it or in another step."""

# ruff: noqa: E501 - lines of tools' output stay whole

import random
from xml.sax.saxutils import escape

import pytest

from tests.readers.log.formats.helpers import SAMPLES, sample
from tests.support import (
    OOM,
    diagnose_log,
    document,
    failed_step,
    github_log,
    pytest_run,
    step,
    summary,
    traceback,
)
from triage.analysis.pipeline import Classifier
from triage.core.document import JobFiles

DNS = "curl: (6) Could not resolve host: files.acme.dev"
INFRA_ERRORS = [
    f"{DNS}\n",
    "Failed to initialize NVML: Driver/library version mismatch\n",
    "tar: logs.tar: No space left on device\n",
    "fatal: unable to access 'https://github.com/acme/a.git/': Could not resolve host: github.com\n",
    traceback(OOM),
    traceback("urllib.error.HTTPError: HTTP Error 503: Service Unavailable"),
]
TOLERATED = ["+ ./probe\n{}+ true\n+ ./ci.sh\n", "{}Falling back to the local copy\n"]
CLEAN_UP = ["+ ./upload-logs\n{}", "Uploading results\n{}", "+ cleanup\n{}"]
TITLES = ["./report", "python comment.py", "make --log-level 2", "mypy metrics", "echo Building"]
OWN_OUTPUT = {
    "traceback": traceback("KeyError: 'payments'"),
    "pytest": pytest_run({"tests/test_a.py::test_b": "assert 3 == 0"}),
    "error line": "Error: 3 outputs are wrong\n",
    "traced exit": "+ echo 'Rebase first'\nRebase first\n+ exit 1\n",
    "logged exception": traceback("ValueError: bad shape").replace("<module>", "main"),
    "failed check": "accuracy 0.41 is below the threshold 0.6\n",
}
PASSING = ("green", "retry", "flake")
NAMES = sorted(path.stem for path in SAMPLES.glob("*.txt") if not path.stem.endswith(PASSING))
KERNEL_ASSERT = "Indexing.cu:1515: indexSelect: block: [0,0,0], thread: [32,0,0] Assertion `srcIndex < srcSelectDimSize` failed.\n"
CUBLAS = "RuntimeError: CUDA error: CUBLAS_STATUS_{} when calling `cublasCreate(handle)`"
TEST = "tests/test_a.py::test_b"


def variations(output, chance):
    """Yield the steps of jobs that fail with this output, and with an infra error too."""
    for shape in TOLERATED:
        yield [step("./ci.sh", shape.format(chance.choice(INFRA_ERRORS)) + output, 1)]
    for shape in CLEAN_UP:
        yield [step("./ci.sh", output + shape.format(chance.choice(INFRA_ERRORS)), 1)]
    for order in (1, -1):
        infra = step("./get", chance.choice(INFRA_ERRORS), 1)
        yield [step(chance.choice(TITLES), output, 1), infra][::order]


@pytest.mark.parametrize("name", [*NAMES, *OWN_OUTPUT])
def test_a_real_failure_stays_real(name):
    output = OWN_OUTPUT.get(name) or sample(name)
    alone = failed_step(output).outcome
    for steps in variations(output, random.Random(name)):
        log = github_log(*steps)
        assert alone != "real" or diagnose_log(log).outcome == "real", log


def test_most_samples_are_real_failures():
    assert sum(failed_step(sample(name)).outcome == "real" for name in NAMES) > 0.9 * len(NAMES)


def with_output(error, output):
    captured = f"--- Captured stderr call ---\n{output}"
    return pytest_run({TEST: error}).replace("=== short", f"{captured}=== short")


@pytest.mark.parametrize("error", [CUBLAS.format("NOT_INITIALIZED"), CUBLAS.format("ALLOC_FAILED")])
def test_gpu_errors_after_a_kernels_assert_are_real(error):
    script = KERNEL_ASSERT * 400 + "step 2\n" * 5 + traceback(error)
    for output in (script, with_output(error, KERNEL_ASSERT)):
        assert summary(failed_step(output)) == ("real", "crash", KERNEL_ASSERT.strip())
    assert failed_step(traceback(error)).outcome == "infra"


@pytest.mark.parametrize(("printed", "verdict"), [(KERNEL_ASSERT, "real"), ("loading", "infra")])
def test_a_kernels_assert_in_a_junit_files_output_counts_too(printed, verdict):
    error = CUBLAS.format("ALLOC_FAILED")
    case = f"<failure message='{error}'>E   {error}</failure><system-err>{escape(printed)}</system-err>"
    xml = f"<testsuite><testcase classname='a' name='test_b'>{case}</testcase></testsuite>"
    files = JobFiles(artifacts=[document(xml, "junit.xml")])
    assert Classifier().diagnose("job", files).outcome == verdict


def test_a_later_tests_kernel_assert_is_not_given_to_an_earlier_test():
    output = pytest_run({TEST: OOM, "tests/test_a.py::test_c": CUBLAS.format("ALLOC_FAILED")})
    job = failed_step(output.replace("=== short", f"{KERNEL_ASSERT}=== short"))
    assert [each.verdict.outcome for each in job.failures] == ["infra", "real"]


@pytest.mark.parametrize(
    "error",
    [
        "assert 3 == 0",
        "assert 25 == 0.25",
        "AssertionError: the handler returned status 200",
        "ValueError: the handler returned status 422",
    ],
)
def test_an_assertion_is_not_explained_by_what_the_test_logged(error):
    assert summary(failed_step(with_output(error, traceback(OOM)))) == ("real", "test", error)


def test_an_assertion_on_an_exit_code_is_explained_by_the_process():
    error = "assert 1 == 0\nE    +  where 1 = CompletedProcess(args=['a']).returncode"
    assert summary(failed_step(with_output(error, traceback(OOM)))) == ("infra", "oom", OOM)


@pytest.mark.parametrize(
    "error",
    [
        OOM.replace("2.00 GiB", "4096.00 GiB"),
        "RepositoryNotFoundError: 401 Client Error.\nRepository Not Found for url: https://huggingface.co/None/resolve/main/config.json.",
    ],
)
def test_a_request_that_nothing_could_meet_is_real(error):
    assert failed_step(traceback(error)).outcome == "real"


@pytest.mark.parametrize(
    ("after", "verdict"),
    [("", "infra"), ("+ true\n+ cmp a b", "real"), ("accuracy is below the threshold", "real")],
)
def test_a_model_excuses_only_what_a_rule_could(after, verdict):
    error = "fatal: storage volume is full, no free space remains on the disk"
    files = JobFiles(log=document(github_log(step("./ci.sh", f"{error}\n{after}", 1))))
    verdict_found = Classifier().diagnose("job.log", files).worst.verdict
    assert (verdict_found.outcome, verdict_found.basis == "model") == (verdict, verdict == "infra")


@pytest.mark.parametrize(
    ("line", "verdict"),
    [("Mismatch in output 3", "real"), ("ERROR: could not measure the accuracy", "infra")],
)
def test_a_failed_check_just_before_an_exception_stands(line, verdict):
    assert failed_step(f"{line}\n{traceback(OOM)}").outcome == verdict


@pytest.mark.parametrize(
    "result",
    [
        "3 examples, 1 failure",
        "Failed!  - Failed:     1, Passed:    10, Skipped:     0, Total:    11",
        "Some tests did not pass: 3 passed, 1 failed, 0 errored, 0 broken.",
        "@@ -1 +1 @@\n-a\n+b",
    ],
)
@pytest.mark.parametrize("shape", ["{result}\n{infra}", "{infra}\nrunning\n{result}"])
def test_the_result_of_an_unknown_runner_is_not_excused(result, shape):
    assert failed_step(shape.format(result=result, infra=DNS)).outcome == "real"


@pytest.mark.parametrize(
    ("earlier", "verdict"),
    [
        ("ERROR: loss diverged", "real"),
        ("ERROR: could not download the weights", "infra"),
        ("3 examples, 0 failures", "infra"),
        ("attempt 3 failed, waiting", "infra"),
    ],
)
def test_a_later_infra_line_explains_only_an_error_that_leads_to_it(earlier, verdict):
    assert failed_step(f"{earlier}\n{DNS}").outcome == verdict


def raised_while_handling(first, *files):
    frames = "".join(f'  File "{file}", line 3, in run\n    step()\n' for file in files)
    during = "During handling of the above exception, another exception occurred:"
    full_disk = traceback("OSError: [Errno 28] No space left on device")
    return f"Traceback (most recent call last):\n{frames}{first}\n\n{during}\n\n{full_disk}"


@pytest.mark.parametrize(
    ("first", "files", "outcome"),
    [
        ("ValueError: loss is nan", ["train.py"], "real"),
        (
            "RuntimeError: shapes cannot be multiplied",
            ["train.py", "/v/site-packages/a.py"],
            "real",
        ),
        ("acme.BadShape: 3 is not 4", ["train.py"], "real"),
        ("KeyError: 'labels'", ["train.py", "data.py"], "real"),
        ("IndexError: list index out of range", ["train.py", "data.py"], "real"),
        ("KeyError: 'weights'", ["cache.py"], "infra"),
        ("FileNotFoundError: weights.pt", ["train.py", "cache.py"], "infra"),
        (
            "ValueError: invalid literal for int()",
            ["/v/site-packages/urllib3/response.py"],
            "infra",
        ),
    ],
)
def test_an_infra_error_in_a_finally_block_excuses_no_mistake(first, files, outcome):
    assert failed_step(raised_while_handling(first, *files)).outcome == outcome


@pytest.mark.parametrize(("first", "outcome"), [("got 2, want 1", "real"), ("starting", "infra")])
def test_a_go_test_that_went_on_after_a_failed_check_is_not_excused(first, outcome):
    last = "dial tcp: lookup files.acme.dev: no such host error"
    output = f"--- FAIL: TestA (0.00s)\n    a_test.go:3: {first}\n    a_test.go:9: {last}\n"
    assert failed_step(f"{output}FAIL\tacme.dev/a\t0.003s").outcome == outcome


@pytest.mark.parametrize(
    ("later", "code", "outcome"),
    [
        ("README.md is stale. Run make docs.", 1, "real"),
        ("Error: 3 links are broken", 1, "real"),
        ("Could not download the model", 1, "infra"),
        ("Removing temporary files", 6, "infra"),
        ("", 1, "infra"),
    ],
)
def test_curl_excuses_no_script_that_went_on_to_fail_by_itself(later, code, outcome):
    assert diagnose_log(github_log(step("./ci.sh", f"{DNS}\n{later}", code))).outcome == outcome


def verdict_with_model(output):
    files = JobFiles(log=document(github_log(step("./ci.sh", output, 1))))
    return Classifier().diagnose("job.log", files).outcome


def test_the_model_does_not_excuse_a_finding_in_a_source_file():
    assert verdict_with_model("lib/a.js:178:40: A space is required after ','.") == "real"


@pytest.mark.parametrize(("after", "verdict"), [("", "infra"), ("Checking 3 links", "real")])
def test_the_model_excuses_a_single_line_only_if_nothing_follows(after, verdict):
    line = "fatal: storage volume is full, no free space remains on the disk"
    assert verdict_with_model(f"{line}\n{after}") == verdict


@pytest.mark.parametrize(
    ("between", "verdict"), [("Successfully installed widgets-1.0\n", "infra"), ("", "real")]
)
def test_a_failed_upload_is_the_cause_once_the_step_has_recovered(between, verdict):
    output = f"Error: the cache is stale\n{between}Uploading widgets.whl\n{DNS}"
    assert failed_step(output).outcome == verdict


def test_a_compile_error_is_kept_after_any_number_that_are_excused():
    full = "".join(f"a{n}.c:1:1: fatal error: No space left on device\n" for n in range(25))
    assert failed_step(full).outcome == "infra"
    assert failed_step(f"{full}b.c:3:1: error: unknown type name 'Tensr'").outcome == "real"


def test_an_uploads_error_is_known_by_its_own_words():
    upload = "curl: (6) Could not resolve host: upload.acme.dev"
    assert failed_step(f"Error: a failed\nmake: *** Error 1\n.\n.\n{upload}").outcome == "real"


def test_a_tolerated_death_far_above_the_end_excuses_nothing():
    build = "+ cc -c a.c\n" * 310 + "2 symbols are missing\nmake: *** [all] Error 2"
    assert failed_step(f"{traceback(OOM)}+ true\n{build}").outcome == "real"


@pytest.mark.parametrize(
    ("status", "verdict"),
    [
        ("make: *** [test] Error 2", "real"),
        ("** TEST FAILED **", "real"),
        ("npm ERR! Test failed.  See above for more details.", "real"),
        ("Command failed with exit code 6", "infra"),
    ],
)
def test_a_tool_that_has_ended_is_not_excused_by_a_later_error(status, verdict):
    assert failed_step(f"Error: cannot parse a.lua\n{status}\n{DNS}").outcome == verdict
