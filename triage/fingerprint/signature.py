"""Reduce a failure to the parts that stay the same when it recurs, and hash them."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from triage.core.failure import Failure
from triage.core.names import function_of_test
from triage.fingerprint.frames import identifying_frames
from triage.fingerprint.mask import mask

VERSION = 1
"""Part of every hash. Raise it when a failure would get a different signature."""
_ASSERTION = re.compile(r"Assert|ComparisonFailure|^Failed$")
_PLACEHOLDER = re.compile(r"<[a-z]+>")
_WORD = re.compile(r"[A-Za-z_][A-Za-z_]+")
# What test frameworks say about any failed comparison.
_COMPARISON_PHRASES = re.compile(
    r"(?:Tensor-likes|Scalars|Arrays|Items) are not |Not equal to tolerance|DID NOT RAISE"
    r"|Regex pattern did not|(?:Lists|Tuples|Dicts) differ|False is not true|expect\(|Expected eq"
    r"|assertion `left|assert (?:None|False|True|not )"
)
_GENERIC_MESSAGE = re.compile(
    r"(?i)^\W*(?:[\w./-]+:? ){0,6}(?:with )?exit (?:code|status):? <n>\W*$|^\W*$|^\W*\w*fail\w*\W*$"
    r"|^\S*make\S*: \*\*\*|operation was cancell?ed|^failed, with no message"
)
# Python words these errors itself, so unrelated bugs share their messages, however long they are.
_BUILT_IN_ERRORS = frozenset(
    {"AttributeError", "IndexError", "KeyError", "TypeError", "UnboundLocalError", "RecursionError"}
)
# Only some Python versions add this to a message.
_DID_YOU_MEAN = re.compile(r"\.? Did you mean:? .*")
_SPECIFIC_WORDS, _SPECIFIC_LENGTH = 5, 36


@dataclass(frozen=True)
class Signature:
    """The parts that identify a failure. The field names are stored, as JSON keys."""

    error_type: str
    frames: tuple[str, ...]
    message: str
    """With numbers, paths and other varying parts masked."""
    test: str
    """The test's function without its parameters. Empty outside tests."""
    subject: str
    """What else must be equal: ONNX Runtime's status and operator, a diagnostic's file."""
    is_assertion: bool
    is_generic: bool
    """The error says only that something failed, so it joins no cluster."""

    @cached_property
    def is_specific(self) -> bool:
        """Whether the message is long and particular enough to identify a failure by itself."""
        if self.error_type in _BUILT_IN_ERRORS or _COMPARISON_PHRASES.search(self.message):
            return False
        text = _PLACEHOLDER.sub("", self.message)
        return len(set(_WORD.findall(text))) >= _SPECIFIC_WORDS and len(text) >= _SPECIFIC_LENGTH

    @cached_property
    def uses_test(self) -> bool:
        """Whether the fingerprint needs the test's name, as message and frames say too little."""
        return not self.is_specific and (self.is_assertion or not self.frames)

    @cached_property
    def fingerprint(self) -> str:
        test = self.test if self.uses_test else ""
        return _digest(self.error_type, self.subject, self.message, test, *self.frames)

    def index_keys(self) -> list[str]:
        """Return keys to look up candidates by. Any two similar signatures share one."""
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
    message = mask(_DID_YOU_MEAN.sub("", failure.message or ("" if error_type else failure.line)))
    is_untyped_test = failure.kind == "test" and not error_type
    is_assertion = is_untyped_test or bool(_ASSERTION.search(error_type))
    frames = identifying_frames(failure.frames)
    has_only_message = not (failure.test or frames)
    return Signature(
        error_type=error_type,
        frames=() if is_assertion else frames,
        message=message,
        test=function_of_test(failure.test) if failure.test else "",
        subject=_subject(failure),
        is_assertion=is_assertion,
        is_generic=failure.kind in ("timeout", "cancelled", "silent", "downstream")
        or (has_only_message and bool(_GENERIC_MESSAGE.search(message) or message == error_type)),
    )


def _subject(failure: Failure) -> str:
    details = failure.details
    parts = [details.get("status"), details.get("op")]
    if failure.kind in ("build", "lint"):
        parts.append(re.split(r"[/\\]", details.get("location", ""))[-1].partition(":")[0])
    elif failure.kind == "crash" and not any(parts) and "_opinfo__" in (failure.test or ""):
        # Every ONNX Runtime crash has the same Python stack, so take the operator from the test.
        parts.append(function_of_test(failure.test or "").partition("_opinfo__")[2])
    return " ".join(filter(None, parts))


def _digest(*parts: str) -> str:
    text = "\0".join((str(VERSION), *parts))
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
