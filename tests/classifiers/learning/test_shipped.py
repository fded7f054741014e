import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from classifiers.learning.build_shipped import THRESHOLD, read_examples
from classifiers.learning.fit import fit_weights, new_regression, vectorize
from classifiers.learning.model import TrainingError, term_value, terms_of
from classifiers.learning.model_file import save_model
from classifiers.learning.shipped import shipped_model, suggest_infra
from classifiers.rule import Rule
from classifiers.verdict import CAUSES

EXAMPLES = Path(__file__).parents[3] / "data" / "examples"
FULL = "fatal: storage volume is full, no free space remains on the disk"


@pytest.mark.slow
def test_the_committed_file_is_what_the_examples_give():
    """Mend with `python -m classifiers.learning.build_shipped data/examples`."""
    built, shipped = fit_weights(read_examples(EXAMPLES), THRESHOLD), shipped_model()
    assert (built.positions, built.excuses) == (shipped.positions, shipped.excuses)
    assert shipped.threshold == THRESHOLD
    # The last digits depend on the processor and the BLAS.
    assert list(shipped.weights) == pytest.approx(list(built.weights), abs=0.01)
    assert list(shipped.excuse_weights) == pytest.approx(list(built.excuse_weights), abs=0.01)


@pytest.mark.slow
def test_another_process_builds_the_same_bytes(tmp_path):
    module = "classifiers.learning.build_shipped"
    subprocess.run([sys.executable, "-m", module, EXAMPLES, "--out", tmp_path / "a"], check=True)
    save_model(fit_weights(read_examples(EXAMPLES), THRESHOLD), tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.slow
def test_scikit_learn_and_the_plain_arrays_predict_alike():
    examples = read_examples(EXAMPLES)
    infra = [row for row, example in enumerate(examples) if not example.is_real]
    vectorizer, matrix = vectorize(examples)
    whether = new_regression().fit(matrix, [not example.is_real for example in examples])
    which = new_regression().fit(matrix[infra], [examples[row].cause for row in infra])
    texts = [f"{example.text} zyzzyva" for example in examples[::3]] + [FULL, ""]
    rows = vectorizer.transform(
        dict.fromkeys(terms, term_value(len(terms))) for terms in map(terms_of, texts)
    )
    model = shipped_model()
    expected = whether.predict_proba(rows)[:, 1]
    assert list(map(model.confidence, texts)) == pytest.approx(expected, abs=1e-3)
    causes = {
        text: cause
        for text, cause, confidence in zip(texts, which.predict(rows), expected, strict=True)
        if confidence > THRESHOLD + 0.01
    }
    assert set(causes.values()) == set(CAUSES["infra"])
    assert {text: model.suggest(text).cause for text in causes} == causes


def test_it_can_only_suggest_infra():
    assert set(shipped_model().excuses) == set(CAUSES["infra"])


def test_new_wording_gets_a_cause_and_its_terms():
    suggestion = suggest_infra("other", None, [FULL], [])
    assert (suggestion.outcome, suggestion.cause) == ("infra", "disk")
    assert {"disk", "space"} <= set(suggestion.terms)


def suggest_at_low_threshold(errors, kind="test", error_type=None, rules=(), excerpt=""):
    """With so low a threshold, only a guard keeps the model silent."""
    model = replace(shipped_model(), threshold=0.51)
    return suggest_infra(kind, error_type, errors, rules, model, excerpt)


@pytest.mark.parametrize(
    "facts",
    [
        {"kind": "build"},
        {"kind": "lint"},
        {"kind": "crash"},
        {"error_type": "AssertionError"},
        {"error_type": "KeyError"},
        {"errors": []},
        {"errors": [f"{FULL} (simulated)"]},
        {"errors": [f"{FULL} at localhost"]},
        {"errors": [f"{FULL}: status 404"]},
        {"excerpt": f"[404] Object does not exist\n{FULL}"},
    ],
    ids=str,
)
def test_it_is_silent_on_what_may_be_a_bug(facts):
    assert suggest_at_low_threshold([FULL], excerpt="wrote 1.404 GB")
    assert suggest_at_low_threshold(**{"errors": [FULL]} | facts) is None


def test_one_line_does_not_outweigh_the_others():
    line = "disk is full"
    assert suggest_at_low_threshold([line])
    assert (
        suggest_at_low_threshold(
            [line, "invalid argument: unknown option", "module has no attribute"]
        )
        is None
    )


def test_it_does_not_overrule_a_rule_that_declined():
    declining = Rule("full", "infra", "disk", "Full", patterns=("is full",), unless=("volume",))
    assert suggest_at_low_threshold([FULL], rules=[replace(declining, cause="oom")]) is None
    assert (
        suggest_at_low_threshold([FULL], rules=[replace(declining, patterns=("other words",))])
        is None
    )
    assert suggest_at_low_threshold(
        [FULL], rules=[replace(declining, cause="oom", patterns=("other words",))]
    )


@pytest.mark.parametrize(
    ("file", "message"), [("infra/weather.txt", "infra cause"), ("real/bugs.txt", "both")]
)
def test_a_bad_folder_of_examples_is_refused(tmp_path, file, message):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("it broke\n")
    with pytest.raises(TrainingError, match=message):
        read_examples(tmp_path)
