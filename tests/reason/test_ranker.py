import json
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.past import Past, red
from tests.support import OOM, document, github_log, run, step, traceback
from triage.analysis import build_ranker, pipeline
from triage.analysis.suggest import job_text
from triage.core.document import JobFiles
from triage.history.cache import HistoryCache
from triage.history.last_green_log import compare_with_green_log
from triage.history.reclassify import Selection, reclassify
from triage.history.refresh import refresh_verdicts
from triage.reason.excerpt import GAP, MAX_LINES
from triage.reason.line_features import SLOTS
from triage.render.github import evidence
from triage.store import codec, inputs

TOOL_LOGS = Path(__file__).parents[2] / "data" / "reasons"
CAUSE = "error: the decoder is too large"
NOISE = "error: telemetry worker {}0417 could not start"
PROGRESS = [f"step {number} of the export" for number in range(40)]


def log(*lines, code=1):
    return github_log(step("./ci.sh", "\n".join(lines), code))


def diagnose(text):
    return pipeline.Classifier().diagnose("job", JobFiles(log=document(text)))


def tool_log(name):
    return (TOOL_LOGS / "logs" / f"{name}.log").read_text()


def use_random_weights(monkeypatch, seed):
    weights = random.Random(seed).randbytes(SLOTS)
    monkeypatch.setattr(pipeline, "shipped_weights", lambda: weights)


@pytest.mark.slow
def test_other_weights_change_only_what_is_shown(monkeypatch):
    def facts(job):
        stored = [codec.facts_of(each) | {"headline": None} for each in job.failures]
        decided = [(each.signature, each.verdict, each.unranked) for each in job.failures]
        return stored, decided, job.worst.failure, job_text(job)

    logs = [path.read_text() for path in sorted(TOOL_LOGS.glob("logs/*.log"))[::2]]
    logs += [red(), log(CAUSE, traceback(OOM))]
    before = list(map(diagnose, logs))
    use_random_weights(monkeypatch, 1)
    after = list(map(diagnose, logs))
    assert list(map(facts, after)) == list(map(facts, before))
    changed = [a.worst.shown.line != b.worst.shown.line for a, b in zip(after, before, strict=True)]
    assert sum(changed) > len(logs) / 3


@pytest.mark.parametrize("seed", range(5))
def test_no_weights_show_an_infra_line_for_a_real_failure_or_hide_one(monkeypatch, seed):
    use_random_weights(monkeypatch, seed)
    assert diagnose(log(CAUSE, *PROGRESS, traceback(OOM))).worst.shown.line == OOM
    tolerated = "curl: (6) Could not resolve host: files.acme.dev"
    worst = diagnose(log(tolerated, traceback("KeyError: 1"))).worst
    assert worst.verdict.outcome == "real"
    assert tolerated not in [each.line for each in worst.candidates]


@pytest.mark.parametrize("seed", range(5))
def test_no_weights_give_a_test_the_error_of_another(monkeypatch, seed):
    use_random_weights(monkeypatch, seed)
    job = diagnose(red({"t.py::test_a": "KeyError: 'first'", "t.py::test_b": "OSError: second"}))
    first, second = ("\n".join(each.line for each in d.candidates) for d in job.failures)
    assert "first" in first and "second" not in first
    assert "second" in second and "first" not in second


@pytest.mark.slow
def test_reclassifying_with_other_weights_keeps_clusters_and_corrections(monkeypatch, tmp_path):
    with Past(str(tmp_path / "history.db")) as past:
        job = past.add(tool_log("make-link"), "a", 0)
        past.correct(job, "flaky", 1)
        before = past.job(job).worst
        use_random_weights(monkeypatch, 1)
        assert reclassify(past, Selection(), pipeline.Classifier()).revisions == []
        after = past.job(job).worst
    assert after.candidates != before.candidates
    assert (after.cluster, after.verdict) == (before.cluster, before.verdict)


def test_the_chosen_line_outlives_its_log(tmp_path):
    with Past(str(tmp_path / "history.db")) as past:
        job = past.add(tool_log("precommit-black"), "a", 0)
        before = past.job(job).worst.headline
        with past.writing() as connection:
            inputs.drop(connection, job)
        reclassify(past, Selection(), pipeline.Classifier())
        assert before.candidates and past.job(job).worst.headline == before


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("precommit-black", "reformatted shop/cart.py"),
        ("precommit-whitespace", "Fixing docs/intro.md"),
        ("prettier-check", "[warn] src/index.js"),
        ("gitdiff-make", "diff --git a/docs/options.txt"),
        ("jittype-pytest", "k.c:1:1: error: unknown type name"),
        ("abortassert-pytest", "Assertion `rows>0' failed"),
    ],
)
def test_the_shipped_weights_fit_the_features(name, reason):
    """These logs were trained on. If this fails, rebuild the weights."""
    shown = diagnose(tool_log(name)).worst.shown
    assert reason in shown.line
    assert shown.line in tool_log(name).split("\n")[shown.line_number - 1]


