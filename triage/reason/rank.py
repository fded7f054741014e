"""Score the candidates for a failure's reason with the learned weights."""

from functools import cache
from pathlib import Path

from triage.reason.candidates import Choice
from triage.reason.line_features import SLOTS, features

WEIGHTS_FILE = Path(__file__).with_name("weights.bin")
"""One signed byte for each slot, in units of `WEIGHT_UNIT`."""
WEIGHT_UNIT = 1 / 64
# A parser that knows the tool is nearly always right, so another line must win clearly.
_LEAD_OF_PARSER = 1.0


@cache
def shipped_weights() -> bytes:
    return WEIGHTS_FILE.read_bytes()


def rank(choice: Choice, weights: bytes) -> list[tuple[int, float]]:
    """Return each candidate's number and score, best first. Scores are logarithms of odds."""
    signed, mask = memoryview(weights).cast("b"), SLOTS - 1
    scores = {
        number: WEIGHT_UNIT * sum([signed[each & mask] for each in hashes])
        for number, hashes in features(choice)
    }
    if choice.parsed:
        scores[choice.own] += _LEAD_OF_PARSER
    return sorted(scores.items(), key=lambda item: -item[1])
