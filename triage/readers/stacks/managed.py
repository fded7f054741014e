"""Stack traces of the JVM, .NET and JavaScript, which name the exception before its frames."""

from __future__ import annotations

import re

from triage.core.failure import Frame
from triage.core.patterns import Pattern
from triage.readers.stacks.raised import Raised

_EXCEPTION = re.compile(
    r'(?:Caused by: |\[cause\]: |Exception in thread "[^"]*" |error: |Uncaught )?'
    r"((?:[\w$]+\.)*[\w$]*(?:Error|Exception|Failure)|(?:[a-z]\w*\.){2,}[A-Z][\w$]*)"
    r"(?: \[\w+\])?(?::| at \S+:\d+$|$)"
)
_JVM_FRAME = re.compile(r"at (?:[\w.@]*/+)?([\w.$<>]+)\(([\w .$]*)(?::(\d{1,9}))?\)")
_SCRIPT_FRAME = Pattern(r"(?:at|❯) (?:async )?(?:(.+?) \(?)??([^\s()]+):(\d{1,9}):\d+\)?(?: \{)?$")


def read_frame(text: str) -> Frame | None:
    if found := _JVM_FRAME.match(text):
        owner, _, method = found[1].rpartition(".")
        return Frame(owner, method, int(found[3]) if found[3] else None)
    if found := _SCRIPT_FRAME.match(text):
        return Frame(found[2], found[1] or "<anonymous>", int(found[3]))
    return None


def read_chain(lines: list[str]) -> list[Raised]:
    """The exception that the text opens with and its causes, first cause first."""
    chain: list[Raised] = []
    for index, line in enumerate(lines):
        text = line.strip()
        if not text and not chain:
            continue
        if text.startswith(("at ", "❯ ")) and chain:
            if frame := read_frame(text):
                chain[-1].frames.append(frame)
        elif not chain or text.startswith(("Caused by: ", "[cause]: ")):
            named = _EXCEPTION.match(text)
            chain.append(Raised(named[1] if named else None, [text], index))
        elif not chain[-1].frames:
            chain[-1].lines.append("" if _is_source(text) else text)
    for raised in chain:
        raised.frames.reverse()
    return chain[::-1]


def _is_source(text: str) -> bool:
    """A line of the code frame that JavaScript runners print."""
    return text.lstrip("> 0123456789").startswith("|") or text.startswith(("throw ", "^"))
