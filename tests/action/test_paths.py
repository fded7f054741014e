"""The action's `mode: paths`, through its real steps."""

import gzip

import pytest

from tests.action.runner import ACTION, Runner
from tests.past import died, green, red
from tests.support import github_log, step

pytestmark = pytest.mark.slow

RULE = """
cause: runner
verdict: infra
rules:
  - id: licence-server
    patterns: ['seat pool is drained']
    advice: Wait for a seat.
    examples: ['ValueError: seat pool is drained']
    counter_examples: ['seat pool is full']
"""


@pytest.fixture
def runner(tmp_path):
    made = Runner(tmp_path)
    for name, log in {"real": red(), "infra": died(), "passed": green()}.items():
        made.write(f"{name}.log", log)
    return made


@pytest.mark.parametrize(
    ("verdict", "fail_on", "status", "shown"),
    [
        ("real", "", 0, "1 real failure needs your attention"),
        ("real", "real", 1, "tests/test_io.py::test_load"),
        ("infra", "real", 0, "CUDA out of memory"),
        ("infra", "flaky", 1, "CUDA out of memory"),
        ("passed", "flaky", 0, "1 job passed"),
    ],
)
def test_the_summary_the_output_and_the_status(runner, verdict, fail_on, status, shown):
    result = runner.use(paths=f"{verdict}.log", fail_on=fail_on)
    assert (result.verdict, result.status) == (verdict, status), result.log
    assert shown in result.summary


def test_a_models_guess_excuses_nothing(runner):
    full = "fatal: storage volume is full, no free space remains on the disk"
    runner.write("guess.log", github_log(step("./ci.sh", full, 1)))
    result = runner.use(paths="guess.log", fail_on="real")
    assert "1 failure may be caused by this PR" in result.summary
    assert (result.verdict, result.status) == ("real", 1)


def test_globs_and_several_paths_give_the_worst_verdict(runner):
    runner.write("my logs/deep/er/one.log", red())
    result = runner.use(paths="infra.log\r\n\n  my logs/**/*.log\n")
    assert result.verdict == "real"
    assert "CUDA out of memory" in result.summary


def test_a_file_is_read_once_and_an_exact_name_is_no_glob(runner):
    runner.write("logs/one.log", green())
    runner.write("shard[1].log", green())
    runner.write("-", green())
    result = runner.use(paths="logs/**\npassed.log\n./pass*.log\nshard[1].log\n-")
    assert "4 jobs passed" in result.summary


@pytest.mark.parametrize(("fail_on", "status", "level"), [("", 0, "warning"), ("real", 2, "error")])
def test_a_missing_file_excuses_nothing(runner, fail_on, status, level):
    result = runner.use(paths="infra.log\nresults/*.xml", fail_on=fail_on)
    assert (result.verdict, result.status) == ("unknown", status)
    assert "Not read: `results/*.xml`" in result.summary
    assert f"::{level} title=ci-triage::results/*.xml: nothing matches" in result.log


def test_rules_of_your_own(runner):
    runner.write("seats.log", died("ValueError: seat pool is drained"))
    runner.write(".github/rules/seats.yaml", RULE)
    result = runner.use(paths="seats.log", rules=".github/rules/*.yaml")
    assert result.verdict == "infra", result.log
    assert "Wait for a seat." in result.summary


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"paths": " \n"}, "paths is empty"),
        ({"fail_on": "true"}, "fail-on is 'true'"),
        ({"rules": "none.yaml"}, "nothing matches none.yaml"),
        ({"rules": "real.log"}, "real.log"),
        ({"python": "false"}, "needs Python 3.11"),
        ({"mode": "robot"}, "mode must be paths or bot"),
        ({"mode": "bot"}, "mode: bot takes no paths"),
        ({"options": "--dry-run"}, "only for mode: bot"),
    ],
)
def test_a_bad_input_is_named(runner, inputs, cause):
    result = runner.use(**{"paths": "passed.log"} | inputs)
    assert (result.status, result.verdict) == (2, "")
    assert result.log.startswith("::error")
    assert cause in result.log


def test_inputs_and_file_names_stay_text(runner):
    assert not any("${{" in each.get("run", "") for each in ACTION["runs"]["steps"])
    runner.write("odd\n::notice::%0A.zip", "")
    result = runner.use(paths='$(touch ran)\n"; touch ran; "\n`touch ran`\nodd*')
    assert not (runner.workspace / "ran").exists()
    *warnings, last = result.log.splitlines()
    assert [line[:10] for line in warnings] == ["::warning "] * 4
    assert "%250A" in result.log
    assert last.startswith("Verdict: unknown")


def test_the_jobs_own_modules_are_not_imported(runner):
    runner.write("triage/__init__.py", "raise SystemExit(9)")
    assert runner.use(paths="real.log").verdict == "real"


def test_every_kind_of_file_is_read_with_the_few_libraries_of_this_mode(runner):
    case = '<testcase classname="a" name="test_b"><failure message="KeyError: 1"/></testcase>'
    runner.write("in/junit.xml", f"<testsuite>{case}</testsuite>")
    runner.write("in/alike.log", died("ValueError: the tokenizer has no padding token set"))
    runner.write("in/alike2.log", died("ValueError: the tokenizer has no padding token"))
    (runner.workspace / "in/wide.log.gz").write_bytes(gzip.compress(died().encode("utf-16")))
    (runner.workspace / "rules.yaml").write_bytes(RULE.replace("a seat", "café").encode("cp1252"))
    result = runner.use(paths="in/*", rules="rules.yaml")
    assert (result.status, result.log[:13]) == (0, "Verdict: real")
    assert all(text in result.summary for text in ("test_b", "padding", "CUDA out of memory"))
