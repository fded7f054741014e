import json
import os
import subprocess
import sys

import pytest

from tests.past import Past, died, red
from tests.support import failed_step, github_log, rules, run, run_json, step
from triage.analysis.pipeline import Classifier

QUIET = died("RuntimeError: licence daemon went quiet")
BUG = red({"tests/test_io.py::test_load": "KeyError: 'weights'"})
FULL = "fatal: storage volume is full, no free space remains on the disk"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quiet.log").write_text(QUIET)
    (tmp_path / "bug.log").write_text(BUG)


@pytest.fixture
def labels(tmp_path):
    lines = []
    for number, (log, verdict) in enumerate([(QUIET, "flaky"), (BUG, "real")] * 10):
        (tmp_path / f"{number}.log").write_text(log)
        lines.append(json.dumps({"file": f"{number}.log", "verdict": verdict}) + "\n")
    (tmp_path / "labels.jsonl").write_text("".join(lines))
    return tmp_path / "labels.jsonl"


@pytest.fixture
def model(labels, tmp_path):
    assert run("train", "--labels", labels, "--out", "model.npz").exit_code == 0
    return tmp_path / "model.npz"


def verdicts_by(model):
    jobs = run_json("classify", "quiet.log", "bug.log", "--model", model)["jobs"]
    return [(job["verdict"], job["failures"][0]["basis"]) for job in jobs]


def refusal(*arguments):
    result = run("train", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.slow
def test_from_labels(labels):
    printed = run("train", "--labels", labels, "--out", "model.npz").stdout
    assert "the first 14 jobs" in printed
    assert "precision 1.00  0 of 3 real failures excused" in printed
    assert "recall    1.00  3 of 3 infra or flaky jobs found" in printed
    assert verdicts_by("model.npz") == [("flaky", "model"), ("real", "default")]


def test_a_models_verdict_is_worded_as_likely_and_shows_its_terms(model):
    (reason,) = run_json("classify", "quiet.log", "--model", model)["jobs"][0]["failures"][0][
        "reasons"
    ]
    opening, _, terms = reason.rstrip(".").partition("going by: ")
    assert opening.startswith("Likely flaky")
    assert {"licence", "daemon", "quiet"} & set(terms.replace(",", "").split())


def test_no_models_verdict_gets_past_fail_on_real(model, tmp_path):
    (tmp_path / "full.log").write_text(github_log(step("./ci.sh", FULL, 1)))
    assert failed_step(FULL).outcome == "real"
    ingest = ("ingest", "--db", "t.db", "--repo", "a/b", "--sha", "abc1234", "--branch", "main")
    for command in (["classify"], [*ingest, "--job", "tests"]):
        for inputs in (["quiet.log", "--model", model], ["full.log"]):
            result = run(*command, *inputs, "--json", "--fail-on", "real")
            assert json.loads(result.stdout)["jobs"][0]["failures"][0]["basis"] == "model"
            assert result.exit_code == 1


@pytest.mark.slow
def test_using_a_model_loads_neither_scikit_learn_nor_numpy(model):
    command = [sys.executable, "-m", "triage", "classify", "quiet.log", "bug.log", "--model", model]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "classifiers.learning.model_file" in loaded
    assert not loaded & {"sklearn", "scipy", "numpy"}


@pytest.mark.slow
def test_from_retries_and_corrections_even_after_pruning(past, db):
    for day in range(10):
        past.flake(f"f{day}", day, QUIET)
        bug = past.add(BUG, f"r{day}", day + 0.5, pr=day + 1)
    assert "0 real and 10 infra or flaky" in refusal("--db", db, "--out", "model.npz")
    past.correct(bug, "real", 11)
    assert run("prune", "--db", db).exit_code == 0
    assert "all 20 jobs" in run("train", "--db", db, "--out", "model.npz").stdout
    assert verdicts_by("model.npz") == [("flaky", "model"), ("real", "default")]


def test_guesses_are_no_training_data(model):
    with Past("t.db") as past:
        past.flake("a", 1)
        past.flake("b", 2)
        by_history = past.add(red(), "c", 3)
        by_model = past.add(QUIET, "d", 4, reader=Classifier(rules(), model))
        assert past.verdict(by_history) == ("flaky", "history")
        assert past.verdict(by_model) == ("flaky", "model")
        for attempt in (1, 2):
            past.add(BUG, "e", 5, attempt)
    assert "2 real and 2 infra or flaky" in refusal("--db", "t.db", "--out", "new.npz")


def test_one_repository_at_a_time():
    with Past("t.db") as past:
        past.flake("a", 1)
        past.add(red(), "a", 1, repo="acme/other")
    arguments = ("--db", "t.db", "--out", "model.npz")
    assert "choose one with --repo" in refusal(*arguments)
    assert "0 real and 0 infra" in refusal(*arguments, "--repo", "acme/other")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out m", "either --labels or --db"),
        ("--labels labels.jsonl --db t.db --out m", "either --labels or --db"),
        ("--labels labels.jsonl --repo a/b --out m", "--repo goes with --db"),
        ("--db t.db --rules r.yaml --out m", "--rules goes with --labels"),
        ("--db t.db --out m", "no such database"),
        ("--labels none --out m", "cannot read the labels"),
        ("--labels labels.jsonl --out none/m", "there is no folder"),
        ("--labels labels.jsonl --out .", "not a regular file"),
        ("--labels labels.jsonl --out labels.jsonl", "is not a model"),
        ("--labels labels.jsonl --out 3.log", "is not a model"),
        ("--db sqlite:///t.db --out bug.log", "is not a model"),
    ],
)
def test_refusals_write_nothing(labels, tmp_path, arguments, message):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert message in refusal(*arguments.split())
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_bad_line_keeps_the_old_model_until_it_is_mended(labels, model):
    old, good = model.read_bytes(), labels.read_text()
    labels.write_text(good + '{"file": "\\u001b[2J", "verdict": "real"}')
    assert "line 21: needs a `file`" in refusal("--labels", labels, "--out", model)
    assert model.read_bytes() == old
    labels.write_text(good.replace("flaky", "infra"))
    assert run("train", "--labels", labels, "--out", model).exit_code == 0
    assert verdicts_by(model)[0] == ("infra", "model")


def test_classify_refuses_a_bad_model():
    result = run("classify", "bug.log", "--model", "quiet.log")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "cannot use quiet.log as a model: it is not an .npz file" in result.stderr
