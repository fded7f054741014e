"""One structure gives a failure's fingerprint, its explanation, and its keys in an index."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from triage.core.failure import Failure
from triage.core.names import family
from triage.fingerprint.frames import telling_frames
from triage.fingerprint.mask import mask

VERSION = 1
_ASSERTION = re.compile(r"Assert|ComparisonFailure|^Failed$")
_PLACEHOLDER = re.compile(r"<[a-z]+>")
_WORD = re.compile(r"[A-Za-z_][A-Za-z_]+")
# What test frameworks say about any failed comparison.
_STOCK_PHRASES = re.compile(
    r"(?:Tensor-likes|Scalars|Arrays|Items) are not |Not equal to tolerance|DID NOT RAISE"
    r"|Regex pattern did not|(?:Lists|Tuples|Dicts) differ|False is not true|expect\(|Expected eq"
    r"|assertion `left|assert (?:None|False|True|not )"
)
_SAYS_NOTHING = re.compile(
    r"(?i)^\W*(?:[\w./-]+:? ){0,6}(?:with )?exit (?:code|status):? <n>\W*$|^\W*$|^\W*\w*fail\w*\W*$"
    r"|^\S*make\S*: \*\*\*|operation was cancell?ed|^failed, with no message"
)
# Unrelated bugs share these messages, however long they are.
_WORDED_BY_THE_RUNTIME = frozenset(
    {"AttributeError", "IndexError", "KeyError", "TypeError", "UnboundLocalError", "RecursionError"}
)
# Only some Python versions add it.
_SUGGESTION = re.compile(r"\.? Did you mean:? .*")
_SPECIFIC_WORDS, _SPECIFIC_LENGTH = 5, 36


@dataclass(frozen=True)
class Signature:
    error_type: str
    frames: tuple[str, ...]
    message: str
    test: str
    """The test's function without its parameters, or nothing."""
    subject: str
    """What else must be equal: ONNX Runtime's status and operator, a diagnostic's file."""
    is_assertion: bool
    is_generic: bool
    """It says only that something failed, so it joins nothing."""

    @cached_property
    def is_specific(self) -> bool:
        """Whether the message is long and particular enough to identify a failure by itself."""
        if self.error_type in _WORDED_BY_THE_RUNTIME or _STOCK_PHRASES.search(self.message):
            return False
        text = _PLACEHOLDER.sub("", self.message)
        return len(set(_WORD.findall(text))) >= _SPECIFIC_WORDS and len(text) >= _SPECIFIC_LENGTH

    @cached_property
    def uses_test(self) -> bool:
        return not self.is_specific and (self.is_assertion or not self.frames)

    @cached_property
    def fingerprint(self) -> str:
        test = self.test if self.uses_test else ""
        return _digest(self.error_type, self.subject, self.message, test, *self.frames)

    def index_keys(self) -> list[str]:
        """Two signatures that match have one of these in common."""
        kind = (self.error_type, self.subject)
        keys = [_digest("message", *kind, self.message)] if self.is_specific else []
        if self.test:
            keys.append(_digest("test", *kind, self.test))
        if self.frames and not self.is_assertion:
            keys.append(_digest("frames", *kind, *self.frames))
        if not self.frames and not self.test:
            keys.append(_digest("opening", *kind, self.message[:20]))
        return keys


def signature_of(failure: Failure) -> Signature:
    error_type = (failure.error_type or "").rpartition(".")[2]
    message = mask(_SUGGESTION.sub("", failure.message or ("" if error_type else failure.line)))
    is_assertion = bool(_ASSERTION.search(error_type)) or (
        failure.kind == "test" and not error_type
    )
    frames = telling_frames(failure.frames)
    is_bare = not (failure.test or frames)
    return Signature(
        error_type=error_type,
        frames=() if is_assertion else frames,
        message=message,
        test=family(failure.test) if failure.test else "",
        subject=_subject(failure),
        is_assertion=is_assertion,
        is_generic=failure.kind in ("timeout", "cancelled", "silent", "downstream")
        or (is_bare and bool(_SAYS_NOTHING.search(message) or message == error_type)),
    )


def _subject(failure: Failure) -> str:
    details = failure.details
    parts = [details.get("status"), details.get("op")]
    if failure.kind in ("build", "lint"):
        parts.append(re.split(r"[/\\]", details.get("location", ""))[-1].partition(":")[0])
    elif failure.kind == "crash" and not any(parts) and "_opinfo__" in (failure.test or ""):
        # Every ONNX Runtime crash has the same Python stack.
        parts.append(family(failure.test or "").partition("_opinfo__")[2])
    return " ".join(filter(None, parts))


def _digest(*parts: str) -> str:
    text = "\0".join((str(VERSION), *parts))
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
