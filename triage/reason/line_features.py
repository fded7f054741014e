"""Describe each candidate line by the slots of the ranker's weights that apply to it.

Any change here needs new weights: see `triage/analysis/build_ranker.py`. This runs for every
failed job, so it leaves the work on single words to RE2, `map` and `crc32`.
"""

import string
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import repeat
from operator import add
from zlib import crc32

import re2

from triage.reason.candidates import Choice

SLOTS = 1 << 19
# The first slots are not hashed. Each fact, such as a line's indentation, is a small number with a
# range of its own. Then come its shapes, its word groups, and what the parsers made of a line.
_FACT_RANGES, _FIRST_SHAPE, _FIRST_GROUP = range(0, 1024, 64), 1024, 1088
_NO_GROUP = _FIRST_GROUP - 1
# Added to such a slot when it is the previous line's, and when no earlier candidate had it.
_ABOVE, _FIRST_TIME = 128, 256
PARSER_SLOTS = range(2048, 1 << 14)
_MAX_CHARS, _MAX_WORDS = 200, 20
_LETTERS = string.ascii_letters.encode()
_ALPHANUMERIC = _LETTERS + string.digits.encode()
_LOWER_LETTERS = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256)).lower()
# Start values for `crc32`, so that a text has another slot for each place where it can stand.
_MARK, _BEFORE, _AFTER = (crc32(b"place %d" % number) for number in range(3))

# Most words occur in too few projects to be learned alone, so words that mean alike also share a
# slot. Neither they nor the shapes decide anything: training finds what each is worth.
_WORD_GROUPS = (
    b"not no cannot never unable couldn doesn didn isn don",
    b"unknown undefined unexpected unresolved unused unsupported unbound undeclared unrecognized"
    b" unavailable unauthorized unterminated unmet unreachable invalid incompatible incorrect"
    b" insufficient inconsistent illegal missing mismatch bad wrong duplicate conflict denied"
    b" refused forbidden exceeded exceeds too timed timeout already malformed corrupt",
    b"must should but expect expected expecting instead required requires actual got",
    b"fail fails failed failing failure failures",
    b"warn warning warnings deprecated deprecation info debug notice note hint",
    b"ok pass passed passing success successful successfully skip skipped skipping done pending",
    b"exit exited exiting status code abort aborted aborting recipe command goal task script",
    b"please see try help run report you your more",
)
_GROUP_OF = {
    word: _FIRST_GROUP + n for n, words in enumerate(_WORD_GROUPS) for word in words.split()
}
_SHAPES = (
    r"(rror|ERROR|xception|atal|FATAL|panic)[:\]] \S",
    r"[a-z](Error|Exception)",
    r"Warning:",
    r"✗|✖|✘|❌|×|●|⨯|FAIL|^not ok",
    r"✓|✔",
    r"^[A-Z][a-z]+ing ",  # Progress.
    r"^at |^File \"|^from |:in `",  # A frame.
    r"\.[a-z]+[:(] ?\d",  # A file and line.
    r"line \d",
    r"^\d+[.)] ",  # An item of a list.
    r" ['\"`]|‘",
    r"://",
    r"/\w+/",
    r"\d ?m?s\b|seconds",
    r":$",
    r"\w: \w+ \w+ \w",  # A label and a sentence.
    r"\d (error|fail|test|prob|warn|viol|file|exam|pass|issue)",  # A count.
    r"^[$+] ",
    r"\d:? +[A-Za-z]",
)


@cache
def _shape_set() -> re2.Set:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    shapes = re2.Set.SearchSet(options)
    for shape in _SHAPES:
        shapes.Add(shape.encode())
    shapes.Compile()
    return shapes


def features(choice: Choice) -> Iterator[list[int]]:
    """Yield each candidate's hashes. A hash's slot is its remainder by `SLOTS`."""
    lines, failure, own = choice.lines, choice.failure, choice.own
    error_order = {index: order for order, index in enumerate(choice.error_like)}
    own_errors = {number - choice.first_number for number in failure.error_numbers}
    parsed, find_shapes = _parsers_view(choice), _shape_set().Match
    near = {index + step for index in choice.candidates for step in (-1, 0, 1)}
    texts = {n: lines[n][:_MAX_CHARS] if 0 <= n < len(lines) else b"" for n in near}
    words_of = {n: text.translate(_LOWER_LETTERS).split()[:_MAX_WORDS] for n, text in texts.items()}
    indents = {n: len(text) - len(text.lstrip()) for n, text in texts.items()}
    starts = [b" ".join(words_of[index][:2]) for index in choice.candidates]
    start_counts, seen = Counter(starts), dict.fromkeys(starts, 0)
    origin = PARSER_SLOTS.start + 64 * (2 if failure.test else choice.is_parsed)
    # A line's traits are its shapes and word groups.
    traits, seen_traits, previous = set[int](), set[int](), 0
    for index, start in zip(choice.candidates, starts, strict=True):
        text, words = texts[index].removeprefix(b"##[error]").strip(), words_of[index]
        indent, order = indents[index], error_order.get(index, -1)
        facts = (
            0 if failure.test else (len(lines) - index).bit_length(),
            0 if failure.test else min(index.bit_length(), 5),
            indent.bit_length(),
            (indent > indents[index - 1]) + 2 * (indent < indents[index + 1]),
            (not texts[index - 1]) + 2 * (not texts[index + 1]),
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
        seen_traits |= traits
        above, previous = traits if index - previous <= 2 else (), index
        traits = {*map(_GROUP_OF.get, words, repeat(_NO_GROUP))}
        traits.update(map(add, find_shapes(text) or (), repeat(_FIRST_SHAPE)))
        yield [
            *map(add, _FACT_RANGES, facts),
            *traits,
            *map(add, above, repeat(_ABOVE)),
            *map(add, traits - seen_traits, repeat(_FIRST_TIME)),
            origin + min(abs(index - own).bit_length(), 7) * 2 + (index > own),
            origin + 16 + (index in own_errors),
            *parsed.get(index, ()),
            *map(crc32, set(words)),
            *map(crc32, set(text.translate(None, _ALPHANUMERIC).split()[:8]), repeat(_MARK)),
            *map(crc32, words_of[index - 1][:6], repeat(_BEFORE)),
            *map(crc32, words_of[index + 1][:6], repeat(_AFTER)),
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
    slots = PARSER_SLOTS[256:]
    return {
        index: [slots[crc32(name.encode()) % len(slots)] for name in each]
        for index, each in names.items()
    }
