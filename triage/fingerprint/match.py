"""Decide whether two signatures are of the same failure. When in doubt, they are not."""

import re
from itertools import zip_longest
from typing import Literal

from triage.fingerprint.signature import Signature

MatchedBy = Literal[
    "fingerprint", "frames-and-message", "frames-and-test", "test-and-message", "message"
]

# How similar the masked messages must be, out of 100. Even with the same test and frames the
# message counts, because one torch call raises both out-of-memory and shape errors.
_MIN_WITHOUT_FRAMES, _MIN_SAME_FRAMES, _MIN_SAME_FRAMES_AND_TEST = 95, 90, 60
# The last name that these quote is one in the source, so another name is another mistake.
_ABOUT_A_NAME = frozenset({"AttributeError", "NameError", "UnboundLocalError", "ImportError"})
_QUOTED_NAME = re.compile(r"'([\w.]+)'")


def match(one: Signature, other: Signature) -> MatchedBy | None:
    """Return what the two have in common if they are the same failure. Order does not matter."""
    if one.is_generic or other.is_generic:
        return None
    if (one.error_type, one.subject) != (other.error_type, other.subject):
        return None
    if one.version != other.version:
        return None
    # Equal signatures are the usual match, and need no hashing.
    if one == other or one.fingerprint == other.fingerprint:
        return "fingerprint"
    same_test = bool(one.test) and one.test == other.test
    same_place = _is_same_place(one, other)
    if one.is_specific and one.message == other.message:
        # One test may give several of its assertions the same message.
        return None if one.is_assertion and same_test and not same_place else "message"
    if not same_place or _differ(_missing_name(one), _missing_name(other)):
        return None
    # Imported here: it is slow to load, and most runs never get this far.
    from rapidfuzz.fuzz import ratio

    similarity = ratio(one.message, other.message)
    if one.frames and other.frames and (one.is_assertion or other.is_assertion):
        is_shared = same_test or (one.in_set_up and other.in_set_up)
        return "frames-and-message" if is_shared and similarity >= _MIN_SAME_FRAMES else None
    if one.frames and other.frames:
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


def _is_same_place(one: Signature, other: Signature) -> bool:
    """Return False if anything that both signatures show tells where they failed apart."""
    if _differ(one.assertion_kind, other.assertion_kind) or _differ(one.values, other.values):
        return False
    calls, other_calls = _calls(one), _calls(other)
    if one.is_assertion:
        # `--tb=native` shows a helper that pytest's own styles hide for its `__tracebackhide__`.
        for shown, hidden in ((calls, other_calls), (other_calls, calls)):
            if len(hidden) == 1 and hidden[0][1] and shown[1:] == hidden:
                return True
    elif calls and other_calls and one.frames != other.frames:
        return False
    # A build tool may trim a stack, so an assertion's frames count only as far as both go.
    pairs = zip(calls, other_calls, strict=False)
    return not any(_differ(a[0], b[0]) or _statements_differ(a[1], b[1]) for a, b in pairs)


def _statements_differ(one: str, other: str) -> bool:
    """Return whether they differ, where some styles print just one line of a wrapped statement."""
    shorter, longer = sorted((one, other), key=len)
    is_part = shorter.startswith(".") or shorter.count("(") != shorter.count(")")
    return _differ(one, other) and not (is_part and shorter in longer)


def _calls(signature: Signature) -> list[tuple[str, str]]:
    """Return each frame with its statement."""
    return list(zip_longest(signature.frames, signature.statements, fillvalue=""))


def _missing_name(signature: Signature) -> str:
    names = _QUOTED_NAME.findall(signature.message) if signature.error_type in _ABOUT_A_NAME else []
    return names[-1] if names else ""


def _differ(one: str, other: str) -> bool:
    """Return whether both are known, and are not equal."""
    return bool(one and other) and one != other
