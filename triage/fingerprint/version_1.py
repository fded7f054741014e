"""Recognise failures that were stored, or named in an issue, with version 1 of the fingerprint.

That version gave an assertion no frames, so one of its signatures may stand for several assertions.
It therefore only finds candidates. The stored failure is then signed again, and that decides.
"""

import re
from dataclasses import replace
from typing import NamedTuple, Protocol

from triage.core.failure import Failure
from triage.core.names import function_of_test
from triage.fingerprint.assertions import is_assertion
from triage.fingerprint.frames import identifying_frames
from triage.fingerprint.mask import mask
from triage.fingerprint.match import match
from triage.fingerprint.signature import (
    VERSION,
    Signature,
    is_generic,
    signature_of,
    subject_of_failure,
    type_and_message,
)

_MAX_OTHER_LINES = 8
# The statement in an excerpt: marked by pytest's long style or by Jest, or below a frame's line.
_MARKED_STATEMENT = re.compile(r"^(?:> | +> \d+ \|) *+(.+)", re.MULTILINE)


class HasSignature(Protocol):
    @property
    def failure(self) -> Failure: ...
    @property
    def signature(self) -> Signature: ...


class SignedFailure(NamedTuple):
    failure: Failure
    signature: Signature


def old_signatures(failure: Failure) -> list[Signature]:
    """Return the signatures that version 1 may have given the failure, the likeliest first.

    There are several for a step that no parser explains, whose line may have been another.
    """
    lines = failure.errors[:_MAX_OTHER_LINES] if _is_only_a_line(failure) else ()
    variants = [failure, *(replace(failure, line=line, message="") for line in lines)]
    return [each for each in dict.fromkeys(map(_old_signature, variants)) if not each.is_generic]


def is_same_failure(one: HasSignature, other: HasSignature) -> bool:
    """Return whether two failures match, whichever versions signed them."""
    if match(current_signature(one), current_signature(other)):
        return True
    return _had_another_line(one, other.failure) or _had_another_line(other, one.failure)


def _old_signature(failure: Failure) -> Signature:
    error_type, message = type_and_message(failure)
    message, asserts = mask(message, version=1), is_assertion(failure, error_type)
    return Signature(
        error_type=error_type,
        frames=() if asserts else identifying_frames(failure.frames),
        message=message,
        test=function_of_test(failure.test) if failure.test else "",
        subject=subject_of_failure(failure),
        is_assertion=asserts,
        is_generic=is_generic(failure, error_type, message),
    )


def current_signature(signed: HasSignature) -> Signature:
    """Return the failure's signature, made again if an older version made it."""
    if signed.signature.version == VERSION:
        return signed.signature
    failure = signed.failure
    return signature_of(replace(failure, statements=failure.statements or _from_excerpt(failure)))


def _from_excerpt(failure: Failure) -> tuple[str, ...]:
    """Return the innermost statement if the excerpt shows it. Version 1 did not store it."""
    if not failure.frames:
        return ()
    frame = failure.frames[-1]
    below_frame = rf"\b{frame.line}[:,] in {re.escape(frame.function)}\n +(.+)"
    found = re.search(below_frame, failure.excerpt) or _MARKED_STATEMENT.search(failure.excerpt)
    return (found[1],) if found and found[1] != "???" else ()


def _had_another_line(old: HasSignature, new: Failure) -> bool:
    """Return whether two steps printed the same error, and only the choice of its line differs."""
    if old.signature.version == VERSION or not _is_only_a_line(new):
        return False
    if old.signature not in old_signatures(new):
        return False
    # The old line may be one that the step prints whatever goes wrong, so ask for the new one too.
    printed = (old.failure.line, *old.failure.errors, *old.failure.excerpt.split("\n"))
    return mask(new.line) in map(mask, printed)


def _is_only_a_line(failure: Failure) -> bool:
    return not (failure.test or failure.frames or failure.error_type)
