"""What the finders of secrets share."""

from __future__ import annotations

import re

Span = tuple[int, int]

MASK = b"***"
# Some saved logs spell the escape character as `^[`.
COLOUR = rb"(?:\x1b|\^\[)\[[0-9;]*[mK]"


def masked(line: bytes, spans: list[Span]) -> bytes:
    pieces = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [line[done:start], MASK]
        done = max(done, end)
    return b"".join([*pieces, line[done:]])


def is_placeholder(value: bytes) -> bool:
    """Whether it only stands for a secret, or says that there is none."""
    return bool(
        re.fullmatch(
            rb"""(?ix) \W* | \\?\$(?:[{(].*|(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+)|env:\w+)
            | <[^>]*>? | \{\{.* | \{\w*\} | %\w+%? | \d{1,4} | \[?(?:redacted|masked|filtered)\]?
            | true | false | none | null | nil | undefined | unset | set | empty | missing
            | yes | no | read | write | required | not | str | string""",
            value,
        )
    )


def looks_random(value: bytes) -> bool:
    """Whether it is more like a generated secret than like a word, a number or code."""
    if len(value) < 12 or not re.fullmatch(rb"[\w+/=.~:%!@#$^&*-]+", value):
        return False
    changes_of_case = len(re.findall(rb"[a-z][A-Z]", value))
    has_digits_and_letters = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    return bool(has_digits_and_letters) or changes_of_case > len(value) / 6
