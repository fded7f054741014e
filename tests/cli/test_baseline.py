import json

import pytest

from tests.past import ERROR, TEST, green, red
from tests.support import OOM, github_log, pytest_run, run, step, traceback

NETWORK = "curl: (6) Could not resolve host: files.acme.dev"
NOISE = "12:00:0{0} ERROR: telemetry worker {0}0417 failed after 1.{0}s"
BUG = "Mismatch in output 3 of the decoder"


def log(*lines, code=1):
    return github_log(step("./ci.sh", "\n".join(lines), code))


@pytest.fixture
def compare(tmp_path):
    def classify(red_log, *green_logs):
        arguments = []
        for number, content in enumerate((red_log, *green_logs)):
            (tmp_path / f"{number}.log").write_text(content)
            arguments += [*["--baseline"] * bool(number), tmp_path / f"{number}.log"]
        result = run("classify", "--json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)["jobs"][0]

    return classify


def test_it_shows_the_version_change_and_groups_the_failures_it_caused(compare):
    failed = {TEST: ERROR, "tests/test_ops.py::test_add": "KeyError: 'axis'"}
    job = compare(
        red(failed, installed="onnxruntime-1.24.0.dev six-1.1"),
        green(installed="onnxruntime-1.23.0 six-1.1"),
    )
    ((verdict, incident, said),) = {
        (f["verdict"], f["incident"], f["what_changed"]["summary"]) for f in job["failures"]
    }
    assert (verdict, said) == ("real", "onnxruntime 1.23.0 -> 1.24.0.dev; nothing else moved.")
    assert incident and job["warnings"] == []


def test_a_new_driver_excuses_nothing(compare):
    smi = "| NVIDIA-SMI {0}    Driver Version: {0}    CUDA Version: 12.8  |"
    job = compare(
        log(smi.format("570.1"), pytest_run({TEST: ERROR})), log(smi.format("550.2"), code=0)
    )
    assert job["verdict"] == "real"
    assert job["failures"][0]["what_changed"]["summary"].startswith("NVIDIA driver 550.2 -> 570.1")


def test_an_error_that_the_green_run_prints_gives_way_to_the_new_one(compare):
    errors = ["error: the decoder is too large", NOISE.format(1)]
    failed = log("Checking", errors[0], *["..."] * 20, errors[1])
    # Which of the two the ranker prefers by itself depends on its weights.
    chosen = compare(failed)["headline"]
    errors.remove(chosen)
    job = compare(failed, log("Checking", chosen.replace(NOISE.format(1), NOISE.format(2)), code=0))
    assert (job["verdict"], job["headline"]) == ("real", errors[0])
    (failure,) = job["failures"]
    assert job["headline"] in failed.split("\n")[failure["line_number"] - 1]
    assert failure["reasons"][-1].endswith(f"prints it too: {chosen}")


def test_an_infra_error_that_the_green_run_also_prints_excuses_nothing(compare):
    failed = log(BUG, *["..."] * 3, traceback(OOM))
    assert compare(failed)["verdict"] == "infra"
    job = compare(failed, log("Checking", traceback(OOM), code=0))
    assert (job["verdict"], job["headline"]) == ("real", BUG)
    assert compare(log(NETWORK), log(NETWORK, code=0))["verdict"] == "unknown"


def test_the_same_words_from_another_stack_or_again_and_again_still_count(compare):
    assert compare(log(traceback(OOM)), log(traceback(OOM, "probe"), code=0))["cause"] == "oom"
    assert compare(log(*[NETWORK] * 3), log(NETWORK, code=0))["cause"] == "network"


@pytest.mark.parametrize(
    "failed",
    [
        log(traceback("KeyError: 1")),
        log("Checking", traceback("KeyError: 1")),
        log(NETWORK, traceback("KeyError: 1")),
        "=== 3 passed in 1.20s ===\n" + traceback("KeyError: 1"),
    ],
    ids=["alone", "after output", "after an excuse", "fragment"],
)
def test_a_real_failure_never_becomes_anything_milder(compare, failed):
    job = compare(failed, log("Checking", traceback("KeyError: 1"), code=0))
    assert job["verdict"] == "real"
    assert "KeyError: 1" in job["headline"] + job["failures"][0]["reasons"][-1]


def test_a_failed_test_is_never_discounted(compare):
    job = compare(red(), red())
    assert [(f["test"], f["verdict"], len(f["reasons"])) for f in job["failures"]] == [
        (TEST, "real", 1)
    ]
    assert job["warnings"][0] == f"the baseline does not look green: {ERROR}"


def test_each_job_is_compared_with_the_green_job_of_the_same_name(compare):
    def named(name, content):
        return f"Complete job name: {name}\n{content}"

    greens = [named(f"t ({n})", green(installed=f"torch-2.{n}")) for n in (1, 2)]
    job = compare(named("t (2)", red(installed="torch-2.9")), *greens)
    assert job["failures"][0]["what_changed"]["changes"][0]["old"] == "2.2"
    job = compare(named("t (3)", red(installed="torch-2.9")), *greens)
    assert job["failures"][0]["what_changed"] is None
    assert "no single baseline" in job["warnings"][0]


def test_a_baseline_that_cannot_be_used(tmp_path):
    (tmp_path / "junit.xml").write_text('<testsuite><testcase name="a"/></testsuite>')
    for name, said in (("missing.log", "missing.log: "), ("junit.xml", "it holds no log")):
        result = run("classify", "-", "--baseline", tmp_path / name, stdin=red())
        assert (result.exit_code, result.stdout) == (2, "")
        assert "--baseline" in result.stderr and said in result.stderr
    assert "only once" in run("classify", "-", "--baseline", "-", stdin=red()).stderr
