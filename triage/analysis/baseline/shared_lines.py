"""Which of a failed job's errors a green log has too."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from triage.core.document import Document
from triage.core.failure import Failure
from triage.readers.log.clean import clean_chunks

# Times, sizes, addresses, ids and temporary names. Short whole numbers stay: a 404 is no 503.
_VARYING = re.compile(
    rb"\d(?:x[0-9a-fA-F]++|\d*+(?:[-:.,T]\d++)++|\d{3,}+|\d*+(?= ?m?s\b))|tmp\w{6,}+"
)
_PART_OF_AN_ERROR = re.compile(rb"(?i)^\s|error|exception|traceback|fail|fatal")
# How far a traceback, or a burst of errors, may reach from the lines that a failure names.
_REACH = 100
_MAX_CLUES = 50


def shared_lines(failures: list[Failure], red: Document, green: Document) -> list[set[int]]:
    """For each failure, the numbers of its lines if the green log has them all, or else none."""
    near = {n for each in failures for n in _near(each)}
    lines = _lines_at(red, near)
    keys = {number: _VARYING.sub(b"0", line).strip() for number, line in lines.items()}
    own = [{keys.get(number, b"") for number in _own_numbers(each)} for each in failures]
    own_keys = set().union(*own)
    in_green = _count(green, set(keys.values()), own_keys)
    shared = {
        number: lines[number]
        for number, key in keys.items()
        # The runner's own lines tell how the job went.
        if key in in_green and not key.startswith(b"##[")
    }
    in_red = _count(red, own_keys & in_green.keys(), own_keys)
    return [
        # An error that a green run gets over is another matter when it comes again and again.
        _block(failure, shared) if all(in_red[key] < 2 * in_green[key] for key in its) else set()
        for failure, its in zip(failures, own, strict=True)
    ]


def without(log: Document, numbers: Collection[int]) -> Document:
    """The lines are left empty, so that the others keep their numbers."""

    def chunks() -> Iterator[bytes]:
        first = log.first_line
        for chunk in clean_chunks(log.chunks()):
            lines = chunk.split(b"\n")[1:]
            yield b"".join(
                b"\n" if number in numbers else line + b"\n"
                for number, line in enumerate(lines, first)
            )
            first += len(lines)

    return replace(log, chunks=chunks)


def _block(failure: Failure, shared: dict[int, bytes]) -> set[int]:
    own = _own_numbers(failure)
    if not own or not own <= shared.keys():
        return set()
    run = set(own)
    for number in own:
        for step in (-1, 1):
            following = number + step
            while following in shared and following not in run:
                run.add(following)
                following += step
    text = b"\n".join(shared[number] for number in run).decode(errors="replace")
    # The same message from another stack is another error.
    if not all(frame.function in text for frame in failure.frames):
        return set()
    if not failure.error_numbers and not all(error in text for error in failure.errors):
        return set()
    return own | {number for number in run if _PART_OF_AN_ERROR.search(shared[number])}


def _own_numbers(failure: Failure) -> set[int]:
    return set(filter(None, (failure.line_number, *failure.error_numbers)))


def _near(failure: Failure) -> set[int]:
    return {n for own in _own_numbers(failure) for n in range(own - _REACH, own + _REACH + 1)}


def _lines_at(log: Document, numbers: set[int]) -> dict[int, bytes]:
    found: dict[int, bytes] = {}
    first = log.first_line
    for chunk in clean_chunks(log.chunks()) if numbers else ():
        held = range(first, first := first + chunk.count(b"\n"))
        if not numbers.isdisjoint(held):
            lines = zip(held, chunk.split(b"\n")[1:], strict=True)
            found |= {number: line for number, line in lines if number in numbers}
    return found


def _count(log: Document, wanted: set[bytes], errors: set[bytes]) -> Counter[bytes]:
    """Masking is slow, so only the chunks that may hold one of the errors are looked at."""
    clues = {max(error.split(b"0"), key=len) for error in errors}
    counts: Counter[bytes] = Counter()
    before = b""
    for chunk in clean_chunks(log.chunks()) if wanted else ():
        if len(clues) > _MAX_CLUES or any(clue in chunk for clue in clues):
            lines = map(bytes.strip, _VARYING.sub(b"0", before + chunk).split(b"\n"))
            counts.update(filter(wanted.__contains__, lines))
            before = b""
        else:
            # A traceback may begin here and end in the next.
            before = b"\n".join(chunk.rsplit(b"\n", _REACH)[1:])
    return counts
