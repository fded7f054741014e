"""Decide whether two signatures are of the same failure. When in doubt, they are not."""

from typing import Literal

from triage.fingerprint.signature import Signature

MatchedBy = Literal[
    "fingerprint", "frames-and-message", "frames-and-test", "test-and-message", "message"
]

# How similar the masked messages must be, out of 100. Even with the same test and frames the
# message counts, because one torch call raises both out-of-memory and shape errors.
_MIN_WITHOUT_FRAMES, _MIN_SAME_FRAMES, _MIN_SAME_FRAMES_AND_TEST = 95, 90, 60


def match(one: Signature, other: Signature) -> MatchedBy | None:
    """Return what the two have in common if they are the same failure. Order does not matter."""
    if one.is_generic or other.is_generic:
        return None
    if (one.error_type, one.subject) != (other.error_type, other.subject):
        return None
    if one.fingerprint == other.fingerprint:
        return "fingerprint"
    if one.is_specific and one.message == other.message:
        return "message"
    # Imported here: it is slow to load, and most runs never get this far.
    from rapidfuzz.fuzz import ratio

    similarity = ratio(one.message, other.message)
    same_test = bool(one.test) and one.test == other.test
    if one.frames and other.frames:
        if one.frames != other.frames:
            return None
        if similarity >= _MIN_SAME_FRAMES:
            return "frames-and-message"
        return "frames-and-test" if same_test and similarity >= _MIN_SAME_FRAMES_AND_TEST else None
    if similarity < _MIN_WITHOUT_FRAMES:
        return None
    if same_test:
        return "test-and-message"
    has_only_messages = not (one.test or other.test or one.frames or other.frames)
    alike = one.is_specific and other.is_specific and one.message[:20] == other.message[:20]
    return "message" if has_only_messages and alike else None
