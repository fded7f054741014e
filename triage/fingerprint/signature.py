"""Reduce a failure to the parts that stay the same when it recurs, and hash them."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from triage.core.failure import Failure
from triage.core.names import function_of_test
from triage.fingerprint.assertions import read_assertion
from triage.fingerprint.frames import error_calls, identifying_frames, is_in_set_up
from triage.fingerprint.mask import mask

VERSION = 2
"""Part of every hash. Raise it when a failure would get a different signature.

Stored signatures keep their version, and must keep their hashes: see version_1.py.
"""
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
# Likewise for other runtimes and test frameworks.
_STOCK_TYPES = re.compile(
    r"(?:NullPointer|NullReference|OutOfBounds|OutOfRange|ClassCast|NoSuchElement)Exception$"
    r"|^(?:ZeroDivision|Unicode\w+)Error$"
)
_STOCK_MESSAGES = re.compile(
    r"XCTAssert|expect\(|called `Option::unwrap|index out of bounds|panic: runtime error"
    r"|(?:not enough|too many) values to unpack"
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
    """What else must be equal: an ONNX status and operator, a file, other failed checks."""
    is_assertion: bool
    is_generic: bool
    """The error says only that something failed, so it joins no cluster."""
    version: int = 1
    """Version 1 stored none of the fields from here on."""
    assertion_kind: str = ""
    """Such as `assertTrue`, where the stack shows it."""
    statements: tuple[str, ...] = ()
    """The source of each of `frames`, or "" where it is unknown or does not count."""
    values: str = ""
    """What an assertion expected, or the first item that differed."""
    is_stock: bool = False
    """The language or the test framework worded the message, so unrelated bugs share it."""
    in_set_up: bool = False
    """A fixture or set-up method failed, so the error is the same whichever test needed it."""

    @cached_property
    def is_specific(self) -> bool:
        """Whether the message is long and particular enough to identify a failure by itself."""
        is_stock = self.is_stock or self.error_type in _BUILT_IN_ERRORS
        if is_stock or _COMPARISON_PHRASES.search(self.message):
            return False
        text = _PLACEHOLDER.sub("", self.message)
        return len(set(_WORD.findall(text))) >= _SPECIFIC_WORDS and len(text) >= _SPECIFIC_LENGTH

    @cached_property
    def uses_test(self) -> bool:
        """Whether the fingerprint needs the test's name, as message and frames say too little."""
        if self.in_set_up or self.is_specific:
            return False
        return self.is_assertion or not self.frames

    @cached_property
    def fingerprint(self) -> str:
        test = self.test if self.uses_test else ""
        parts = (self.error_type, self.subject, self.message, test, *self.frames, *self.statements)
        return self._digest(*parts, *filter(None, (self.assertion_kind, self.values)))

    def index_keys(self) -> list[str]:
        """Return keys to look up candidates by. Any two similar signatures share one."""
        kind = (self.error_type, self.subject)
        keys = [self._digest("message", *kind, self.message)] if self.is_specific else []
        if self.test:
            keys.append(self._digest("test", *kind, self.test))
        if self.frames and (self.in_set_up or not self.is_assertion):
            keys.append(self._digest("frames", *kind, *self.frames))
        if not self.frames and not self.test:
            keys.append(self._digest("opening", *kind, self.message[:20]))
        return keys

    def _digest(self, *parts: str) -> str:
        text = "\0".join((str(self.version), *parts))
        return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def signature_of(failure: Failure) -> Signature:
    error_type, message = type_and_message(failure)
    assertion = read_assertion(failure, error_type, message)
    if assertion:
        error_type, message = assertion.error_type, assertion.message
    calls = assertion.calls if assertion else error_calls(failure)
    message = mask(message)
    statements = tuple(" ".join(call.statement.split()) for call in calls)
    # A test that goes on after a failed check may have failed others, which a flake must not hide.
    subject = f"{subject_of_failure(failure)} {mask(failure.details.get('also_failed', ''))}"
    return Signature(
        error_type=error_type,
        frames=tuple(call.name for call in calls),
        message=message,
        test=function_of_test(failure.test) if failure.test else "",
        subject=subject.strip(),
        is_assertion=assertion is not None,
        is_generic=is_generic(failure, error_type, message),
        version=VERSION,
        assertion_kind=assertion.kind if assertion else "",
        statements=statements if any(statements) else (),
        values=assertion.values if assertion else "",
        is_stock=bool(_STOCK_TYPES.search(error_type) or _STOCK_MESSAGES.match(message)),
        in_set_up=bool(failure.test) and _is_in_set_up(failure, assertion is not None),
    )


def type_and_message(failure: Failure) -> tuple[str, str]:
    """Return the error's type without its module, and its message before masking."""
    error_type = (failure.error_type or "").rpartition(".")[2]
    message = failure.message or ("" if error_type else failure.line)
    return error_type, _DID_YOU_MEAN.sub("", message)


def is_generic(failure: Failure, error_type: str, masked: str) -> bool:
    """Return whether the failure says only that something failed."""
    if failure.kind in ("timeout", "cancelled", "silent", "downstream"):
        return True
    if failure.test or not (_GENERIC_MESSAGE.search(masked) or masked == error_type):
        return False
    return not identifying_frames(failure.frames)


def _is_in_set_up(failure: Failure, is_assertion: bool) -> bool:
    if failure.frames:
        # Other errors with frames are known without their test anyway.
        return is_assertion and is_in_set_up(failure)
    # pytest's summary says ERROR for a fixture, and cuts the message at the terminal's width.
    is_whole = bool(failure.message) and not failure.message.endswith("...")
    return is_whole and failure.line.startswith(f"ERROR {failure.test} - ")


def subject_of_failure(failure: Failure) -> str:
    """Return the `subject` of the failure's signature."""
    details = failure.details
    parts = [details.get("status"), details.get("op")]
    if failure.kind in ("build", "lint"):
        parts.append(re.split(r"[/\\]", details.get("location", ""))[-1].partition(":")[0])
    elif failure.kind == "crash" and not any(parts) and "_opinfo__" in (failure.test or ""):
        # Every ONNX Runtime crash has the same Python stack, so take the operator from the test.
        parts.append(function_of_test(failure.test or "").partition("_opinfo__")[2])
    return " ".join(filter(None, parts))
