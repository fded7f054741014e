"""Describe each candidate line by the slots of the ranker's weights that apply to it.

Any change here needs new weights: see `triage/analysis/build_ranker.py`. This runs for every
failed job, so it leaves the work on single words to `map` and `crc32`.
"""

import string
from collections import Counter
from collections.abc import Iterator
from itertools import repeat
from operator import add
from zlib import crc32

from triage.reason.candidates import Choice

SLOTS = 1 << 19
# Facts such as a line's indentation are small numbers, each with a range of the first slots.
FACT_SLOTS = 1 << 14
_FACT_RANGES = range(0, 2048, 64)
_MAX_CHARS, _MAX_WORDS = 200, 20
_LETTERS = string.ascii_letters.encode()
_ALPHANUMERIC = _LETTERS + string.digits.encode()
_ONLY_LETTERS = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_LOWER_LETTERS = _ONLY_LETTERS.lower()
# Start values for `crc32`, so that a text has another slot for each place where it can stand.
_MARK, _BEFORE, _AFTER, *_EDGES = (crc32(b"place %d" % number) for number in range(11))


def features(choice: Choice) -> Iterator[list[int]]:
    """Yield each candidate's hashes. A hash's slot is its remainder by `SLOTS`."""
    lines, failure, own = choice.lines, choice.failure, choice.own
    error_order = {index: order for order, index in enumerate(choice.error_like)}
    own_errors = {number - choice.first_number for number in failure.error_numbers}
    parsed = _parsers_view(choice)
    texts = [lines[index][:_MAX_CHARS].removeprefix(b"##[error]") for index in choice.candidates]
    all_words = [text.translate(_ONLY_LETTERS).split()[:_MAX_WORDS] for text in texts]
    starts = [b" ".join(words[:2]) for words in all_words]
    start_counts, seen = Counter(starts), dict.fromkeys(starts, 0)
    origin = 2 if failure.test else int(choice.is_parsed)
    for index, text, words, start in zip(choice.candidates, texts, all_words, starts, strict=True):
        before = lines[index - 1][:_MAX_CHARS] if index else b""
        after = lines[index + 1][:_MAX_CHARS] if index + 1 < len(lines) else b""
        indent, order = _indent(text), error_order.get(index, -1)
        distance = min(abs(index - own).bit_length(), 7) * 2 + (index > own)
        facts = (
            0 if failure.test else (len(lines) - index).bit_length(),
            0 if failure.test else min(index.bit_length(), 5),
            origin * 16 + distance,
            origin * 2 + (index in own_errors),
            indent.bit_length(),
            (indent > _indent(before)) + 2 * (indent < _indent(after)),
            (not before) + 2 * (not after),
            len(text).bit_length(),
            len(words),
            start_counts[start].bit_length(),
            seen[start].bit_length(),
            (order + 1).bit_length(),
            0 if order < 0 else (len(error_order) - order).bit_length(),
            (index - 1 in error_order) + 2 * (order >= 0) + 4 * (index + 1 in error_order),
            lines[index].startswith(b"##[error]"),
        )
        seen[start] += 1
        # This makes `KeyError` two words.
        lower = b" ".join(words).lower().replace(b"error", b" error")
        lower_words = lower.replace(b"exception", b" exception").split()
        hashes = list(map(crc32, lower_words))
        stripped, marks = text.strip(), text.translate(None, _ALPHANUMERIC).split()
        edges = (
            start,
            b"".join(words[:1]),
            b"".join(lower_words[-1:]),
            stripped[:1],
            stripped[-1:],
        )
        neighbours = (before.lstrip()[:4], before[-1:], after.lstrip()[:4])
        yield [
            *map(add, _FACT_RANGES, facts),
            *parsed.get(index, ()),
            *set(hashes),
            *map(crc32, lower_words[1:], hashes),  # Pairs of words.
            *map(crc32, set(marks[:8]), repeat(_MARK)),
            *map(crc32, edges + neighbours, _EDGES),
            *map(crc32, before.translate(_LOWER_LETTERS).split()[:6], repeat(_BEFORE)),
            *map(crc32, after.translate(_LOWER_LETTERS).split()[:6], repeat(_AFTER)),
        ]


def _parsers_view(choice: Choice) -> dict[int, list[int]]:
    """Return the slots that say what the parsers made of a line, or of the line before it."""
    failure, is_test = choice.failure, bool(choice.failure.test)
    names: dict[int, list[str]] = {}
    for match in choice.matches:
        index = (match.failure.line_number or 0) - choice.first_number
        role = match.role.name
        names.setdefault(index + 1, [f"after {role}"])
        names[index] = [role, f"{role} {match.fatal} {match.accounted_for}"]
    details = f"{bool(failure.frames)} {bool(failure.error_type)}"
    names.setdefault(choice.own, []).extend([f"{is_test} {failure.kind}", f"{is_test} {details}"])
    named_slots = range(_FACT_RANGES.stop, FACT_SLOTS)
    return {
        index: [named_slots[crc32(name.encode()) % len(named_slots)] for name in each]
        for index, each in names.items()
    }


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
