from dataclasses import replace

import pytest

from classifiers.learning.fit import LOWEST_THRESHOLD, fit
from classifiers.learning.model import Example, Hint, TrainingError

# Loading scikit-learn takes seconds, whichever test comes first.
pytestmark = pytest.mark.slow

REAL = Example("unused variable in the parser", "real")
FLAKY = Example("licence daemon went quiet", "flaky")
INFRA = Example("scratch volume was detached", "infra", "disk")


def test_a_model_tells_flaky_and_infra_from_real():
    model, evaluation = fit([REAL, FLAKY, INFRA] * 10)
    assert (evaluation.earlier, evaluation.later, evaluation.precision, evaluation.recall) == (
        21,
        9,
        1,
        1,
    )
    flaky, infra = model.suggest(FLAKY.text), model.suggest(INFRA.text)
    assert (flaky.outcome, flaky.cause) == ("flaky", None)
    assert (infra.outcome, infra.cause) == ("infra", "disk")
    assert set(" ".join(flaky.terms).split()) == set(FLAKY.text.split())
    assert model.suggest(REAL.text) is None


def test_unknown_words_never_excuse_however_rare_real_failures_are():
    model, _ = fit(([FLAKY] * 19 + [REAL]) * 7)
    assert model.confidence("something else altogether") == model.confidence("") == 0.5
    assert model.threshold >= LOWEST_THRESHOLD


def test_the_threshold_rises_above_a_later_real_failure_that_looks_flaky():
    lookalike = Example(f"{FLAKY.text} again", "real")
    plain, _ = fit([REAL, FLAKY] * 15)
    wary, evaluation = fit([REAL, FLAKY] * 14 + [lookalike, FLAKY])
    assert plain.suggest(lookalike.text)
    assert wary.threshold > 0.95 > plain.threshold
    assert (evaluation.real_excused, wary.suggest(lookalike.text)) == (0, None)


def test_later_jobs_are_held_out_for_evaluation_and_then_trained_on():
    model, evaluation = fit([REAL, FLAKY] * 7 + [REAL, INFRA] * 3)
    assert (evaluation.intermittent, evaluation.recall, evaluation.precision) == (3, 0, None)
    assert model.suggest(INFRA.text).cause == "disk"


@pytest.mark.parametrize("lean", [3, -3], ids=["helpful", "misleading"])
def test_hints_are_trusted_only_where_the_labels_bear_them_out(lean):
    real, flaky = replace(REAL, hint=Hint(-lean)), replace(FLAKY, hint=Hint(lean))
    model, _ = fit([real, flaky] * 10)
    assert bool(model.suggest("new wording", Hint(3))) == (model.trust > 0) == (lean > 0)
    assert model.suggest("new wording", Hint(-3)) is None


def test_one_wrong_label_among_many_does_not_silence_it():
    model, evaluation = fit([REAL, REAL, FLAKY] * 200 + [Example(FLAKY.text, "real")])
    assert (evaluation.real_excused, evaluation.recall) == (1, 1)
    assert model.suggest(FLAKY.text)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "0 real and 0 infra or flaky"),
        ([REAL, FLAKY] * 9, "needs 20 failed jobs"),
        ([REAL] * 30 + [FLAKY] * 4, "30 real and 4 infra or flaky"),
        ([REAL] * 15 + [FLAKY] * 15, "sorted by verdict"),
        ([Example("1", "real"), Example("2", "flaky")] * 10, "no words"),
    ],
)
def test_refusals_name_the_cause(examples, message):
    with pytest.raises(TrainingError, match=message):
        fit(examples)
