"""Describe each candidate line by the slots of the ranker's weights that apply to it.

Any change here needs new weights: see `triage/analysis/build_ranker.py`. This runs for every
failed job, so it leaves the work on single words to RE2, `map` and `crc32`.
"""

import string
from collections.abc import Iterator
from functools import cache
from itertools import repeat
from operator import add
from zlib import crc32

import re2

from triage.reason.candidates import Choice

SLOTS = 1 << 19
# The first slots are not hashed. Each fact, such as a line's length, is a small number with a
# range of its own. Then come its shapes, its word groups, and its distance from a parser's line.
_FACT_RANGES, _FIRST_SHAPE, _FIRST_GROUP = range(0, 1024, 64), 1024, 1088
_NO_GROUP = _FIRST_GROUP - 1
# Added to such a slot when it is the previous line's, and when no earlier candidate had it.
_ABOVE, _FIRST_TIME = 128, 256
PARSER_SLOTS = range(2048, 2096)
_MAX_CHARS, _MAX_WORDS = 200, 20
_LETTERS = string.ascii_letters.encode()
_ALPHANUMERIC = _LETTERS + string.digits.encode()
_LOWER_LETTERS = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256)).lower()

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


def features(choice: Choice) -> Iterator[tuple[int, list[int]]]:
    """Yield each candidate with its hashes. A hash's slot is its remainder by `SLOTS`."""
    lines, own, errors = choice.lines, choice.own, choice.error_like
    is_test, last, find_shapes = bool(choice.failure.test), max(lines), _shape_set().Match
    origin = PARSER_SLOTS.start + 16 * (is_test + bool(choice.parsed))
    # A line's traits are its shapes and word groups.
    traits, seen_traits, previous = set[int](), set[int](), 0
    for number in choice.candidates():
        before, line, after = (lines.get(number + step, b"")[:_MAX_CHARS] for step in (-1, 0, 1))
        text, indent = line.removeprefix(b"##[error]").strip(), _indent(line)
        words = line.translate(_LOWER_LETTERS).split()[:_MAX_WORDS]
        facts = (
            0 if is_test else (last + 1 - number).bit_length(),
            (indent > _indent(before)) + 2 * (indent < _indent(after)),
            (not before) + 2 * (not after),
            len(text).bit_length(),
            len(words),
            (number - 1 in errors) + 2 * (number in errors) + 4 * (number + 1 in errors),
            line.startswith(b"##[error]"),
        )
        seen_traits |= traits
        above, previous = traits if number - previous <= 2 else (), number
        traits = {*map(_GROUP_OF.get, words, repeat(_NO_GROUP))}
        traits.update(map(add, find_shapes(text) or (), repeat(_FIRST_SHAPE)))
        hashes = [
            *map(add, _FACT_RANGES, facts),
            *traits,
            *map(add, above, repeat(_ABOVE)),
            *map(add, traits - seen_traits, repeat(_FIRST_TIME)),
            origin + min(abs(number - own).bit_length(), 7) * 2 + (number > own),
            *map(crc32, set(words)),
            *map(crc32, set(text.translate(None, _ALPHANUMERIC).split()[:8])),
        ]
        yield number, hashes


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
