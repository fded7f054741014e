"""A linear model that scores a failure's text, the terms it scores, and its training examples."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from classifiers.evidence import Suggestion
from classifiers.verdict import CAUSES, Outcome

VERDICTS = ("real", "infra", "flaky")
EXCUSES: dict[str, tuple[Outcome, str | None]] = {
    "flaky": ("flaky", None),
    "infra": ("infra", None),
    **{cause: ("infra", cause) for cause in CAUSES["infra"]},
}
"""The classes that a model can give a failure that is not real, with their verdict and cause."""

_TERMS_SHOWN = 4
# URLs and folders are dropped, because they differ between two cases of one problem.
_URL_OR_FOLDER = re.compile(r"://[^\s'\")>]*|[/\\][\w.@~+/\\-]*[/\\]")
_TOKEN = re.compile(r"\w+")
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+")
_HTTP_ERROR = re.compile(r"[45][0-2][0-9]")
_LONGEST_WORD = 30
# Alone, these show only that a text is prose. They still count in a pair, such as "out of".
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "an and are as at be been by for from has have in is it its of on or that the this to was "
        "were when while with you your",
    )
)


class TrainingError(Exception):
    """No model can be trained on the examples. The message says what is missing."""


@dataclass(frozen=True, slots=True, order=True)
class Hint:
    """The shipped model's score. It helps a repository's model with wording that it never saw."""

    log_odds: float
    """The log-odds that the failure is infra."""
    terms: tuple[str, ...] = ()
    """The terms that contributed most."""


NO_HINT = Hint(0)


@dataclass(frozen=True, slots=True)
class Example:
    """A failure's text with its known verdict, to train on."""

    text: str
    verdict: str
    cause: str | None = None
    """The infra cause, where it is known."""
    hint: Hint = NO_HINT

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f"an example is real, infra or flaky, not {self.verdict}")

    @property
    def is_real(self) -> bool:
        return self.verdict == "real"


@dataclass(frozen=True, slots=True)
class Model:
    """Two logistic regressions: whether a failure is not real, and if so which of `EXCUSES`.

    Neither has an intercept, so only terms that were seen in training, or a hint, can excuse
    a failure.
    """

    positions: Mapping[str, int]
    """Each term's index in `weights`, in the order of those indexes."""
    weights: Sequence[float]
    excuses: tuple[str, ...]
    """The keys of `EXCUSES` that occurred in training."""
    excuse_weights: Sequence[float]
    """A row of weights for each of `excuses`, flattened."""
    threshold: float
    """The confidence that `suggest` requires."""
    trust: float = 0
    """The weight of a hint's log-odds."""

    def log_odds(self, text: str) -> float:
        terms = terms_of(text)
        total = math.fsum(self.weights[self.positions[t]] for t in terms if t in self.positions)
        return total * term_value(len(terms))

    def confidence(self, text: str, hint: Hint = NO_HINT) -> float:
        """Return the probability that the failure with this text is not real."""
        # The logistic function, in a form that cannot overflow.
        return (1 + math.tanh((self.log_odds(text) + self.trust * hint.log_odds) / 2)) / 2

    def suggest(self, text: str, hint: Hint = NO_HINT) -> Suggestion | None:
        is_confident = self.confidence(text, hint) >= self.threshold
        return self.best_guess(text, hint) if is_confident else None

    def best_guess(self, text: str, hint: Hint = NO_HINT) -> Suggestion:
        """Return the likeliest verdict other than real, however low the confidence."""
        known = {t: self.positions[t] for t in sorted(terms_of(text)) if t in self.positions}
        rows = [number * len(self.weights) for number in range(len(self.excuses))]
        scores = [math.fsum(self.excuse_weights[row + i] for i in known.values()) for row in rows]
        outcome, cause = EXCUSES[self.excuses[scores.index(max(scores))]]
        heaviest = sorted(known, key=lambda term: -self.weights[known[term]])
        top_terms = [term for term in heaviest if self.weights[known[term]] > 0]
        if self.trust * hint.log_odds > max(0, self.log_odds(text)):
            top_terms = [*hint.terms, *top_terms]
        return Suggestion(outcome, cause, self.confidence(text, hint), _terms_to_show(top_terms))


def _terms_to_show(terms: list[str]) -> tuple[str, ...]:
    """Return the first few terms, skipping any that repeats a word."""
    shown: list[str] = []
    seen_words: set[str] = set()
    for term in terms:
        if seen_words.isdisjoint(term.split()):
            shown.append(term)
            seen_words.update(term.split())
    return tuple(shown[:_TERMS_SHOWN])


def terms_of(text: str) -> set[str]:
    """Return the text's words, and its pairs of adjacent words.

    Saved models depend on this: a change needs a new `model_file.FORMAT_VERSION`.
    """
    terms: set[str] = set()
    for line in text.split("\n"):
        tokens = _TOKEN.findall(_URL_OR_FOLDER.sub(" ", line))
        words = [word for token in tokens for word in _words(token)]
        terms.update(words, map(" ".join, pairwise(words)))
    return terms - _STOP_WORDS


def term_value(count: int) -> float:
    """Return the feature value of each term in a text that has `count` terms.

    Terms that a model never saw count too, so an unfamiliar text scores near "don't know".
    """
    return float(max(count, 1) ** -0.5)


def shorten_middle(line: str, max_length: int) -> str:
    """Cut out a long line's middle, since the error often comes after a long quoted command."""
    if len(line) <= max_length:
        return line
    tail = max_length // 3
    return f"{line[: max_length - tail - 1]} {line[-tail:]}"


def _words(token: str) -> list[str]:
    if token.isalpha() and token.islower():
        words = [token]
    elif _HTTP_ERROR.fullmatch(token):
        return [token]
    elif sum(map(str.isdigit, token)) > 2:
        return []  # An id, a hash or a size.
    else:
        words = [word.lower() for word in _WORD.findall(token)]
    return [word for word in words if 1 < len(word) <= _LONGEST_WORD]
