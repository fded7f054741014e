"""Find the names of passed tests in the logs of verbose test runners."""

import re

_NODE = rb"[^\s:]{1,300}+::[^\s\[]++(?:\[[^\n]{0,400}?\])?"
_XDIST_WORKER = rb"(?:\[gw\d++\] (?:\[[ \d]++%\] )?)?"
# Each pattern is paired with a literal, which is much faster to search for.
_PASSES = (
    (b" PASSED", re.compile(rb"\n(" + _NODE + rb") (?:<- \S++ )?PASSED")),
    (b"PASSED ", re.compile(rb"\n" + _XDIST_WORKER + rb"PASSED (" + _NODE + rb") ?(?=\n|\Z)")),
    (b"[       OK ]", re.compile(rb"\n(?:\d++: )?\[       OK \] ([\w/.]++)")),
    (b"--- PASS: ", re.compile(rb"\n *+--- PASS: (\S++)")),
    (b" ... ok", re.compile(rb"\ntest (\S++) \.\.\. ok")),
    (b" passed", re.compile(rb"\nTest (\S++) passed(?=\n|\Z)")),
)
MAX_PASSES = 1_000_000


def read_passes(text: bytes, into: set[str]) -> None:
    """Add the names of the tests that passed in the cleaned `text` to `into`."""
    for literal, pattern in _PASSES:
        if literal in text and len(into) < MAX_PASSES:
            into.update(name.decode(errors="replace") for name in pattern.findall(text))
