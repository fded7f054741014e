import gzip
import json
import os
import pty
import subprocess
import sys
import zipfile

import pytest

from tests.support import OOM, github_log, pytest_run, run, run_json, step, traceback

REAL = github_log(step("pytest", pytest_run({"tests/test_io.py::test_load": "KeyError: 'w'"}), 1))
INFRA = github_log(step("python train.py", traceback(OOM), 1))
GATE = github_log(step('if [ "failure" != "success" ]; then exit 1; fi', "ERROR: a job failed", 1))


@pytest.fixture
def log(tmp_path):
    def write(content, name="job.log"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def in_a_shell(*arguments, **options):
    command = [sys.executable, "-m", "triage", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, text=True, check=False, **options)


def test_json_has_the_documented_shape(log):
    path = log(INFRA)
    result = run_json("classify", path)
    (job,) = result["jobs"]
    (failure,) = job["failures"]
    assert (result["schema"], result["errors"]) == (1, [])
    assert (job["source"], job["verdict"], job["cause"]) == (str(path), "infra", "oom")
    assert job["headline"] == failure["line"] == OOM
    assert OOM in INFRA.splitlines()[failure["line_number"] - 1]
    assert (failure["test"], failure["basis"], failure["preexisting"]) == (None, "rule", False)
    assert all(failure[key] for key in ("excerpt", "fingerprint", "cluster", "reasons", "advice"))


def test_clusters_span_paths_and_are_explained(log):
    jobs = run_json("classify", log(REAL, "a.log"), log(REAL, "b.log"), "--explain")["jobs"]
    first, second = (job["failures"][0] for job in jobs)
    assert first["cluster"] == second["cluster"]
    assert second["explain"]["frames"] == ["engine:run"]
    assert "the same fingerprint" in second["explain"]["joined"]


@pytest.mark.parametrize(
    "content",
    [REAL.replace("\n", "\r\n"), REAL.encode("utf-16"), gzip.compress(REAL.encode())],
    ids=["crlf", "utf-16", "gzip"],
)
def test_other_forms_give_the_same_result(log, content):
    assert run_json("classify", log(REAL)) == run_json("classify", log(content))


@pytest.mark.slow
def test_standard_input():
    result = in_a_shell("classify", "-", "--json", input=INFRA)
    assert json.loads(result.stdout)["jobs"][0]["cause"] == "oom"


def test_a_gate_job_is_shown_under_its_cause(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("0_export.txt", INFRA)
        archive.writestr("1_gate.txt", GATE)
    gate = run_json("classify", tmp_path / "logs.zip")["jobs"][1]
    assert (gate["verdict"], gate["cause"], gate["caused_by"]) == ("infra", "downstream", "export")
    assert "also failed gate" in run("classify", tmp_path / "logs.zip").stdout


@pytest.mark.parametrize(("content", "status"), [(REAL, 1), (INFRA, 0)], ids=["real", "infra"])
def test_fail_on_real(log, content, status):
    assert run("classify", log(content)).exit_code == 0
    assert run("classify", log(content), "--fail-on", "real").exit_code == status


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (bytes(range(256)) * 9, "binary"), (None, "no such")]
)
def test_a_refused_path_leaves_the_others_classified(log, tmp_path, content, cause):
    bad = tmp_path / "missing" if content is None else log(content, "bad")
    result = run("classify", bad, log(REAL), "--json")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["jobs"][0]["verdict"]) == (2, "real")
    assert cause in printed["errors"][0]["message"].lower()
    assert str(bad) in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_own_rules(log, encoding):
    job = log(github_log(step("./ci.sh", "the licence server is down", 1)))
    text = "# Café\n- {id: licence, cause: runner, patterns: licence server is down}"
    rules = log(text.encode(encoding), "rules.yaml")
    assert run_json("classify", job)["jobs"][0]["verdict"] == "real"
    assert run_json("classify", job, "--rules", rules)["jobs"][0]["cause"] == "runner"


def test_a_rule_file_over_the_limit_is_refused_although_its_text_is_shorter(log):
    text = "- {id: licence, cause: runner, patterns: licence server}\n" + "# padding\n" * 60_000
    result = run("classify", log(REAL), "--rules", log(text.encode("utf-16"), "rules.yaml"))
    assert (result.exit_code, "larger than 1 MB" in result.stderr) == (2, True)


@pytest.mark.slow
def test_a_bad_rule_file_is_a_usage_error_without_a_traceback(log):
    result = in_a_shell("classify", log(REAL), "--rules", log("rules: [", "rules.yaml"))
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("triage: ")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
@pytest.mark.slow
def test_colour_only_on_a_terminal_that_wants_it(log, no_color, coloured):
    controller, terminal = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    in_a_shell("classify", log(INFRA), stdout=terminal, env=environment)
    assert (b"\x1b[" in os.read(controller, 4096)) == coloured
    assert "\x1b" not in run("classify", log(INFRA)).stdout


@pytest.mark.slow
def test_classify_loads_no_heavy_library(log):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = in_a_shell("classify", log(INFRA), env=environment).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "triage.analysis.pipeline" in loaded
    assert not loaded & {"sklearn", "pandas", "sqlalchemy", "github", "rich"}
