"""Train a model with scikit-learn, and choose its threshold on the newest examples.

scikit-learn is imported inside functions, so that too few examples are refused without delay.
"""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from classifiers.learning.model import Example, Model, TrainingError, term_value, terms_of
from classifiers.learning.model_file import MAX_TERMS

LOWEST_THRESHOLD = 0.7
# The two classes are real, and infra or flaky. The later examples are held out for testing.
_MIN_EXAMPLES, _MIN_PER_CLASS, _MIN_LATER_PER_CLASS = 20, 5, 2
_LATER_SHARE = 0.3
# The share of held-out real failures that may score above the threshold. With none allowed, one
# wrong label among thousands would push the threshold out of reach.
_EXCUSED_SHARE = 0.01
# The threshold lies this share of the way from the highest remaining real score to 1.
_MARGIN = 0.25
# Weak regularisation, since a text's feature vector has length 1.
_INVERSE_PENALTY = 30.0
# Scales a hint's log-odds, which reach about five, to the size of the other features.
_HINT_SCALE = 0.2
# The hint's feature name. No term is empty, so it sorts first and becomes column 0.
_HINT = ""


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Counts of how a model trained on the earlier examples did on the later ones."""

    earlier: int
    real: int
    real_excused: int
    intermittent: int
    """Later examples that are infra or flaky."""
    intermittent_found: int

    @property
    def later(self) -> int:
        return self.real + self.intermittent

    @property
    def precision(self) -> float | None:
        excused = self.real_excused + self.intermittent_found
        return self.intermittent_found / excused if excused else None

    @property
    def recall(self) -> float:
        return self.intermittent_found / self.intermittent


def fit(examples: Sequence[Example]) -> tuple[Model, Evaluation]:
    """Train a repository's model on examples given oldest first. Raise TrainingError if too few.

    Once the threshold is chosen the weights are fitted again on all of them, since the newest
    failures are the likeliest to come back.
    """
    earlier, later = _split(examples)
    draft = fit_weights(earlier, LOWEST_THRESHOLD, balanced=True)
    real = [draft.confidence(each.text, each.hint) for each in later if each.is_real]
    others = [draft.confidence(each.text, each.hint) for each in later if not each.is_real]
    highest = sorted(real, reverse=True)[int(len(real) * _EXCUSED_SHARE)]
    threshold = max(LOWEST_THRESHOLD, highest + (1 - highest) * _MARGIN)
    evaluation = Evaluation(
        earlier=len(earlier),
        real=len(real),
        real_excused=sum(score >= threshold for score in real),
        intermittent=len(others),
        intermittent_found=sum(score >= threshold for score in others),
    )
    return fit_weights(examples, threshold, balanced=True), evaluation


def _split(examples: Sequence[Example]) -> tuple[Sequence[Example], Sequence[Example]]:
    """Split into earlier and later, as near to `_LATER_SHARE` as leaves both classes in each."""
    real = [index for index, example in enumerate(examples) if example.is_real]
    others = [index for index, example in enumerate(examples) if not example.is_real]
    if len(examples) < _MIN_EXAMPLES or min(len(real), len(others)) < _MIN_PER_CLASS:
        raise TrainingError(
            f"too few examples: {len(real)} real and {len(others)} infra or flaky. Training needs "
            f"{_MIN_EXAMPLES} failed jobs, with {_MIN_PER_CLASS} or more of each of the two"
        )
    min_earlier = _MIN_PER_CLASS - _MIN_LATER_PER_CLASS
    first = max(real[min_earlier - 1], others[min_earlier - 1]) + 1
    last = min(real[-_MIN_LATER_PER_CLASS], others[-_MIN_LATER_PER_CLASS])
    if first > last:
        raise TrainingError(
            "too few examples to test on: real failures and the others must each occur among both "
            "the earlier and the later jobs. Are the examples sorted by verdict, and not by time?"
        )
    cut = min(max(round(len(examples) * (1 - _LATER_SHARE)), first), last)
    return examples[:cut], examples[cut:]


def fit_weights(examples: Sequence[Example], threshold: float, balanced: bool = False) -> Model:
    """Return a model fitted to the examples, which must include both classes.

    With `balanced`, the two classes weigh the same, however rare one of them is.
    """
    vectorizer, matrix = vectorize(examples)
    positions = {term: index for index, term in enumerate(vectorizer.feature_names_[1:])}
    weights, trust = _fit_real_or_not(matrix, examples, balanced)
    excused = [row for row, example in enumerate(examples) if not example.is_real]
    labels = [examples[row].cause or examples[row].verdict for row in excused]
    excuses, rows = _fit_excuses(matrix[excused, 1:], labels)
    excuse_weights = array("f", (weight for row in rows for weight in row))
    return Model(positions, array("f", weights), excuses, excuse_weights, threshold, trust)


def new_regression() -> Any:
    from sklearn.linear_model import LogisticRegression

    # The tight tolerance makes fits on different machines agree.
    return LogisticRegression(C=_INVERSE_PENALTY, fit_intercept=False, tol=1e-8, max_iter=2000)


def vectorize(examples: Sequence[Example]) -> tuple[Any, Any]:
    """Return the fitted vectorizer, and a row for each example: its hint, then its terms."""
    from sklearn.feature_extraction import DictVectorizer

    term_sets = [terms_of(example.text) for example in examples]
    counts = Counter(term for terms in term_sets for term in terms)
    if not counts:
        raise TrainingError("the examples have no words to learn from")
    commonest = sorted(counts, key=lambda term: (-counts[term], term))[:MAX_TERMS]
    vectorizer = DictVectorizer().fit([dict.fromkeys([_HINT, *commonest], 1)])
    rows = (
        {_HINT: example.hint.log_odds * _HINT_SCALE}
        | dict.fromkeys(sorted(terms), term_value(len(terms)))
        for example, terms in zip(examples, term_sets, strict=True)
    )
    return vectorizer, vectorizer.transform(rows)


def _fit_real_or_not(matrix: Any, examples: Sequence[Example], balanced: bool) -> tuple[Any, float]:
    """Return the weights of the terms and of the hint. Drop the hint if it proves misleading."""
    regression = new_regression().set_params(class_weight="balanced" if balanced else None)
    excused = [not example.is_real for example in examples]
    trust, *weights = regression.fit(matrix, excused).coef_[0]
    if trust < 0:
        return regression.fit(matrix[:, 1:], excused).coef_[0], 0
    return weights, float(trust) * _HINT_SCALE


def _fit_excuses(matrix: Any, excuses: list[str]) -> tuple[tuple[str, ...], list[Any]]:
    """Return the distinct excuses, and for each a row of weights that tells it from the rest."""
    zeros = [0.0] * matrix.shape[1]
    if len(set(excuses)) == 1:
        return (excuses[0],), [zeros]
    regression = new_regression().fit(matrix, excuses)
    # Of two classes, scikit-learn keeps only the second's weights, relative to the first.
    rows = [zeros, *regression.coef_] if len(regression.classes_) == 2 else list(regression.coef_)
    return tuple(map(str, regression.classes_)), rows