def test_a_cut_summary_gives_way_to_the_whole_message():
    message = "ValueError: the table has 3 columns, and its header has 4"
    summary = "FAILED t.py::test_table - ValueError: the table has 3 col..."
    job = diagnose(log(f"worker 0: {message}", *PROGRESS, summary, "1 failed in 0.12s"))
    assert job.worst.shown.line.endswith(message)


def test_the_excerpt_has_the_best_lines_in_order_with_gaps_marked():
    other = "error: the encoder has no weights"
    shown = diagnose(log(*PROGRESS, other, *PROGRESS, CAUSE, "Stopping")).worst.shown
    lines = shown.excerpt.split("\n")
    assert len(lines) <= MAX_LINES
    assert GAP in lines[lines.index(other) : lines.index(CAUSE)]
    assert shown.line in evidence.excerpt(shown)


def test_a_marked_failure_far_above_the_end_is_in_the_excerpt():
    failed = "✗ rejects an empty name: expected 400 but got 200"
    passed = [f"✓ handles error number {number} of the export" for number in range(900)]
    shown = diagnose(log(*passed[:30], failed, *passed, "931 specs, 1 failure")).worst.shown
    assert failed in shown.excerpt


def test_a_failed_test_keeps_its_report():
    worst = diagnose(red()).worst
    assert worst.candidates and worst.shown == worst.failure


@pytest.mark.parametrize("seed", range(3))
def test_secrets_are_redacted_before_lines_are_cut(monkeypatch, seed):
    use_random_weights(monkeypatch, seed)
    token, key_line = "ghp_" + "a1B2" * 9, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2
    key = ["-----BEGIN " + "PRIVATE KEY-----", *[key_line] * 30, "-----END PRIVATE KEY-----"]
    headline = diagnose(log(*key, f"error: {'x ' * 236}{token}", CAUSE)).worst.headline
    assert headline.candidates
    assert "ghp_a1" not in repr(headline) and key_line[:20] not in repr(headline)


def test_only_the_first_few_of_many_tests_are_ranked():
    job = diagnose(red({f"t.py::test_{n}": f"KeyError: {n}" for n in range(50)}))
    assert [bool(each.candidates) for each in job.failures] == [True] * 3 + [False] * 47


def test_explain_lists_the_candidates(tmp_path):
    path = tmp_path / "job.log"
    path.write_text(log("Checking", CAUSE))
    (failure,) = json.loads(run("classify", "--json", "--explain", path).stdout)["jobs"][0][
        "failures"
    ]
    best, *others = failure["explain"]["candidates"]
    assert (best["line"], best["line_number"]) == (CAUSE, failure["line_number"])
    assert others and all(each["score"] < best["score"] for each in others)
    assert f"line {best['line_number']}, score " in run("classify", "--explain", path).stdout


@pytest.mark.parametrize("facts", [{}, {"pr": 7, "base_branch": "main"}], ids=["branch", "PR"])
def test_the_last_green_log_weakens_its_lines(tmp_path, facts):
    with Past(str(tmp_path / "history.db")) as past:
        lines = [CAUSE, NOISE.format(1)]
        chosen = diagnose(log(*lines)).worst.shown.line
        past.add(log(chosen.replace("10417", "20417"), "Done", code=0), "a", 0)
        job = past.add(log(*lines), "b", 1, **facts)
        result, repo = past.job(job), refresh_verdicts(past, None)[0]
        with past.reading() as connection:
            compare_with_green_log(HistoryCache(connection, repo), job, result)
        assert {chosen, result.worst.shown.line} == set(lines)
        assert all(each.line == chosen for each in result.worst.candidates if each.in_green_log)
        assert result.worst.verdict == past.job(job).worst.verdict


@pytest.mark.slow
def test_the_weights_are_rebuilt_without_the_test_rows(tmp_path):
    rows = map(json.loads, (TOOL_LOGS / "labels.jsonl").read_text().splitlines())
    rows = [row | {"file": str(TOOL_LOGS / row["file"])} for row in rows]
    rows.append({"file": "missing.log", "needles": ["x"], "split": "test"})
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = tmp_path / "weights.bin"
    result = CliRunner().invoke(build_ranker.main, [str(tmp_path), "--out", str(out)])
    assert result.exit_code == 0 and "Cross-validated by project" in result.output
    assert len(out.read_bytes()) == SLOTS and any(out.read_bytes())


def test_a_folder_without_labels_is_named(tmp_path):
    result = CliRunner().invoke(build_ranker.main, [str(tmp_path)])
    assert result.exit_code == 1 and "labels.jsonl" in result.output
